#pragma once

#include "plait/local/series.hpp"
#include "plait/runtime/box.hpp"

namespace plait::local {

/// A series as an array with two axes, each element of the series being `width` of the array's.
struct SeriesBoxes {
  Box of(Range voxels) const {
    Box box;
    box[0] =
        time_slowest() ? Range{voxels.begin * width, voxels.end * width} : Range{0, length * width};
    box[1] = time_slowest() ? Range{0, length} : voxels;
    return box;
  }
  Extents extents(Index voxels) const {
    const Box box = of({0, voxels});
    return {box[0].end, box[1].end};
  }
  bool time_slowest() const { return order == Order::time_slowest; }

  Order order;
  Index length;
  Index width;
};

}  // namespace plait::local
