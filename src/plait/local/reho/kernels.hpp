// Kendall's W from ranks. With R(t) the sum of the n neighbours' centred ranks at time t,
// W = sum of R(t)^2 / (n * sum of all their squared ranks), which includes the tie correction.
//
// Along a line, R changes by one voxel entering and one leaving each run of the shape.
#pragma once

#include "plait/kernel/level.hpp"
#include "plait/local/slab/slab.hpp"

namespace plait::local {

inline constexpr int w_map = 1;

/// The rows that a run gains and loses when its centre moves to x, or TileGrid::absent.
struct Exchange {
  int entering, leaving;
};

/// Sums start empty, `2 * widest_half` steps before the first centre.
PLAIT_HD inline Exchange exchange_at(const Slab& slab, const Run& run, int first_centre, int x,
                                     int y, int z) {
  const auto row = [&](int column) {
    return column < first_centre - run.half ? TileGrid::absent
                                            : slab.row_at(column, y + run.dy, z + run.dz);
  };
  return {row(x + run.half), row(x - run.half - 1)};
}

/// Writes one centre's values, given its sum of R(t)^2.
PLAIT_HD inline void write_concordance(const Slab& slab, int min_neighbours, int x, int y, int z,
                                       double squares) {
  const auto norm_at = [&](int row) { return row == TileGrid::absent ? 0 : slab.ring.norms[row]; };
  int count = 0;
  double norms = 0;
  if (norm_at(slab.row_at(x, y, z)) > 0) {
    for (int i = 0; i < slab.run_count; ++i) {
      const Run run = slab.runs[i];
      for (int column = x - run.half; column <= x + run.half; ++column) {
        const double norm = norm_at(slab.row_at(column, y + run.dy, z + run.dz));
        norms += norm;
        count += norm > 0 ? 1 : 0;
      }
    }
  }
  const bool enough = count > 0 && count >= min_neighbours;
  slab.output(w_map, x, y, z) = enough ? static_cast<float>(squares / (count * norms)) : 0;
  slab.output(count_map, x, y, z) = static_cast<float>(count);
}

/// Analyses the slab's centres within `patch`.
template <SimdLevel level>
void concordance_of_patch(const Slab& slab, int min_neighbours, const Box& patch);

void concordance_on_gpu(Stream stream, const Slab& slab, int min_neighbours);

}  // namespace plait::local
