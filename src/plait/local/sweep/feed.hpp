#pragma once

#include <vector>

#include "plait/local/sweep/throttle.hpp"

namespace plait::local {

/// A series as arrays that tasks can read, a range of voxels at a time.
class Feed {
 public:
  /// Ranges that are being read, copied or prepared at one time.
  static constexpr int depth = 3;

  Feed(Context& ctx, const Source& source, Index most_voxels);

  /// Submits the reading of `voxels`, if they are in a file, and returns their bytes.
  Access<const std::byte> fetch(Range voxels, Throttle& throttle, double share);

  /// Fills in where a task's view of those bytes has each series.
  void locate(const View<const std::byte>& bytes, Range voxels, Intake& intake) const;

 private:
  /// Bytes along axis 0, then voxels or time.
  Box box_of(Range voxels) const;
  void read(Range voxels, const View<std::byte>& bytes) const;

  Context& ctx_;
  const Source& source_;
  const Index element_size_;
  const bool time_slowest_;
  Array<const std::byte> whole_;
  std::vector<Array<std::byte>> buffers_;
  std::size_t turn_ = 0;
};

}  // namespace plait::local
