#pragma once

#include <array>
#include <vector>

#include "plait/runtime/portable.hpp"

namespace plait {

/// The neighbours along x in one row: offsets -half to +half, in the row at (dy, dz).
struct Run {
  int dy = 0;
  int dz = 0;
  int half = 0;
};

/// How far from its centre a shape goes along each axis.
std::array<Index, 3> reach_of(const std::vector<Run>& runs);

/// The voxels around a centre, the centre included. Bad sizes throw std::invalid_argument.
class Neighbourhood {
 public:
  static constexpr Index most_voxels = 32768;

  /// The voxels that share a face with the centre (7), also an edge (19), also a corner (27).
  static Neighbourhood touching(int count);
  /// The voxels at most `radius` away, in the unit of `voxel_size`.
  static Neighbourhood sphere(double radius, const std::array<double, 3>& voxel_size = {1, 1, 1});
  /// Side lengths are odd.
  static Neighbourhood box(Index x, Index y, Index z);

  /// For a radius whose voxel size is not yet known.
  static void check_radius(double radius);

  Index size() const { return static_cast<Index>(offsets_.size()); }
  const std::vector<std::array<int, 3>>& offsets() const { return offsets_; }

  /// The shape as runs, without what cannot lie inside `grid`. With `reversed`, z takes x's place.
  std::vector<Run> runs(const std::array<Index, 3>& grid, bool reversed) const;

 private:
  template <class Inside>
  Neighbourhood(const std::array<Index, 3>& reach, const Inside& inside);

  std::vector<std::array<int, 3>> offsets_;
};

}  // namespace plait
