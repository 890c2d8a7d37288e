#pragma once

#include <memory>
#include <span>

#include "plait/runtime/portable.hpp"

namespace plait {

struct Scope;

struct VoxelCounts {
  Index used = 0;
  Index dropped = 0;   // in the mask, but constant or not finite
  Index left_out = 0;  // for too few neighbours
};

/// An analysis's maps, in the series' order. They are 0 outside the mask and where a voxel is
/// dropped.
class Maps {
 public:
  /// The first map is the count.
  Maps(std::shared_ptr<const float[]> values, Index voxels, const Scope& scope,
       int min_neighbours = 1);

  /// The number of voxels in each neighbourhood.
  std::span<const float> count() const { return map(0); }
  const VoxelCounts& voxels() const { return voxels_; }
  /// Voxels with a lower count have no result.
  int least_count() const { return least_count_; }

 protected:
  std::span<const float> map(int number) const { return {values_.get() + number * size_, size_}; }

 private:
  std::shared_ptr<const float[]> values_;
  std::size_t size_;
  int least_count_;
  VoxelCounts voxels_;
};

}  // namespace plait
