// What kernels over small matrices share.
#pragma once

#include "plait/kernel/crew.hpp"
#include "plait/runtime/cuda_check.hpp"

namespace plait::inline kernel {

template <class E>
__device__ __forceinline__ E exchanged(const E& value, int gap) {
  return each_part<E>(
      [&](int part) { return __shfl_xor_sync(whole_warp, part_of(value, part), gap); });
}

/// Sums `count` values over lanes that are multiples of `gap` apart. The kth of them gets sum k.
template <int count, class E>
__device__ __forceinline__ E scatter_sums(const E (&values)[count], int lane, int gap) {
  if constexpr (count == 1) {
    return values[0];
  } else {
    constexpr int half = count / 2;
    const bool upper = (lane & half * gap) != 0;
    E kept[half];
#pragma unroll
    for (int k = 0; k < half; ++k) {
      // Copies, since a choice between the elements themselves would move them out of registers.
      const E low = values[k], high = values[half + k];
      kept[k] = (upper ? high : low) + exchanged(upper ? low : high, half * gap);
    }
    return scatter_sums(kept, lane, gap);
  }
}

/// Lets a kernel have more shared memory than the default, and returns the most that it may.
template <class Kernel>
int allow_all_shared_memory(Kernel kernel) {
  int device = 0, most = 0;
  cudaFuncAttributes attributes{};
  detail::check(cudaGetDevice(&device));
  detail::check(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  detail::check(cudaFuncGetAttributes(&attributes, kernel));
  most -= static_cast<int>(attributes.sharedSizeBytes);
  detail::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
  return most;
}

}  // namespace plait::inline kernel
