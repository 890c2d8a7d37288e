// One source for a GPU thread, whose V is a number, and a CPU thread, whose V is a pack with a
// voxel in each lane. Comparisons give masks, and ?: selects lane by lane.
#pragma once

#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "plait/runtime/portable.hpp"

// A loop over an array that must stay in registers.
#if defined(__CUDA_ARCH__)
#define PLAIT_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define PLAIT_UNROLL
#else
#define PLAIT_UNROLL _Pragma("GCC unroll 32")
#endif

namespace plait::inline kernel {

template <class V>
PLAIT_INLINE auto lane_of(const V& values, [[maybe_unused]] int lane) {
  if constexpr (std::is_arithmetic_v<V>) {
    return values;
  } else {
    return values[lane];
  }
}

template <class V>
using NumberOf = decltype(lane_of(V{}, 0));
template <class V>
inline constexpr int lanes_in = sizeof(V) / sizeof(NumberOf<V>);  // NOLINT(bugprone-sizeof-*)

template <class V, class Function, int... lane>
PLAIT_INLINE V listed_lanes(const Function& function, std::integer_sequence<int, lane...>) {
  return V{static_cast<NumberOf<V>>(function(lane))...};
}
/// Lane i is `function(i)`.
template <class V, class Function>
PLAIT_INLINE V each_lane(const Function& function) {
  return listed_lanes<V>(function, std::make_integer_sequence<int, lanes_in<V>>{});
}

template <class V>
PLAIT_INLINE V all_lanes(double value) {
  return static_cast<NumberOf<V>>(value) - V{};  // unlike adding zero, this compiles to nothing
}

template <class Mask>
PLAIT_INLINE bool any_lane(const Mask& mask) {
  bool any = false;
  for (int lane = 0; lane < lanes_in<Mask>; ++lane) any |= lane_of(mask, lane) != 0;
  return any;
}

template <class V>
PLAIT_INLINE V root(const V& values) {
  if constexpr (std::is_arithmetic_v<V>) {
    return std::sqrt(values);
  } else {
    V roots;
    for (int lane = 0; lane < lanes_in<V>; ++lane) roots[lane] = std::sqrt(values[lane]);
    return roots;
  }
}

template <class V>
PLAIT_INLINE V inverse_root(const V& values) {
#ifdef __CUDA_ARCH__
  return rsqrt(values);
#else
  return 1 / root(values);
#endif
}

template <class V>
PLAIT_INLINE V least(V a, V b) {
  return a < b ? a : b;
}
template <class V>
PLAIT_INLINE V greatest(V a, V b) {
  return a > b ? a : b;
}

/// `memory` is aligned for a number.
template <class V, class T>
PLAIT_INLINE V load_lanes(const T* memory) {
  if constexpr (lanes_in<V> > 1 && std::is_same_v<T, NumberOf<V>>) {
    V values;
    memcpy(&values, memory, sizeof values);
    return values;
  } else {
    return each_lane<V>([&](int lane) { return memory[lane]; });  // compilers make it one load
  }
}

template <class V>
PLAIT_INLINE void store_lanes(NumberOf<V>* memory, const V& values) {
  if constexpr (lanes_in<V> == 1) {
    *memory = values;
  } else {
    memcpy(memory, &values, sizeof values);
  }
}

template <class To, class From>
PLAIT_INLINE To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// Elements that lie apart, such as one thread's among those of many.
template <class V>
struct Strided {
  PLAIT_INLINE V& operator[](int i) const { return data[i * stride]; }
  PLAIT_INLINE Strided from(int i) const { return {data + i * stride, stride}; }

  V* data;
  Index stride;
};

/// Cuts arrays from a piece of memory. With no memory it only measures.
class Arena {
 public:
  PLAIT_INLINE explicit Arena(std::byte* memory = nullptr) : memory_(memory) {}

  template <class T>
  PLAIT_INLINE T* take(Index count) {
    const Index start = round_up(used_, alignment);
    used_ = start + count * Index{sizeof(T)};
#ifndef __CUDA_ARCH__
    if (memory_ == nullptr) return nullptr;
#endif
    return reinterpret_cast<T*>(memory_ + start);
  }
  PLAIT_INLINE Index used() const { return round_up(used_, alignment); }

 private:
  static constexpr Index alignment = 64;

  std::byte* memory_;
  Index used_ = 0;
};

}  // namespace plait::inline kernel
