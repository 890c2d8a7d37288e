// Vector types, for files that are compiled once for each SimdLevel.
//
// The linker keeps one copy of an inline function that several objects share, and may keep the
// AVX-512 one. So all here is local to its file, and such files use no standard containers.
#pragma once

#include <cstdint>
#include <utility>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "plait/kernel/lanes.hpp"
#include "plait/kernel/level.hpp"

namespace plait::inline kernel {
namespace {

constexpr int pack_bytes = PLAIT_SIMD_BYTES;
constexpr auto this_level = static_cast<SimdLevel>(pack_bytes / 32);
constexpr int lanes = pack_bytes / 4;
constexpr int vector_registers = this_level == SimdLevel::avx512 ? 32 : 16;

template <class T, int count>
struct VectorOf {
  typedef T Type __attribute__((vector_size(count * sizeof(T))));  // NOLINT(modernize-use-using)
};
template <class T, int count = lanes>
using Pack = typename VectorOf<T, count>::Type;

using Floats = Pack<float>;
using Doubles = Pack<double, lanes / 2>;
using Ints = Pack<std::int32_t>;  // also a mask: -1 or 0 in each lane

template <class P>
[[gnu::always_inline]] inline P load(const void* memory) {
  P pack;
  __builtin_memcpy(&pack, memory, sizeof pack);
  return pack;
}

/// In each lane, whichever of `a` and `b` is not `one`.
[[gnu::always_inline]] inline Ints other_of(Ints a, Ints b, Ints one) {
#if defined(__x86_64__) && PLAIT_SIMD_BYTES == 64
  const auto bits = [](Ints pack) { return __builtin_bit_cast(__m512i, pack); };
  return __builtin_bit_cast(Ints, _mm512_ternarylogic_epi32(bits(a), bits(b), bits(one), 0x96));
#else
  return a ^ b ^ one;
#endif
}

/// Bit i is set if lane i of the mask is.
[[gnu::always_inline]] inline unsigned bits_of(Ints mask) {
#if defined(__x86_64__) && PLAIT_SIMD_BYTES == 64
  return _mm512_movepi32_mask(__builtin_bit_cast(__m512i, mask));
#elif defined(__x86_64__) && PLAIT_SIMD_BYTES == 32
  return _mm256_movemask_ps(__builtin_bit_cast(__m256, mask));
#elif defined(__x86_64__)
  return _mm_movemask_ps(__builtin_bit_cast(__m128, mask));
#else
  const Ints bits = mask & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

/// The lower or upper half of a pack's lanes.
template <int half, class P>
[[gnu::always_inline]] inline auto half_of(P pack) {
  constexpr int count = sizeof(P) / sizeof(pack[0]) / 2;
  return [&]<int... i>(std::integer_sequence<int, i...>) {
    return __builtin_shufflevector(pack, pack, (half * count + i)...);
  }(std::make_integer_sequence<int, count>{});
}

template <int half, class P>
[[gnu::always_inline]] inline Doubles to_doubles(P values) {
  return __builtin_convertvector(half_of<half>(values), Doubles);
}

[[gnu::always_inline]] inline Floats to_floats(Doubles low, Doubles high) {
  using Half = Pack<float, lanes / 2>;
  return [&]<int... i>(std::integer_sequence<int, i...>) {
    return __builtin_shufflevector(__builtin_convertvector(low, Half),
                                   __builtin_convertvector(high, Half), i...);
  }(std::make_integer_sequence<int, lanes>{});
}

template <class P>
[[gnu::always_inline]] inline auto sum_of_lanes(P pack) {
  if constexpr (sizeof(P) == 2 * sizeof(pack[0])) {
    return pack[0] + pack[1];
  } else {
    return sum_of_lanes(half_of<0>(pack) + half_of<1>(pack));
  }
}

/// Transposes a square of `lanes` packs.
[[gnu::always_inline]] inline void transpose(Floats* rows) {
  const auto interleave = [&]<int... i>(std::integer_sequence<int, i...>) {
    Floats mixed[lanes];
    for (int row = 0; row < lanes / 2; ++row) {
      const Floats a = rows[row], b = rows[row + lanes / 2];
      mixed[2 * row] = __builtin_shufflevector(a, b, (i / 2 + i % 2 * lanes)...);
      mixed[2 * row + 1] = __builtin_shufflevector(a, b, (lanes / 2 + i / 2 + i % 2 * lanes)...);
    }
    for (int row = 0; row < lanes; ++row) rows[row] = mixed[row];
  };
#pragma GCC unroll 4
  for (int round = 1; round < lanes; round *= 2) {
    interleave(std::make_integer_sequence<int, lanes>{});
  }
}

}  // namespace
}  // namespace plait::inline kernel
