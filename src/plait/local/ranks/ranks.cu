// Ranks on the GPU: sort the values alone, then find each one in the result by bisection. That is
// exact, and takes the same time whatever the ties or outliers.
#include <bit>
#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/std/limits>

#include "plait/local/ranks/ranks.hpp"
#include "plait/local/ranks/warp_sort.cuh"

namespace plait::local {
namespace {

template <class Value>
constexpr Value padding = cuda::std::numeric_limits<Value>::infinity();

/// Calls `function(series)` with a typed pointer to a slot's first value.
template <class Value, class Function>
__device__ __forceinline__ void with_series(const Intake& intake, Index slot, Function function) {
  io::visit_type(intake.type, [&]<class Stored>(Stored) {
    if constexpr (std::is_same_v<ValueOf<Stored>, Value>) {
      function(static_cast<const Stored*>(intake.data) + intake.start_of(slot));
    }
  });
}

// A warp for each series of up to 32 * count values.

template <class T>
__device__ __forceinline__ T at_offset(const void* start, int bytes) {
  return *reinterpret_cast<const T*>(static_cast<const char*>(start) + bytes);
}

template <class Value, int count>
struct WarpRanker {
  static constexpr int warps = count * sizeof(Value) > 128 ? 4 : 8;
  static constexpr int threads = warps * warp_size;
  /// With time slowest a warp stores a few times of every series, and they fall in distinct banks.
  static constexpr int pitch = count * warp_size + warp_size / warps;

  /// A lane owns pairs of times, so that it stores two ranks at once.
  static __device__ int time_of(int i, int lane) {
    return i / 2 * 2 * warp_size + 2 * lane + i % 2;
  }

  static __device__ __forceinline__ void load(const Intake& intake, Index first_slot,
                                              Value (*tile)[pitch]) {
    const bool time_slowest = intake.time_stride != 1;
    const int own = time_slowest ? threadIdx.x % warps : threadIdx.x / warp_size;
    const int first_time = time_slowest ? threadIdx.x / warps : threadIdx.x % warp_size;
    with_series<Value>(intake, lesser(first_slot + own, intake.slots.end - 1), [&](auto* series) {
      const Index step = warp_size * intake.time_stride;
      const int left = intake.length - first_time;
      series += first_time * intake.time_stride;
#pragma unroll
      for (int i = 0; i < count; ++i) {
        // The first half is never padding, or a smaller count would have served.
        const bool real = (count > 2 && i < count / 2) || i * warp_size < left;
        tile[own][first_time + i * warp_size] =
            real ? static_cast<Value>(__ldg(series + i * step)) : padding<Value>;
      }
    });
  }

  /// The tile's offset of the first value not below `value`, in the series at `offset`. Position
  /// lane * count + i lies at i * 32 + lane, so the first five probes meet no bank conflict.
  static __device__ __forceinline__ int bisect(const Value* tile, int offset, Value value) {
    const auto probe = [&](int at, int step) {
      const bool below = at_offset<Value>(tile + at, offset) < value;
      // As C++ this becomes a select and an addition.
      asm("{.reg .pred p; setp.ne.s32 p, %1, 0; @p add.s32 %0, %0, %2;}"
          : "+r"(offset)
          : "r"(int{below}), "r"(step * int{sizeof(Value)}));
    };
#pragma unroll
    for (int step = warp_size / 2; step > 0; step /= 2) {
      probe((count - 1) * warp_size + step - 1, step);
    }
#pragma unroll
    for (int step = count / 2; step > 0; step /= 2) probe((step - 1) * warp_size, step * warp_size);
    return offset;
  }

