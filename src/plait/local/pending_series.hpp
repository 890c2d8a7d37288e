#pragma once

#include <filesystem>
#include <optional>

#include "plait/io/image_writer.hpp"
#include "plait/io/scratch_file.hpp"
#include "plait/local/progress.hpp"
#include "plait/local/series.hpp"
#include "plait/runtime/host_buffer.hpp"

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

/// A series of results, which arrives in slabs but must be written frame by frame. It waits in
/// memory or, given a folder, in a file there.
class PendingSeries {
 public:
  PendingSeries(const Series& input, Index frames, const std::filesystem::path& folder = {});

  static Index bytes_for(const Series& input, Index frames) {
    return input.voxels() * frames * input.parts * Index{sizeof(float)};
  }

  Index frames() const { return frames_; }
  /// Valid while this lives, unmoved.
  Sink sink();
  void write(Context& ctx, io::ImageWriter& writer, const Progress& progress) const;

 private:
  Series input_;
  Index frames_;
  HostBuffer memory_;
  std::optional<io::ScratchFile> file_;
};

/// Lends the calling task's threads to io.
void on_task_threads(Index count, const std::function<void(Index)>& function);

}  // namespace plait::local
