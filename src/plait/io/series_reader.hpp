#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "plait/io/image_file.hpp"

namespace plait::io {

/// One image, or several joined in time, read as an `ImageFile` is. One image passes straight
/// through. Several become a 4D image of scaled floats, first axis fastest, whose header says
/// `compressed`, since it can only be read in order. One image is open at a time.
class SeriesReader {
 public:
  /// Reads and checks every header. A single path that ends in .txt is a list of images, one a
  /// line, relative to the list's folder.
  explicit SeriesReader(std::vector<std::filesystem::path> paths,
                        Complex complex = Complex::refused);

  const Header& header() const { return header_; }
  /// The list if it names several images, else the first image.
  const std::filesystem::path& path() const { return path_; }
  /// Every file that is read, a list included.
  std::vector<std::filesystem::path> files() const { return files_; }
  /// A count for each image.
  std::vector<std::int64_t> frames_per_file() const { return frames_; }

  /// Only if the header does not say `compressed`. Thread-safe.
  void read_at(std::int64_t byte_offset, std::span<std::byte> out) const;
  /// After the last of those.
  void check_unchanged() const;
  void read_next(std::span<std::byte> out);
  /// Reads to the end. Until this returns, voxels from a gzip file are unchecked.
  void finish();

 private:
  bool joined() const { return images_.size() > 1; }
  void join_headers();
  void open_next();
  std::span<const double> next_values(std::int64_t most);

  Complex complex_;
  std::filesystem::path path_;
  std::vector<std::filesystem::path> images_, files_;
  std::vector<std::int64_t> frames_;
  Header header_;

  std::optional<ImageFile> open_;
  std::size_t opened_ = 0;      // images so far
  std::int64_t unread_ = 0;     // values still in the open image
  std::vector<double> values_;  // scaled, and delivered up to `delivered_`
  std::int64_t delivered_ = 0;
};

}  // namespace plait::io
