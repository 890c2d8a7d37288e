#pragma once

#include <cstdint>
#include <span>

#include "plait/local/neighbourhood.hpp"
#include "plait/local/progress.hpp"

namespace plait {

/// Where an analysis looks, and how it runs.
struct Scope {
  Neighbourhood neighbourhood = Neighbourhood::touching(27);
  /// On the host, a byte for each voxel in the series' order, 0 for outside. Empty for no mask.
  std::span<const std::uint8_t> mask;
  /// Likewise. Only voxels in both get results, but all in the mask are neighbours.
  std::span<const std::uint8_t> centres;
  /// Bytes of host memory to work in, beyond the series and results. By default, what is available.
  Index memory = 0;
  Progress progress;
};

}  // namespace plait
