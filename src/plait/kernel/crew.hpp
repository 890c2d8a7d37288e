// The threads that share one small problem: a CPU thread by itself, or warps of a GPU block.
//
// A crew's members are numbered by `rank`, and also form a grid of `rows` by `columns`.
#pragma once

#include "plait/kernel/complex.hpp"

namespace plait::inline kernel {

struct Solo {
  static constexpr int size = 1, rows = 1, columns = 1;
  static constexpr int rank = 0, row = 0, column = 0;

  PLAIT_INLINE void sync() const {}
  template <class T>
  PLAIT_INLINE T sum(const T& value) const {
    return value;
  }
  template <class T>
  PLAIT_INLINE T most_in_row(T value) const {
    return value;
  }
  PLAIT_INLINE unsigned bits_in_row(unsigned bits) const { return bits; }
};

#ifdef __CUDACC__
inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xffffffff;

/// Any one warp of a block, or the whole of a block of several.
template <int warps>
struct Warps {
  static constexpr int size = warps * warp_size, rows = warps, columns = warp_size;

  __device__ void sync() const { warps == 1 ? __syncwarp() : __syncthreads(); }

  /// Every member gets the same bits.
  template <class T>
  __device__ T sum(T value) const {
    if constexpr (parts_in<T> == 2) {
      return {sum(value.re), sum(value.im)};
    } else {
      for (int gap = warp_size / 2; gap > 0; gap /= 2) {
        value += __shfl_xor_sync(whole_warp, value, gap);
      }
      if constexpr (warps > 1) {
        __shared__ T sums[warps];
        __syncthreads();
        if (column == 0) sums[row] = value;
        __syncthreads();
        value = 0;
        for (const T sum : sums) value += sum;
      }
      return value;
    }
  }

  /// Over a row of the grid, which is a warp: the greatest value, and the bits set in any.
  template <class T>
  __device__ T most_in_row(T value) const {
    for (int gap = warp_size / 2; gap > 0; gap /= 2)
      value = greatest(value, __shfl_xor_sync(whole_warp, value, gap));
    return value;
  }
  __device__ unsigned bits_in_row(unsigned bits) const {
    for (int gap = warp_size / 2; gap > 0; gap /= 2) bits |= __shfl_xor_sync(whole_warp, bits, gap);
    return bits;
  }

  int rank = threadIdx.x % size, row = rank / warp_size, column = rank % warp_size;
};
using Warp = Warps<1>;

#if __CUDA_ARCH__ >= 900
/// Adds the product of a warp's 16 x 4 and 4 x 8 matrices to its 16 x 8. With g = lane / 4 and
/// c = lane % 4, a lane has (g, c) and (g + 8, c) of the first, (c, g) of the second, and columns
/// 2c and 2c + 1 of the sum's rows g and g + 8.
__device__ __forceinline__ void add_matrix_product(double (&sums)[2][2], double upper, double lower,
                                                   double right) {
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+d"(sums[0][0]), "+d"(sums[0][1]), "+d"(sums[1][0]), "+d"(sums[1][1])
      : "d"(upper), "d"(lower), "d"(right));
}
#endif
#endif

/// Where row i starts in a triangle that is stored row by row, each up to its diagonal.
PLAIT_INLINE constexpr int triangle(int i) { return i * (i + 1) >> 1; }

/// Calls `function(i, j)` for each j <= i < side, on one member.
template <class Crew, class Function>
PLAIT_INLINE void share_triangle(const Crew& crew, int side, const Function& function) {
  for (int i = 0, j = crew.rank;; j += Crew::size) {
    while (j > i) j -= ++i;
    if (i >= side) return;
    function(i, j);
  }
}

}  // namespace plait::inline kernel
