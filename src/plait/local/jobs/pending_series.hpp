#pragma once

#include <filesystem>
#include <optional>

#include "plait/io/image_writer.hpp"
#include "plait/local/jobs/series_store.hpp"
#include "plait/local/progress.hpp"
#include "plait/local/series.hpp"
#include "plait/runtime/context.hpp"

namespace plait::local {

/// A series of results on its way to a file. It arrives in slabs; unless the file takes those as
/// they come, it waits in a store, to be written frame by frame.
class PendingSeries {
 public:
  /// The results are 0 outside `mask`, if there is one.
  PendingSeries(io::ImageWriter writer, const Series& input, Index frames,
                std::span<const std::uint8_t> mask, const SeriesStore::Room& room);

  Index bytes_held() const { return store_ ? store_->bytes_held() : 0; }
  /// Valid while this lives, unmoved.
  Sink sink();
  /// Writes what is waiting, and returns the writer, for `commit`.
  io::ImageWriter finish(Context& ctx, const Progress& progress);

 private:
  io::ImageWriter writer_;
  Series input_;
  Index frames_;
  std::optional<SeriesStore> store_;  // empty if the file takes them as they come
};

}  // namespace plait::local