  /// Replaces each position that starts a group of equal values with the group's rank.
  static __device__ __forceinline__ void store_ranks(Value* table, int lane, int length) {
    Value sorted[count];  // read again, since the bisection needed the registers
#pragma unroll
    for (int i = 0; i < count; ++i) sorted[i] = table[i * warp_size + lane];
    const Value next = __shfl_down_sync(whole_warp, sorted[0], 1);
    const auto ends_group = [&](int i) {
      return i + 1 < count ? sorted[i] != sorted[(i + 1) % count]
                           : sorted[i] != next || lane == warp_size - 1;
    };
    int first_end = 0;
#pragma unroll
    for (int i = count - 1; i >= 0; --i) first_end = ends_group(i) ? i + 1 : first_end;
    const unsigned later = __ballot_sync(whole_warp, first_end > 0) & ~1U << lane;
    const int start = lane * count;
    int end = __shfl_sync(whole_warp, start + first_end, __ffs(later) - 1) - start;
#pragma unroll
    for (int i = count - 1; i >= 0; --i) {
      end = ends_group(i) ? i + 1 : end;
      *reinterpret_cast<int*>(table + i * warp_size + lane) =
          tied_rank(start + i, start + end, length);
    }
  }
};

template <class Value, int count>
__global__ void __launch_bounds__(WarpRanker<Value, count>::threads, 3)
    rank_by_warp(const __grid_constant__ Intake intake) {
  using Ranker = WarpRanker<Value, count>;
  __shared__ alignas(16) Value tile[Ranker::warps][Ranker::pitch];
  __shared__ typename cub::WarpReduce<Index>::TempStorage reduction[Ranker::warps];
  const int warp = threadIdx.x / warp_size, lane = threadIdx.x % warp_size;
  const Index first_slot = intake.slots.begin + Index{blockIdx.x} * Ranker::warps;
  Ranker::load(intake, first_slot, tile);
  __syncthreads();
  if (first_slot + warp >= intake.slots.end) return;

  Value* const own = tile[warp];
  Value values[count], sorted[count];
  int finite = 0;
#pragma unroll
  for (int i = 0; i < count; ++i) {
    sorted[i] = values[i] = own[Ranker::time_of(i, lane)];
    finite += isfinite(values[i]) ? 1 : 0;
  }
  for (int gap = warp_size / 2; gap > 0; gap /= 2)
    finite += __shfl_xor_sync(whole_warp, finite, gap);
  const int kept = finite == intake.length ? finite : 0;

  warp_sort(sorted, lane);
  __syncwarp();
#pragma unroll
  for (int i = 0; i < count; ++i) own[i * warp_size + lane] = sorted[i];
  __syncwarp();
  int places[count];
#pragma unroll
  for (int i = 0; i < count; ++i)
    places[i] = Ranker::bisect(tile[0], warp * sizeof tile[0], values[i]);
  __syncwarp();
  Ranker::store_ranks(own, lane, intake.length);
  __syncwarp();

  const int row = intake.ring.row_of(first_slot + warp);
  auto* const pairs = intake.ring.series<short2>(row);
  int squares = 0;
  const auto rank_of = [&](int i) {
    const int rank = at_offset<int>(tile, places[i]);
    const int result = Ranker::time_of(i, lane) < kept ? rank : 0;
    squares += result * result;
    return static_cast<short>(result);
  };
#pragma unroll
  for (int i = 0; i < count; i += 2) {
    const int time = Ranker::time_of(i, lane);
    const short2 pair{rank_of(i), rank_of(i + 1)};
    if (time * 2 < intake.ring.used_bytes) pairs[time / 2] = pair;
  }
  const Index norm = cub::WarpReduce<Index>(reduction[warp]).Sum(Index{squares});
  if (lane == 0) intake.ring.norms[row] = static_cast<double>(norm);
}

// A block for each longer series. Its warps sort and merge stretches of 1,024 in registers.

constexpr int block_threads = 256;
constexpr int stretch = warp_size * warp_size;
/// Every GPU gives a block this much; longer series are sorted in global memory.
constexpr Index shared_bytes = 64 << 10;
constexpr Index most_blocks_with_scratch = 512;

Index padded_length(Index length) { return std::bit_ceil(static_cast<std::uint64_t>(length)); }

template <class Value>
__device__ void block_sort(Value* values, int padded, int length) {
  const int lane = threadIdx.x % warp_size;
  const auto each_stretch = [&](bool first) {
    __syncthreads();
    for (int start = threadIdx.x / warp_size * stretch; start < length;
         start += block_threads / warp_size * stretch) {
      Value own[warp_size];
#pragma unroll
      for (int i = 0; i < warp_size; ++i) own[i] = values[start + i * warp_size + lane];
      if (first) {
        warp_sort(own, lane);
      } else {
        sort_bitonic<warp_size>(own, OrderValues{});
        LaneExchange<warp_size, Value>(own, lane).finish(warp_size / 2);
      }
      __syncwarp();
#pragma unroll
      for (int i = 0; i < warp_size; ++i) {
        values[start + (first ? lane * warp_size + i : i * warp_size + lane)] = own[i];
      }
    }
  };
  each_stretch(true);
  for (int size = 2 * stretch; size <= padded; size *= 2) {
    for (int gap = size / 2; gap >= stretch; gap /= 2) {
      __syncthreads();
      for (int pair = threadIdx.x; pair < padded / 2; pair += block_threads) {
        const int low = 2 * pair - (pair & (gap - 1));
        const int high = gap == size / 2 ? low ^ (size - 1) : low + gap;
        if (high < length) OrderValues{}(values[low], values[high]);
      }
    }
    each_stretch(false);
  }
  __syncthreads();
}

template <class Value>
__device__ int rank_in(const Value* sorted, int padded, int length, Value value) {
  const auto count_while = [&](auto before) {
    int position = 0;
    for (int step = padded / 2; step > 0; step /= 2) {
      if (before(sorted[position + step - 1])) position += step;
    }
    return position + (before(sorted[position]) ? 1 : 0);
  };
  const int begin = count_while([&](Value other) { return other < value; });
  const bool tied = begin + 1 < length && sorted[begin + 1] == value;
  return tied_rank(
      begin, tied ? count_while([&](Value other) { return other <= value; }) : begin + 1, length);
}

template <class Value>
__global__ void __launch_bounds__(block_threads)
    rank_by_block(const __grid_constant__ Intake intake, int padded) {
  using Reduce = cub::BlockReduce<double, block_threads>;
  extern __shared__ double shared[];
  Value* const sorted =
      intake.workspace.memory == nullptr
          ? reinterpret_cast<Value*>(shared)
          : reinterpret_cast<Value*>(intake.workspace.memory) + Index{blockIdx.x} * padded;
  const bool is_short = has_short_ranks(intake.length);
  for (Index slot = intake.slots.begin + blockIdx.x; slot < intake.slots.end; slot += gridDim.x) {
    const auto value_at = [&](int time) {
      Value value = padding<Value>;
      with_series<Value>(intake, slot, [&](auto* series) {
        if (time < intake.length) value = static_cast<Value>(series[time * intake.time_stride]);
      });
      return value;
    };
    bool finite = true;
    for (int time = threadIdx.x; time < padded; time += block_threads) {
      const Value value = sorted[time] = value_at(time);
      finite &= time >= intake.length || isfinite(value);
    }
    const int kept = __syncthreads_and(finite) != 0 ? intake.length : 0;
    block_sort(sorted, padded, kept);

    const int row = intake.ring.row_of(slot);
    double squares = 0;
    for (int time = threadIdx.x; time < intake.ring.used_bytes / (is_short ? 2 : 4);
         time += block_threads) {
      const int rank = time < kept ? rank_in(sorted, padded, kept, value_at(time)) : 0;
      if (is_short) {
        intake.ring.series<std::int16_t>(row)[time] = static_cast<std::int16_t>(rank);
      } else {
        intake.ring.series<std::int32_t>(row)[time] = rank;
      }
      squares += static_cast<double>(rank) * rank;
    }
    __syncthreads();
    squares = Reduce(*reinterpret_cast<Reduce::TempStorage*>(shared)).Sum(squares);
    if (threadIdx.x == 0) intake.ring.norms[row] = squares;
    __syncthreads();
  }
}

template <class Value, int count = 2>
void launch(Stream stream, const Intake& intake) {
  const Index slots = intake.slots.size();
  if constexpr (count * sizeof(Value) <= 256) {
    if (intake.length > count * warp_size) return launch<Value, 2 * count>(stream, intake);
    using Ranker = WarpRanker<Value, count>;
    rank_by_warp<Value, count>
        <<<ceil_div(slots, Ranker::warps), Ranker::threads, 0, stream>>>(intake);
  } else {
    const Index padded = padded_length(intake.length);
    const bool in_shared = intake.workspace.memory == nullptr;
    // If this fails, the runtime finds its error after the launch.
    cudaFuncSetAttribute(rank_by_block<Value>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         shared_bytes);
    rank_by_block<Value>
        <<<in_shared ? slots : lesser(slots, most_blocks_with_scratch), block_threads,
           in_shared ? padded * sizeof(Value) : 1024, stream>>>(intake, padded);
  }
}

}  // namespace

Index rank_scratch_bytes(io::DataType type, Index length, Index voxels) {
  const Index bytes = padded_length(length) * io::visit_type(type, []<class Stored>(Stored) {
                        return Index{sizeof(ValueOf<Stored>)};
                      });
  return bytes <= shared_bytes ? 0 : bytes * lesser(voxels, most_blocks_with_scratch);
}

void rank_on_gpu(Stream stream, const Intake& intake) {
  io::visit_type(intake.type,
                 [&]<class Stored>(Stored) { launch<ValueOf<Stored>>(stream, intake); });
}

}  // namespace plait::local
