// Mean correlations from the sum S of a neighbourhood's n rows, which have unit length. The
// centre's row times S is 1 plus its r with each other, and S times S is n plus twice each pair's.
#pragma once

#include "plait/local/patch/strip_sums.hpp"

namespace plait::local {

inline constexpr int with_centre_map = 1, pairwise_map = 2;

/// A usable centre's usable neighbours in every `step`th run.
PLAIT_INLINE int count_neighbours(const Slab& slab, int x, int y, int z, int first_run = 0,
                                  int step = 1) {
  int n = 0;
  const bool usable = usable_row(slab, x, y, z) != TileGrid::absent;
  for (int i = first_run; usable && i < slab.run_count; i += step) {
    const Run run = slab.runs[i];
    for (int column = x - run.half; column <= x + run.half; ++column) {
      n += usable_row(slab, column, y + run.dy, z + run.dz) != TileGrid::absent ? 1 : 0;
    }
  }
  return n;
}

PLAIT_INLINE void write_correlation(const Slab& slab, int x, int y, int z, int n, double with_own,
                                    double with_itself) {
  const auto mean = [](double sum, int count) {
    return count > 0 ? greatest(least(sum / count, 1.0), -1.0) : 0;
  };
  slab.output(count_map, x, y, z) = n;
  slab.output(with_centre_map, x, y, z) = mean(with_own - 1, n - 1);
  slab.output(pairwise_map, x, y, z) = mean(with_itself - n, n * (n - 1));
}

template <SimdLevel level>
void correlate_strips(const Slab& slab, const PatchPlan& plan, Range numbers, Addend* addends);

void correlate_on_gpu(Stream stream, const Slab& slab, const PatchPlan& plan);

}  // namespace plait::local
