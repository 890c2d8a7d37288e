#pragma once

#include <cstdint>
#include <type_traits>

// Marks a function or lambda that runs on both devices.
#ifdef __CUDACC__
#define PLAIT_HD __host__ __device__
#else
#define PLAIT_HD
#endif

// The same for a small function that must vanish into its caller.
#define PLAIT_INLINE PLAIT_HD inline __attribute__((always_inline))

// A loop whose unrolling would cost a GPU more than it saves.
#ifdef __CUDA_ARCH__
#define PLAIT_ROLLED _Pragma("unroll 1")
#else
#define PLAIT_ROLLED
#endif

struct CUstream_st;

namespace plait {

using Index = std::int64_t;

/// The same type as cudaStream_t, for code that has no CUDA headers.
using Stream = CUstream_st*;

PLAIT_HD constexpr Index lesser(Index a, Index b) { return a < b ? a : b; }
PLAIT_HD constexpr Index greater(Index a, Index b) { return a < b ? b : a; }
// They would drop a fraction.
template <class A, class B>
  requires(std::is_floating_point_v<A> || std::is_floating_point_v<B>)
Index lesser(A, B) = delete;
template <class A, class B>
  requires(std::is_floating_point_v<A> || std::is_floating_point_v<B>)
Index greater(A, B) = delete;
PLAIT_HD constexpr Index ceil_div(Index count, Index unit) { return (count + unit - 1) / unit; }
PLAIT_HD constexpr Index round_up(Index count, Index unit) { return ceil_div(count, unit) * unit; }

namespace detail {

/// An atomic exchange that orders no other access. <cuda/atomic> would nearly double the time that
/// a small program takes to compile.
template <class Word>
PLAIT_HD Word swap_in(Word& place, std::type_identity_t<Word> value) {
#ifdef __CUDA_ARCH__
  return atomicExch(&place, value);
#else
  return __atomic_exchange_n(&place, value, __ATOMIC_RELAXED);
#endif
}

}  // namespace detail
}  // namespace plait
