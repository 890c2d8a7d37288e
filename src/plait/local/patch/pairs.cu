// Products of pairs on the GPU, always in double. A warp multiplies its own brick with several of
// partners. A block's bricks lie side by side, so that most of their rows come from the first
// cache.
#include "plait/local/patch/pairs.hpp"

namespace plait::local {
namespace {

constexpr BrickShape shape = gpu_bricks;
constexpr int own_size = shape.own * shape.lines, partner_size = shape.partner * shape.lines;
constexpr int warp_bricks = 6;                   // of partners
constexpr int block_owns = 4, block_groups = 2;  // warps along x, and along the list of partners

/// As Hopper's matrix instruction has them: lane l has the products of own voxels l / 4 and
/// l / 4 + 8 with partners 2 (l % 4) and the next.
using Sums = double[warp_bricks][2][2];
static_assert(own_size == 16 && partner_size == 8);

/// Lane l gives the rows of own voxels l / 4 and l / 4 + 8, and of each partner l / 4.
__device__ __forceinline__ void add_products(const float* const (&own)[2],
                                             const float* const (&partners)[warp_bricks],
                                             Segment segment, int shift, Sums& sums) {
  const int quarter = threadIdx.x % 4;
  const auto load = [](const float* at, double (&values)[4]) {
    const float4 loaded = __ldg(reinterpret_cast<const float4*>(at));
    values[0] = loaded.x, values[1] = loaded.y, values[2] = loaded.z, values[3] = loaded.w;
  };
#if __CUDA_ARCH__ >= 900
#pragma unroll 1
  for (int t = segment.begin + 4 * quarter; t < segment.end; t += RowFormat::granule) {
    double a[2][4], b[warp_bricks][4];
    for (int i = 0; i < 2; ++i) load(own[i] + t, a[i]);
    for (int k = 0; k < warp_bricks; ++k) load(partners[k] + shift + t, b[k]);
#pragma unroll
    for (int s = 0; s < 4; ++s) {
#pragma unroll
      for (int k = 0; k < warp_bricks; ++k) {
        add_matrix_product(sums[k], a[0][s], a[1][s], b[k][s]);
      }
    }
  }
#else
  const float* theirs[warp_bricks][2];
  for (int k = 0; k < 2 * warp_bricks; ++k) {
    theirs[k / 2][k % 2] = reinterpret_cast<const float*>(  // NOLINT(performance-no-int-to-ptr)
        __shfl_sync(whole_warp, reinterpret_cast<std::uintptr_t>(partners[k / 2]),
                    4 * (2 * quarter + k % 2)));
  }
  for (int t = segment.begin; t < segment.end; t += 4) {
    double a[2][4], b[4];
    for (int i = 0; i < 2; ++i) load(own[i] + t, a[i]);
#pragma unroll
    for (int k = 0; k < 2 * warp_bricks; ++k) {
      load(theirs[k / 2][k % 2] + shift + t, b);
      for (int s = 0; s < 8; ++s) sums[k / 2][s % 2][k % 2] += a[s % 2][s / 2] * b[s / 2];
    }
  }
#endif
}

template <class Real>
__global__ void __launch_bounds__(block_owns * block_groups * warp_size, 2)
    multiply(const __grid_constant__ Slab slab, const __grid_constant__ PairPlan plan, int across,
             int down, int first_z) {
  const int lane = threadIdx.x % warp_size, warp = threadIdx.x / warp_size;
  const int parts = ceil_div(plan.bricks.size, block_groups * warp_bricks);
  const int first = (blockIdx.x % parts * block_groups + warp / block_owns) * warp_bricks;
  const int place = blockIdx.x / parts,
            x = (place % across * block_owns + warp % block_owns) * shape.own;
  const int y = place / across % down * shape.lines, z = first_z + place / across / down;
  if (first >= plan.bricks.size) return;

  int own_rows[2];
  for (int i = 0; i < 2; ++i) {
    own_rows[i] = brick_row(slab, slab.lines, {x, y, z}, shape.own, lane / 4 + 8 * i);
  }
  const int any_row = max(own_rows[0], own_rows[1]);
  const unsigned present = __ballot_sync(whole_warp, any_row != TileGrid::absent);
  if (present == 0) return;
  // An absent voxel borrows a row. Nothing reads its products.
  const int some_row = __shfl_sync(whole_warp, any_row, __ffs(present) - 1);
  const auto series = [&](int row) {
    return slab.ring.series<float>(row == TileGrid::absent ? some_row : row);
  };
  const float* const own[] = {series(own_rows[0]), series(own_rows[1])};
  const float* partners[warp_bricks];
  bool has_partner = false;
#pragma unroll
  for (int k = 0; k < warp_bricks; ++k) {
    const Offset corner = slab.tables[plan.bricks][min(first + k, plan.bricks.size - 1)];
    const int row = brick_row(slab, {slab.lines_read.begin, slab.lines.end},
                              {x + corner.x, y + corner.y, z + corner.z}, shape.partner, lane / 4);
    partners[k] = series(row);
    has_partner |= row != TileGrid::absent;
  }
  if (!__any_sync(whole_warp, has_partner)) return;

  const auto each_keeper = [&](const auto& function) {
#pragma unroll
    for (int k = 0; k < 2 * warp_bricks; ++k) {
      if (first + k / 2 >= plan.bricks.size) return;
      const int pair =
          ((first + k / 2) * own_size + lane / 4 + k % 2 * 8) * partner_size + lane % 4 * 2;
      function(PairKeeper<Real, 2>(slab, own_rows[k % 2], slab.tables[plan.brick_places] + pair),
               k / 2, k % 2);
    }
  };
  for (int layer = 0; layer < plan.layers(); ++layer) {
    Sums sums = {};
    add_products(own, partners, slab.tables[plan.segments][layer / plan.parts],
                 layer % plan.parts * plan.part_shift, sums);
    each_keeper([&](const auto& keeper, int k, int i) { keeper.keep(plan, layer, sums[k][i]); });
  }
  each_keeper([&](const auto& keeper, int, int) { keeper.finish(plan); });
}

}  // namespace

void multiply_pairs_on_gpu(Stream stream, const Slab& slab, const PairPlan& plan) {
  const Range zs = slab.planes();
  const int across = ceil_div(slab.xs.end, block_owns * shape.own);
  const int down = ceil_div(slab.ys.end, shape.lines);
  const Index blocks =
      ceil_div(plan.bricks.size, block_groups * warp_bricks) * across * down * zs.size();
  const auto kernel = plan.wide ? multiply<double> : multiply<float>;
  kernel<<<blocks, block_owns * block_groups * warp_size, 0, stream>>>(slab, plan, across, down,
                                                                       zs.begin);
}

}  // namespace plait::local
