#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "plait/io/file.hpp"
#include "plait/io/inflater.hpp"

namespace plait::io {

/// A file's bytes, inflated if it is gzip. Reading in order is fast either way.
class ByteReader {
 public:
  /// The first bytes say whether the file is gzip. Bare voxels can begin with any bytes, so a file
  /// of exactly `plain_size` is taken as plain.
  explicit ByteReader(const std::filesystem::path& path, std::int64_t plain_size = -1);
  ByteReader(const ByteReader&) = delete;  // the inflater points to the file
  ByteReader& operator=(const ByteReader&) = delete;

  const File& file() const { return file_; }
  bool compressed() const { return inflater_ != nullptr; }

  /// Returns the count of bytes read, which is short only at the end.
  std::int64_t read(std::int64_t offset, std::span<std::byte> out);
  /// The first `most` bytes, or all if there are fewer.
  std::string first_bytes(std::int64_t most);
  /// Checks all that is left of a gzip file. Returns the length of the contents.
  std::int64_t read_to_end();

 private:
  void inflate_up_to(std::int64_t offset);

  File file_;
  std::unique_ptr<Inflater> inflater_;  // null for a plain file
  std::int64_t inflated_ = 0;
};

}  // namespace plait::io
