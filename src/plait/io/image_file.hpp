#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "plait/io/error.hpp"
#include "plait/io/header.hpp"

namespace plait::io {

class ByteReader;

/// Whether the caller can use complex voxels.
enum class Complex { refused, accepted };

/// A NIfTI or .npy file open for reading. Voxels arrive in native byte order, whole elements at a
/// time. A fault in the file throws FileError; a request that no file could meet, std::logic_error.
class ImageFile {
 public:
  /// Reads and checks the header alone.
  explicit ImageFile(std::filesystem::path path, Complex complex = Complex::refused);
  ImageFile(ImageFile&&) noexcept;
  ImageFile& operator=(ImageFile&&) noexcept;
  ~ImageFile();

  const Header& header() const { return header_; }
  const std::filesystem::path& path() const { return path_; }
  /// The file, or both halves of a pair.
  std::vector<std::filesystem::path> files() const { return files_; }

  /// Unscaled voxels, `byte_offset` past the first. Uncompressed files only. Thread-safe.
  void read_at(std::int64_t byte_offset, std::span<std::byte> out) const;
  /// Throws if the voxels' file has been written to since it was opened. `finish` does so too.
  void check_unchanged() const;

  /// The next voxels in the file's order, unscaled.
  void read_next(std::span<std::byte> out);
  /// The next voxels in the file's order, scaled.
  void read_next_scaled(std::span<double> out);
  /// Reads to the end. Until this returns, voxels from a gzip file are unchecked.
  void finish();

  /// The whole image, scaled and checked, first axis fastest. Complex parts stay side by side.
  std::vector<double> read_scaled();

 private:
  void check_request(std::int64_t byte_offset, std::int64_t bytes) const;
  void to_native_order(std::span<std::byte> voxels) const;
  [[noreturn]] void refuse_as_short() const;

  std::filesystem::path path_;
  std::vector<std::filesystem::path> files_;
  Header header_;
  std::unique_ptr<ByteReader> voxels_;
  std::int64_t time_written_ = 0;
  std::int64_t data_bytes_ = 0;
  std::int64_t next_ = 0;  // bytes of voxels that read_next has delivered
};

}  // namespace plait::io
