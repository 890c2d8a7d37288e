#include "plait/local/patch/patches.hpp"

namespace plait::local {
namespace {

constexpr int block_warps = Strip::width;

__global__ void clear(const __grid_constant__ Slab slab) {
  for (int layer = threadIdx.x / warp_size; layer < slab.map_count + slab.out.frames;
       layer += block_warps) {
    clear_line(Warp{}, slab, slab.lines.begin + blockIdx.x, layer);
  }
}

__global__ void list(const __grid_constant__ Slab slab, const __grid_constant__ PatchPlan plan,
                     const __grid_constant__ Patches patches) {
  const Strip strip = patches.strips[blockIdx.x];
  const int place = threadIdx.x / warp_size;
  if (strip.has(place)) patches.list(Warp{}, slab, plan, strip, place);
}

__global__ void write_strip(const __grid_constant__ Slab slab, RowFormat format) {
  const Strip strip = slab.strips[blockIdx.x];
  // Neighbouring threads lie along whichever of x and time is nearer in memory.
  const bool along_x = slab.out.strides[0] < slab.out.frame_stride;
  const int place = along_x ? threadIdx.x % Strip::width : threadIdx.x / warp_size;
  const int first = along_x ? threadIdx.x / Strip::width : threadIdx.x % warp_size;
  if (strip.has(place)) write_series(slab, format, strip, place, first, warp_size);
}

}  // namespace

void write_strips_on_gpu(Stream stream, const Slab& slab, const RowFormat& format) {
  write_strip<<<slab.strip_count, block_warps * warp_size, 0, stream>>>(slab, format);
}

void clear_on_gpu(Stream stream, const Slab& slab) {
  clear<<<slab.lines.size(), block_warps * warp_size, 0, stream>>>(slab);
}

void list_on_gpu(Stream stream, const Slab& slab, const PatchPlan& plan, const Patches& patches) {
  list<<<patches.strip_count, block_warps * warp_size, 0, stream>>>(slab, plan, patches);
}

}  // namespace plait::local
