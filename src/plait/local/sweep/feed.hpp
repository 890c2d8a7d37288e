#pragma once

#include <vector>

#include "plait/local/sweep/series_boxes.hpp"
#include "plait/local/sweep/sweep.hpp"

namespace plait::local {

/// A series as arrays that tasks can read, a range of voxels at a time.
class Feed {
 public:
  /// Ranges that are being read, copied or prepared at one time.
  static constexpr int depth = 3;

  Feed(Context& ctx, const Source& source, Index most_voxels);

  /// Submits the reading of an item's voxels, if they are in a file.
  Task fetch(const Item& item, Range voxels);
  Access<const std::byte> bytes_of(const Item& item, Range voxels) const;

  /// Fills in where a task's view of those bytes has each series.
  void locate(const View<const std::byte>& bytes, Range voxels, Intake& intake) const;

 private:
  void read(Range voxels, const View<std::byte>& bytes) const;

  Context& ctx_;
  const Source& source_;
  const SeriesBoxes boxes_;  // of bytes
  Array<const std::byte> whole_;
  std::vector<Array<std::byte>> buffers_;
};

}  // namespace plait::local
