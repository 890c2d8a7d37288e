// Kendall's W on the GPU. A warp walks part of a line with time across its lanes, and a block's
// warps take neighbouring lines, so that most of their rows come from the first cache.
#include "plait/kernel/crew.hpp"
#include "plait/local/ranks/ranks.hpp"
#include "plait/local/reho/kernels.hpp"

namespace plait::local {
namespace {

/// On an H100 at 81 neighbours, 8 x 4 lines took 1.28 ms and 4 x 4 or 4 x 2 took 1.46.
constexpr int block_lines = 32;
constexpr int most_block_planes = 4;
/// A lane keeps the result of one centre.
constexpr int longest_walk = warp_size;

/// A lane's running sums of 16 bytes of ranks.
struct ShortSums {
  /// `sign` is 1 or -1.
  __device__ __forceinline__ void add(int4 ranks, int sign) {
    const int words[] = {ranks.x, ranks.y, ranks.z, ranks.w};
    const int low = sign & 0xff, high = low << 8;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      sums[2 * i] = __dp2a_lo(words[i], low, sums[2 * i]);
      sums[2 * i + 1] = __dp2a_lo(words[i], high, sums[2 * i + 1]);
    }
  }
  __device__ __forceinline__ double squares() const {
    std::uint64_t total = 0;
#pragma unroll
    for (const int sum : sums) total += Index{sum} * sum;
    return static_cast<double>(total);
  }

  int sums[8] = {};
};

struct LongSums {
  __device__ __forceinline__ void add(int4 ranks, int sign) {
    const int words[] = {ranks.x, ranks.y, ranks.z, ranks.w};
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[i] += Index{words[i]} * sign;
  }
  __device__ __forceinline__ double squares() const {
    double total = 0;
#pragma unroll
    for (const Index sum : sums) total += static_cast<double>(sum) * static_cast<double>(sum);
    return total;
  }

  Index sums[4] = {};
};

/// Stands for the row of an absent voxel.
__device__ int4 zeros[warp_size];

struct alignas(16) RowPair {
  const int4* entering;
  const int4* leaving;
};

/// Moves the sums to x. Lanes look up one run each, then all load every run's rows.
template <class Sums>
__device__ __forceinline__ void move_to(const Slab& slab, RowPair* pairs, int stretch, int column,
                                        int first, int x, int y, int z, Sums& sums) {
  const int lane = threadIdx.x;
  const auto start_of = [&](int row) {
    return row == TileGrid::absent ? zeros : slab.ring.series<int4>(row) + stretch;
  };
  for (int base = 0; base < slab.run_count; base += warp_size) {
    const int count = min(slab.run_count - base, warp_size);
    const Exchange own = exchange_at(slab, slab.runs[base + min(lane, count - 1)], first, x, y, z);
    __syncwarp();
    pairs[lane] = {start_of(own.entering), start_of(own.leaving)};
    __syncwarp();
#pragma unroll 3
    for (int i = 0; i < count; ++i) {
      const RowPair pair = pairs[i];
      sums.add(__ldg(pair.entering + column), 1);
      sums.add(__ldg(pair.leaving + column), -1);
    }
  }
}

template <class Sums>
__global__ void __launch_bounds__(warp_size* block_lines)
    concordance(const __grid_constant__ Slab slab, int min_neighbours, int walk, int first_z) {
  const int lane = threadIdx.x;
  const int walks = ceil_div(slab.xs.size(), walk),
            blocks_in_y = ceil_div(slab.ys.size(), blockDim.y);
  const int start = slab.xs.begin + blockIdx.x % walks * walk;
  const int y = slab.ys.begin + blockIdx.x / walks % blocks_in_y * blockDim.y + threadIdx.y;
  const int z = first_z + blockIdx.x / walks / blocks_in_y * blockDim.z + threadIdx.z;
  if (!slab.has_line(y, z)) return;

  const bool has_voxel = lane < walk && start + lane < slab.xs.end;
  const unsigned centres = __ballot_sync(
      whole_warp, has_voxel && slab.grid.slot_at(start + lane, y, z) != TileGrid::absent);
  const int first = start + __ffs(centres) - 1, last = start + warp_size - 1 - __clz(centres);
  double own_squares = 0;
  __shared__ RowPair pairs[block_lines][warp_size];
  const int columns = centres != 0 ? slab.ring.used_bytes / sizeof(int4) : 0;
  for (int stretch = 0; stretch < columns; stretch += warp_size) {
    const bool in_row = stretch + lane < columns;
    Sums sums;
    for (int x = first - 2 * slab.widest_half; x <= last; ++x) {
      move_to(slab, pairs[threadIdx.y + blockDim.y * threadIdx.z], stretch, in_row ? lane : 0,
              first, x, y, z, sums);
      double squares = in_row ? sums.squares() : 0;
      for (int gap = warp_size / 2; gap > 0; gap /= 2) {
        squares += __shfl_xor_sync(whole_warp, squares, gap);
      }
      if (x == start + lane) own_squares += squares;
    }
  }
  if (has_voxel) write_concordance(slab, min_neighbours, start + lane, y, z, own_squares);
}

}  // namespace

void concordance_on_gpu(Stream stream, const Slab& slab, int min_neighbours) {
  const Index walks = ceil_div(slab.xs.size(), longest_walk);
  const Index walk = ceil_div(slab.xs.size(), walks);
  const Range zs = slab.planes();
  const int block_zs = lesser(zs.size(), most_block_planes);
  const int block_ys = lesser(slab.ys.size(), block_lines / block_zs);
  const Index blocks = ceil_div(slab.xs.size(), walk) * ceil_div(slab.ys.size(), block_ys) *
                       ceil_div(zs.size(), block_zs);
  const auto kernel = has_short_ranks(slab.length) ? concordance<ShortSums> : concordance<LongSums>;
  kernel<<<blocks, dim3(warp_size, block_ys, block_zs), 0, stream>>>(slab, min_neighbours, walk,
                                                                     zs.begin);
}

}  // namespace plait::local
