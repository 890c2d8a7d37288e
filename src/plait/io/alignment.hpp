#pragma once

#include <array>
#include <cstdint>

#include "plait/io/space.hpp"

namespace plait::io {

/// Two images share a grid if their corner voxels lie no further apart than this.
inline constexpr double tolerance_voxels = 0.01;

/// An image's axis i runs along the series' axis `axis[i]`, backwards if bit i of `flips` is set.
struct Orientation {
  std::array<int, 3> axis{0, 1, 2};
  int flips = 0;

  bool flipped(int i) const { return (flips >> i & 1) != 0; }
};

/// How far the worst of an image's corner voxels lies from the series' voxel that it would become.
/// `grid` is the image's shape.
double corner_error(const Space& image, const Space& series,
                    const std::array<std::int64_t, 3>& grid, const Orientation& orientation);

}  // namespace plait::io
