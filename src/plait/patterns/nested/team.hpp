#pragma once

#include <algorithm>
#include <bit>

#include "plait/patterns/operators.hpp"

#ifdef __CUDACC__
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#endif

namespace plait {

/// The threads that work on one item together: a block on the GPU, one thread on the CPU. All must
/// make the same calls with the same arguments, apart from a `value`. Each call sees what any of
/// them wrote before it, and all see its results.
class Team {
 public:
  static constexpr int gpu_size = 256;
  struct alignas(16) Scratch {
    char own[8 * (9 * gpu_size + 2)];  // the most is for sorting nine doubles each
    char users[16 << 10];
  };

  PLAIT_HD explicit Team(Scratch* scratch) : scratch_(scratch) {}

#ifdef __CUDA_ARCH__
  static constexpr PLAIT_HD int size() { return gpu_size; }
  static PLAIT_HD int rank() { return static_cast<int>(threadIdx.x); }
  static PLAIT_HD void sync() { __syncthreads(); }
#else
  static constexpr PLAIT_HD int size() { return 1; }
  static PLAIT_HD int rank() { return 0; }
  static PLAIT_HD void sync() {}
#endif
  static PLAIT_HD bool is_leader() { return rank() == 0; }

  /// Shares the calls of `function(i)`, for i below `count`.
  template <class Function>
  static PLAIT_HD void for_each(Index count, const Function& function) {
    sync();
    // All of a tree's jobs share one kernel's few registers.
    PLAIT_ROLLED
    for (Index i = rank(); i < count; i += size()) function(i);
    sync();
  }

  /// Room for `count` values in the team's 16 KB of fast memory: the same memory at every call.
  template <class T, int count>
  PLAIT_HD T* shared() {
    static_assert(count * sizeof(T) <= sizeof(Scratch::users));
    sync();
    return reinterpret_cast<T*>(scratch_->users);
  }

  /// The leader's value.
  template <class T>
  PLAIT_HD T broadcast(T value) {
#ifdef __CUDA_ARCH__
    T& common = storage<T>();
    if (is_leader()) common = value;
    sync();
    value = common;
#endif
    return value;
  }

  /// Every thread's value, combined.
  template <class T, class Operator>
  PLAIT_HD T combine(T value, [[maybe_unused]] Operator op) {
#ifdef __CUDA_ARCH__
    using Reduce = cub::BlockReduce<T, gpu_size>;
    value = Reduce(storage<typename Reduce::TempStorage>()).Reduce(value, op);
#endif
    return broadcast(value);
  }

  /// The values of lower ranks, combined. `total` gets those of all.
  template <class T, class Operator>
  PLAIT_HD T prefix(T value, T identity, [[maybe_unused]] Operator op, T& total) {
#ifdef __CUDA_ARCH__
    using Scan = cub::BlockScan<T, gpu_size, cub::BLOCK_SCAN_WARP_SCANS>;
    Scan(storage<typename Scan::TempStorage>()).ExclusiveScan(value, value, identity, op, total);
    return value;
#else
    total = value;
    return identity;
#endif
  }

  /// `op` is associative and commutative.
  template <class T, class Operator>
  PLAIT_HD T reduce(const T* values, Index count, T identity, Operator op) {
    sync();
    for (Index i = rank(); i < count; i += size()) identity = op(identity, values[i]);
    return combine(identity, op);
  }

  /// Replaces each value with those before it, combined. Returns the total.
  template <class T, class Operator>
  PLAIT_HD T scan(T* values, Index count, T identity, Operator op) {
    T carried = identity, total = identity;
    sync();
    for (Index first = 0; first < count; first += size(), carried = op(carried, total)) {
      const Index i = first + rank();
      const T before = prefix(i < count ? values[i] : identity, identity, op, total);
      if (i < count) values[i] = op(carried, before);
    }
    sync();
    return carried;
  }

  /// Fastest for up to 4,096 values of 4 bytes, or 2,048 of 8.
  template <class T, class Compare = Less>
  PLAIT_HD void sort(T* values, Index count, Compare less = {}) {
    sort_into(values, values, count, less);
  }

