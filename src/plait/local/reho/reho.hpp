#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "plait/local/neighbourhood.hpp"
#include "plait/local/series.hpp"
#include "plait/local/sweep/sweep.hpp"
#include "plait/runtime/context.hpp"

namespace plait {

struct RehoOptions {
  Neighbourhood neighbourhood = Neighbourhood::touching(27);
  /// On the host, a byte for each voxel in the series' order, 0 for outside. Empty for no mask.
  std::span<const std::uint8_t> mask;
  /// A voxel with fewer neighbours, itself included, gets W = 0. It is still others' neighbour.
  int min_neighbours = 1;
  /// Bytes of host memory to work in. By default, what is available.
  Index memory = 0;
  Progress progress;
};

struct RehoResult : Maps {
  using Maps::Maps;

  /// Kendall's W.
  std::span<const float> w() const { return map(1); }
};

/// Regional homogeneity: for each voxel, Kendall's W of its neighbours' series, corrected for ties.
RehoResult reho(Context& ctx, const Source& source, const RehoOptions& options = {});

namespace local {

/// About how long one CPU thread takes for each value of the series.
double reho_seconds_per_value(const Neighbourhood& neighbourhood, Index length);

}  // namespace local
}  // namespace plait
