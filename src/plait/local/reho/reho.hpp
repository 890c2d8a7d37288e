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

struct VoxelCounts {
  Index used = 0;
  Index dropped = 0;   // in the mask, but constant or not finite
  Index left_out = 0;  // for too few neighbours
};

/// Maps in the series' order, 0 outside the mask and where a voxel is dropped.
class RehoResult {
 public:
  RehoResult(std::shared_ptr<const float[]> maps, Index voxels, const RehoOptions& options);

  /// Kendall's W.
  std::span<const float> w() const { return {maps_.get(), size_}; }
  /// The number of voxels in each neighbourhood.
  std::span<const float> count() const { return {maps_.get() + size_, size_}; }
  const VoxelCounts& voxels() const { return voxels_; }

 private:
  std::shared_ptr<const float[]> maps_;
  std::size_t size_;
  VoxelCounts voxels_;
};

/// Regional homogeneity: for each voxel, Kendall's W of its neighbours' series, corrected for ties.
RehoResult reho(Context& ctx, const Series& series, const RehoOptions& options = {});

namespace local {

RehoResult reho(Context& ctx, const Source& source, const RehoOptions& options);

/// About how long one CPU thread takes for each value of the series.
double reho_seconds_per_value(const Neighbourhood& neighbourhood, Index length);

}  // namespace local
}  // namespace plait