  /// The same from one place to another. The two are the same, or do not overlap.
  template <class T, class Compare = Less>
  PLAIT_HD void sort_into(const T* from, T* values, Index count, Compare less = {}) {
#ifdef __CUDA_ARCH__
    constexpr int items = sorted_by_each<T>;
    constexpr Index tile = Index{items} * gpu_size;
    // With an odd number of small values each, threads meet no bank conflicts.
    constexpr int odd = sizeof(T) <= 8 ? 1 : 0, fewer = (items + 1) / 2 + odd;
    for (Index first = 0; first < count; first += tile) {
      const int length = static_cast<int>(lesser(count - first, tile));
      length <= fewer* gpu_size
          ? sort_tile<fewer>(scratch_, from + first, values + first, length, less)
          : sort_tile<items + odd>(scratch_, from + first, values + first, length, less);
    }
    // Bitonic merges, in which what lies past the end counts as greatest.
    for (Index span = 2; span / 2 < count && count > tile; span *= 2) {
      for (Index gap = tile % span == 0 ? 0 : span / 2; gap > 0; gap /= 2) {
        for_each(round_up(count, span) / 2, [&](Index pair) {
          const Index low = 2 * pair - (pair & (gap - 1));
          const Index high = gap == span / 2 ? low ^ (span - 1) : low + gap;
          if (high >= count || !less(values[high], values[low])) return;
          const T greater_value = values[low];
          values[low] = values[high];
          values[high] = greater_value;
        });
      }
    }
    sync();
#else
    if (from != values) std::copy_n(from, count, values);
    std::sort(values, values + count, less);
#endif
  }

  /// c = a b, for dense column-major matrices of rows x inner and inner x columns.
  template <class T>
  static PLAIT_HD void multiply(const T* a, const T* b, T* c, Index rows, Index inner,
                                Index columns) {
    constexpr int wide = 4;  // columns that share each load of `a`
    for_each(rows * ceil_div(columns, wide), [&](Index i) {
      const Index row = i % rows, first = i / rows * wide;
      T sums[wide] = {};
      for (Index k = 0; k < inner; ++k) {
        const T factor = a[row + k * rows];
        for (int j = 0; j < wide; ++j)
          sums[j] += factor * b[k + lesser(first + j, columns - 1) * inner];
      }
      for (int j = 0; j < wide; ++j) {
        if (first + j < columns) c[row + (first + j) * rows] = sums[j];
      }
    });
  }

 private:
  /// A power of two, as the merges need.
  template <class T>
  static constexpr int sorted_by_each = std::bit_floor(std::clamp<unsigned>(64 / sizeof(T), 1, 16));

  /// Once every thread is done with what was there before.
  template <class T>
  PLAIT_HD T& storage() {
    static_assert(sizeof(T) <= sizeof(Scratch::own),
                  "this type is too large for a team's operations");
    sync();
    return *reinterpret_cast<T*>(scratch_->own);
  }

#ifdef __CUDACC__
  template <int items, class T, class Compare>
  static __device__ void sort_tile(Scratch* scratch, const T* from, T* values, int count,
                                   Compare less) {
    using Sort = cub::BlockMergeSort<T, gpu_size, items>;
    Team team(scratch);
    T* const staged = team.storage<T[items * gpu_size]>();
#pragma unroll
    for (int i = 0; i < items; ++i) {
      const int at = i * gpu_size + rank();
      staged[at] = from[at < count ? at : 0];
    }
    sync();
    const auto later = [&](const T& a, const T& b) { return less(a, b) ? b : a; };
    T own[items], last = staged[0];
#pragma unroll
    for (int i = 0; i < items; ++i) {
      own[i] = staged[rank() * items + i];
      last = later(last, own[i]);
    }
    // The rest is filled with a value that none follows, which a stable sort leaves at the end.
    last = team.combine(last, later);
#pragma unroll
    for (int i = 0; i < items; ++i) {
      if (rank() * items + i >= count) own[i] = last;
    }
    Sort(team.storage<typename Sort::TempStorage>()).StableSort(own, less);
    sync();
#pragma unroll
    for (int i = 0; i < items; ++i) staged[rank() * items + i] = own[i];
    for_each(count, [&](Index i) { values[i] = staged[i]; });
  }
#endif

  Scratch* scratch_;
};

}  // namespace plait
