// Strips' sums on the GPU: a warp for each strip, with time across its lanes. A block's strips lie
// close together, so that most of their rows come from the first cache.
#pragma once

#include "plait/local/patch/strip_sums.hpp"

namespace plait::local {

inline constexpr int block_strips = 16;
inline constexpr int lane_floats = 4;

/// Calls `use(first float, sums)` for each stretch. Past the row's end the sums are 0.
template <bool weighted, class Use>
__device__ __forceinline__ void sum_strip(const Slab& slab, const PatchPlan& plan,
                                          const Strip& strip, const StripWeights& weights,
                                          const Use& use) {
  constexpr int ahead = 4;  // loads in flight
  __shared__ Addend lists[block_strips][warp_size];
  Addend* const addends = lists[threadIdx.x / warp_size];
  const int lane = threadIdx.x % warp_size, count = addend_count(plan);
  const int floats = plan.format.padded * plan.format.parts;
  for (int first = 0; first < floats; first += warp_size * lane_floats) {
    const int own = first + lane * lane_floats;
    StripSums<weighted, float, lane_floats> sums;
    for (int base = 0; base < count; base += warp_size) {
      __syncwarp();
      addends[lane] =
          base + lane < count ? addend_of(slab, plan, strip, weights, base + lane) : Addend{};
      __syncwarp();
      for (int i = 0; i < min(warp_size, count - base); i += ahead) {
        float4 loaded[ahead];
#pragma unroll
        for (int k = 0; k < ahead; ++k) {
          const float* row = addends[i + k].row;
          loaded[k] = row != nullptr && own < floats
                          ? __ldg(reinterpret_cast<const float4*>(row + own))
                          : float4{};
        }
#pragma unroll
        for (int k = 0; k < ahead; ++k) {
          sums.add(addends[i + k], {loaded[k].x, loaded[k].y, loaded[k].z, loaded[k].w});
        }
      }
    }
    use(first, sums.sums);
  }
}

}  // namespace plait::local
