#pragma once

#include "plait/local/sweep/sweep.hpp"

namespace plait {

/// A voxel with no neighbour but itself gets 0.
struct CorrelationResult : Maps {
  using Maps::Maps;

  /// The mean of Pearson's r between the centre and each other neighbour.
  std::span<const float> with_centre() const { return map(1); }
  /// The mean over all pairs of different neighbours.
  std::span<const float> pairwise() const { return map(2); }
};

CorrelationResult correlation(Context& ctx, const Source& source, const Scope& scope = {});

}  // namespace plait
