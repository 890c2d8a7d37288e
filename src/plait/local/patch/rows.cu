// Rows on the GPU. A block reads 32 voxels twice, the second time from the cache, and turns them
// in shared memory so that reads and writes both run along memory.
#include "plait/local/patch/rows.hpp"

namespace plait::local {
namespace {

constexpr int side = warp_size;
constexpr int stretch = 8 * side;  // of time, between barriers

template <class Stored>
__global__ void __launch_bounds__(side* side, 2)
    standardise(const __grid_constant__ Intake intake, const __grid_constant__ RowFormat format) {
  __shared__ union {
    double sums[2][side][side + 1];
    float tile[side][stretch + 1];
  } shared;
  __shared__ Moments moments[side][2];
  __shared__ Standardiser ways[side];
  const Warp warp;
  const int warp_number = threadIdx.x / side;
  const bool along_time = intake.time_stride < intake.voxel_stride;
  const int voxel = along_time ? warp_number : warp.rank;
  const int first_time = along_time ? warp.rank : warp_number;
  const Index first_slot = intake.slots.begin + Index{blockIdx.x} * side;
  const Stored* const series = static_cast<const Stored*>(intake.data) +
                               intake.start_of(lesser(first_slot + voxel, intake.slots.end - 1));
  // Each warp also owns one row.
  const Index slot = first_slot + warp_number;
  const bool owns = slot < intake.slots.end;

  for (int part = 0; part < format.parts; ++part) {
    const auto origin = static_cast<double>(series[part]);
    double sum = 0, squares = 0;
#pragma unroll 8
    for (int t = first_time; t < format.length; t += side) {
      const double value = static_cast<double>(series[t * intake.time_stride + part]) - origin;
      sum += value, squares += value * value;
    }
    shared.sums[0][voxel][first_time] = sum, shared.sums[1][voxel][first_time] = squares;
    if (first_time == 0) moments[voxel][part].origin = origin;
    __syncthreads();
    sum = warp.sum(shared.sums[0][warp_number][warp.rank]);
    squares = warp.sum(shared.sums[1][warp_number][warp.rank]);
    if (warp.rank == 0) {
      moments[warp_number][part].sum = sum, moments[warp_number][part].squares = squares;
    }
    __syncthreads();
  }
  if (warp_number == 0) {
    const Index own = first_slot + warp.rank;
    ways[warp.rank] = own < intake.slots.end
                          ? settle_row(intake, format, intake.ring.row_of(own), moments[warp.rank])
                          : Standardiser{};
  }
  __syncthreads();

  float* const row = intake.ring.series<float>(intake.ring.row_of(owns ? slot : first_slot));
  const bool copies = ways[warp_number].copies;
  for (int part = 0; !format.raw && part < format.parts; ++part) {
    const double mean = ways[voxel].mean[part], factor = ways[voxel].factor;
    for (int first = 0; first < format.padded; first += stretch) {
#pragma unroll
      for (int k = 0; k < stretch; k += side) {
        const int t = first + first_time + k;
        shared.tile[voxel][first_time + k] =
            t < format.length ? (series[t * intake.time_stride + part] - mean) * factor : 0;
      }
      __syncthreads();
      for (int k = warp.rank; owns && !copies && k < min(stretch, format.padded - first);
           k += side) {
        const float value = shared.tile[warp_number][k];
        row[part * format.padded + first + k] = value;
        if (part + 1 < format.parts) row[2 * format.padded + first + k] = -value;
      }
      __syncthreads();
    }
  }
  if (copies) copy_row<Stored>(warp, intake, format, slot);
}

}  // namespace

void prepare_rows_on_gpu(Stream stream, const Intake& intake, const RowFormat& format) {
  io::visit_type(intake.type, [&]<class Stored>(Stored) {
    standardise<Stored>
        <<<ceil_div(intake.slots.size(), side), side * side, 0, stream>>>(intake, format);
  });
}

}  // namespace plait::local
