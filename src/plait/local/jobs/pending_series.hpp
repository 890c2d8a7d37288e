#pragma once

#include <filesystem>
#include <optional>

#include "plait/io/image_writer.hpp"
#include "plait/local/jobs/series_store.hpp"
#include "plait/local/progress.hpp"
#include "plait/local/series.hpp"
#include "plait/runtime/context.hpp"

namespace plait::local {

/// Swaps the first and last axes of a grid, whose first is its fastest and whose elements have
/// `parts` values.
template <class T>
std::vector<T> reverse_axes(std::span<const T> values, const std::array<Index, 3>& grid,
                            int parts = 1) {
  std::vector<T> result;
  result.reserve(values.size());
  for (Index i = 0; i < grid[0]; ++i) {
    for (Index j = 0; j < grid[1]; ++j) {
      for (Index k = 0; k < grid[2]; ++k) {
        const T* element = &values[(i + grid[0] * (j + grid[1] * k)) * parts];
        result.insert(result.end(), element, element + parts);
      }
    }
  }
  return result;
}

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

/// Lends the calling task's threads to io.
void on_task_threads(Index count, const std::function<void(Index)>& function);

}  // namespace plait::local
