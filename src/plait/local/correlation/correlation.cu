#include "plait/kernel/warp.cuh"
#include "plait/local/correlation/kernels.hpp"
#include "plait/local/patch/strip_sums.cuh"

namespace plait::local {
namespace {

__global__ void __launch_bounds__(block_strips* warp_size)
    correlate(const __grid_constant__ Slab slab, const __grid_constant__ PatchPlan plan,
              int capacity) {
  const int number = blockIdx.x * block_strips + threadIdx.x / warp_size;
  if (number >= slab.strip_count) return;
  const Strip strip = slab.strips[number];
  const int lane = threadIdx.x % warp_size;
  // Lane k has centre k's row and its product with the sum, and lane 8 + k the sum's square.
  const int own_row =
      lane < Strip::width && strip.has(lane) ? slab.row_at(strip.x + lane, strip.y, strip.z) : -1;
  double total = 0;
  sum_strip<false>(slab, plan, strip, {}, capacity, [&](int first, const auto& sums) {
    float products[2 * Strip::width] = {};
#pragma unroll
    for (int place = 0; place < Strip::width; ++place) {
      const int row = __shfl_sync(whole_warp, own_row, place);
      for (int p = 0; p < stretch_pieces; ++p) {
        const int at = first + p * piece_floats + 4 * lane;
        if (row < 0 || at >= plan.format.padded) continue;
        const float4 own =
            __ldg(reinterpret_cast<const float4*>(slab.ring.series<float>(row) + at));
        const float* sum = sums[place] + 4 * p;
        products[place] += sum[0] * own.x + sum[1] * own.y + sum[2] * own.z + sum[3] * own.w;
        for (int k = 0; k < 4; ++k) products[Strip::width + place] += sum[k] * sum[k];
      }
    }
    total += scatter_sums(products, lane, 1);
  });
  total += exchanged(total, 2 * Strip::width);
  const double with_itself = exchanged(total, Strip::width);
  const int x = strip.x + lane % Strip::width;
  int n = strip.has(lane % Strip::width)
              ? count_neighbours(slab, x, strip.y, strip.z, lane / Strip::width,
                                 warp_size / Strip::width)
              : 0;
  for (int gap = Strip::width; gap < warp_size; gap *= 2) n += exchanged(n, gap);
  if (own_row >= 0) write_correlation(slab, x, strip.y, strip.z, n, total, with_itself);
}

}  // namespace

void correlate_on_gpu(Stream stream, const Slab& slab, const PatchPlan& plan) {
  const int capacity = AddendList<false>::capacity_for(correlate, plan);
  correlate<<<ceil_div(slab.strip_count, block_strips), block_strips * warp_size,
              AddendList<false>::block_bytes(capacity), stream>>>(slab, plan, capacity);
}

}  // namespace plait::local
