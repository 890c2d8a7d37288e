// Rows on the GPU, a warp for each. A block turns its series in shared memory, so that reads and
// writes both run along memory. Series that fit there whole are read only once.
#include "plait/kernel/warp.cuh"
#include "plait/local/patch/rows.hpp"

namespace plait::local {
namespace {

constexpr int block_rows = 16;
constexpr int blocks_each = 2;  // on a multiprocessor: one reads while the other writes
constexpr int at_once = 16;     // a thread's loads in flight
constexpr int skew_bytes = 8;   // between a tile's series, so that they start in different banks

template <class Stored>
__global__ void __launch_bounds__(block_rows* warp_size, blocks_each)
    standardise(const __grid_constant__ Intake intake, const __grid_constant__ RowFormat format,
                int stretch) {
  extern __shared__ __align__(16) std::byte tile_memory[];
  __shared__ Moments moments[block_rows][2];
  __shared__ Standardiser ways[block_rows];
  const auto tile = [&](int i) {
    return reinterpret_cast<Stored*>(tile_memory + i * (stretch * sizeof(Stored) + skew_bytes));
  };
  const Warp warp;
  const int warp_number = threadIdx.x / warp_size;
  const Index first_slot = intake.slots.begin + Index{blockIdx.x} * block_rows;
  const Index slot = first_slot + warp_number;
  const bool owns = slot < intake.slots.end;
  const Stored* const own = tile(warp_number);

  // Either way a series is read by as many threads as a warp has.
  const bool along_time = intake.time_stride < intake.voxel_stride;
  const int voxel = along_time ? warp_number : threadIdx.x % block_rows;
  const int first_time = along_time ? warp.rank : threadIdx.x / block_rows;
  const Stored* const series = static_cast<const Stored*>(intake.data) +
                               intake.start_of(lesser(first_slot + voxel, intake.slots.end - 1));
  const auto load = [&](int part, int first) {
    const int count = min(stretch, format.length - first);
    const Stored* from = series + (first + first_time) * intake.time_stride + part;
    __syncthreads();
    for (int t = first_time; t < count; t += at_once * warp_size) {
      Stored values[at_once];
#pragma unroll
      for (int k = 0; k < at_once; ++k, from += warp_size * intake.time_stride) {
        values[k] = t + k * warp_size < count ? __ldg(from) : Stored{};
      }
#pragma unroll
      for (int k = 0; k < at_once; ++k) {
        if (t + k * warp_size < count) tile(voxel)[t + k * warp_size] = values[k];
      }
    }
    __syncthreads();
  };

  for (int part = 0; part < format.parts; ++part) {
    double origin = 0, sum = 0, squares = 0;
    for (int first = 0; first < format.length; first += stretch) {
      load(part, first);
      if (first == 0) origin = static_cast<double>(own[0]);
#pragma unroll 4
      for (int t = warp.rank; t < min(stretch, format.length - first); t += warp_size) {
        const double value = static_cast<double>(own[t]) - origin;
        sum += value, squares += value * value;
      }
    }
    sum = warp.sum(sum), squares = warp.sum(squares);
    if (warp.rank == 0) moments[warp_number][part] = {origin, sum, squares};
  }
  const int row_number = intake.ring.row_of(owns ? slot : first_slot);
  Standardiser& way = ways[warp_number];
  if (warp.rank == 0)
    way = owns ? settle_row(intake, format, row_number, moments[warp_number]) : Standardiser{};
  warp.sync();

  const bool writes = owns && !way.copies, is_held = format.parts == 1 && format.length <= stretch;
  for (int part = 0; !format.raw && part < format.parts; ++part) {
    const double mean = way.mean[part], factor = way.factor;
    for (int first = 0; first < format.padded; first += stretch) {
      if (!is_held) load(part, first);
      float* const row = intake.ring.series<float>(row_number) + first;
#pragma unroll 4
      for (int t = warp.rank; writes && t < min(stretch, format.padded - first); t += warp_size) {
        const float value = first + t < format.length ? (own[t] - mean) * factor : 0;
        row[part * format.padded + t] = value;
        if (part + 1 < format.parts) row[2 * format.padded + t] = -value;
      }
    }
  }
  if (way.copies) copy_row<Stored>(warp, intake, format, slot);
}

}  // namespace

void prepare_rows_on_gpu(Stream stream, const Intake& intake, const RowFormat& format) {
  io::visit_type(intake.type, [&]<class Stored>(Stored) {
    constexpr int other_bytes = 2560;  // of a block: static, the skew, and what CUDA keeps
    const int room = (allow_all_shared_memory(standardise<Stored>) / blocks_each - other_bytes) /
                     block_rows / int{sizeof(Stored)};
    // A series that must be read twice comes in short stretches, which leave room for the cache.
    const int whole = round_up(format.length, warp_size);
    const int stretch = whole <= room ? whole : lesser(room / warp_size, at_once) * warp_size;
    standardise<Stored>
        <<<ceil_div(intake.slots.size(), block_rows), block_rows * warp_size,
           block_rows*(stretch * sizeof(Stored) + skew_bytes), stream>>>(intake, format, stretch);
  });
}

}  // namespace plait::local
