// Products of pairs on the GPU. Eight lanes multiply two bricks, with time across them. A block's
// bricks lie side by side, so that most of their rows come from the first cache.
#include "plait/local/matrix/warp.cuh"
#include "plait/local/patch/pairs.hpp"

namespace plait::local {
namespace {

using GpuBrick = Brick<gpu_bricks.own>;
static_assert(gpu_bricks.own == gpu_bricks.partner);
constexpr int size = GpuBrick::size;
constexpr int warp_bricks = warp_size / size;  // own ones, along x
constexpr int block_warps = 8;                 // each for another brick of partners

template <class Real>
__global__ void __launch_bounds__(block_warps* warp_size, sizeof(Real) == 4 ? 2 : 1)
    multiply(const __grid_constant__ Slab slab, const __grid_constant__ PairPlan plan, int across,
             int down, int first_z) {
  constexpr int step = 16 / sizeof(Real);
  struct alignas(step * sizeof(float)) Values {
    float at[step];
  };
  const int groups = ceil_div(plan.bricks.size, block_warps);
  const int brick = blockIdx.x % groups * block_warps + threadIdx.x / warp_size;
  if (brick >= plan.bricks.size) return;
  const int lane = threadIdx.x % warp_size, member = lane % size, place = blockIdx.x / groups;
  const int x = (place % across * warp_bricks + lane / size) * gpu_bricks.own;
  const int y = place / across % down * brick_lines, z = first_z + place / across / down;
  const Offset corner = slab.tables[plan.bricks][brick];
  const GpuBrick own(slab, slab.lines, x, y, z);
  const GpuBrick partners(slab, {slab.lines_read.begin, slab.lines.end}, x + corner.x, y + corner.y,
                          z + corner.z);
  const bool idle = own.empty() || partners.empty();
  if (__all_sync(whole_warp, idle)) return;

  int kept_row = TileGrid::absent, own_rows[size], partner_rows[size];
#pragma unroll
  for (int k = 0; k < size; ++k) {
    if (k == member && !idle) kept_row = own.rows[k];
    own_rows[k] = own.readable(k), partner_rows[k] = partners.readable(k);
  }
  const PairKeeper<Real, size> keeper(
      slab, kept_row, slab.tables[plan.brick_places] + (brick * size + member) * size);
  const auto pitch = static_cast<unsigned>(slab.ring.pitch);
  const auto load = [&](const float* first_row, unsigned row) {
    return *reinterpret_cast<const Values*>(reinterpret_cast<const char*>(first_row) +
                                            std::uint64_t{row} * pitch);
  };
  for (int layer = 0; layer < plan.layers(); ++layer) {
    const Segment segment = slab.tables[plan.segments][layer / plan.parts];
    const int shift = layer % plan.parts * plan.part_shift;
    Real sums[size][size] = {};  // by partner
    for (int t = segment.begin + member * step; !idle && t < segment.end; t += size * step) {
      const float* const start = slab.ring.series<float>(0) + t;
      Values mine[size], theirs[size];
#pragma unroll
      for (int k = 0; k < size; ++k) {
        mine[k] = load(start, own_rows[k]), theirs[k] = load(start + shift, partner_rows[k]);
      }
#pragma unroll
      for (int s = 0; s < step; ++s) {
#pragma unroll
        for (int j = 0; j < size; ++j) {
#pragma unroll
          for (int i = 0; i < size; ++i) sums[j][i] += Real{mine[i].at[s]} * Real{theirs[j].at[s]};
        }
      }
    }
    Real products[size];
#pragma unroll
    for (int j = 0; j < size; ++j) products[j] = scatter_sums(sums[j], lane, 1);
    keeper.keep(plan, layer, products);
  }
  keeper.finish(plan);
}

}  // namespace

void multiply_pairs_on_gpu(Stream stream, const Slab& slab, const PairPlan& plan) {
  const Range zs = slab.planes();
  const int across = ceil_div(slab.xs.end, warp_bricks * gpu_bricks.own);
  const int down = ceil_div(slab.ys.end, brick_lines);
  const Index blocks = ceil_div(plan.bricks.size, block_warps) * across * down * zs.size();
  const auto kernel = plan.wide ? multiply<double> : multiply<float>;
  kernel<<<blocks, block_warps * warp_size, 0, stream>>>(slab, plan, across, down, zs.begin);
}

}  // namespace plait::local
