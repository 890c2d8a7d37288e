#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "plait/io/scratch_file.hpp"
#include "plait/local/sweep/series_boxes.hpp"
#include "plait/runtime/host_buffer.hpp"

namespace plait::local {

/// A series that waits between two passes: in memory or, past a budget, in a scratch file. Offsets
/// are those of the whole series, though it may keep only some voxels; the others then read as 0.
class SeriesStore {
 public:
  struct Room {
    Index memory;  // bytes at most
    std::filesystem::path scratch_folder;
    GrowingBuffer* reused = nullptr;  // in place of memory of its own
  };

  /// `bytes` has an element's size as its width. If `needed` is empty, all voxels are.
  SeriesStore(const SeriesBoxes& bytes, Index voxels, std::span<const std::uint8_t> needed,
              const Room& room);

  Index bytes_held() const { return file_ ? 0 : kept_bytes_ * rows_; }
  /// The whole series, if that is what is in memory; else null.
  std::byte* whole() const { return kept_bytes_ == row_bytes_ ? memory_ : nullptr; }

  /// Both are thread-safe.
  void write(Index offset, std::span<const std::byte> bytes);
  void read(Index offset, std::span<std::byte> out) const;

 private:
  /// Bytes of a row that are kept.
  struct Stretch {
    Range bytes;
    Index kept_before;
  };

  std::vector<Stretch>::const_iterator first_ending_after(Index place) const;
  Index kept_before(Index offset) const;
  /// Calls `copy(offset within the range, offset among its kept bytes, count)`.
  template <class Copy>
  void each_stretch(Range range, const Copy& copy) const;

  Index rows_, row_bytes_, kept_bytes_ = 0;
  std::vector<Stretch> stretches_;
  GrowingBuffer own_;
  std::byte* memory_ = nullptr;
  std::optional<io::ScratchFile> file_;
};

}  // namespace plait::local
