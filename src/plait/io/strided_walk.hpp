#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "plait/io/header.hpp"

namespace plait::io {

/// Tells where each of a file's voxels, taken in the file's order, belongs in another layout.
class StridedWalk {
 public:
  struct Axis {
    std::int64_t length;
    std::int64_t stride;  ///< in the other layout; negative for a flipped axis
    std::int64_t index = 0;
  };

  /// `axes` are in the order of `header.shape`.
  StridedWalk(const Header& header, std::vector<Axis> axes) : axes_(std::move(axes)) {
    if (header.last_axis_fastest) std::ranges::reverse(axes_);
    for (const Axis& axis : axes_) {
      if (axis.stride < 0) offset_ -= axis.stride * (axis.length - 1);
    }
  }

  std::int64_t next() {
    const std::int64_t current = offset_;
    for (Axis& axis : axes_) {
      offset_ += axis.stride;
      if (++axis.index < axis.length) break;
      offset_ -= axis.stride * axis.length;
      axis.index = 0;
    }
    return current;
  }

 private:
  std::vector<Axis> axes_;  // fastest first
  std::int64_t offset_ = 0;
};

}  // namespace plait::io
