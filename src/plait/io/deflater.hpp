#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "plait/io/atomic_file.hpp"
#include "plait/io/for_each.hpp"

namespace plait::io {

/// Writes one gzip member. Its blocks share no history and end on byte boundaries, so they can be
/// compressed side by side and then joined.
class Deflater {
 public:
  /// `file` must outlive the deflater.
  explicit Deflater(AtomicFile& file);

  void append(std::span<const std::byte> bytes, const ForEach& for_each);
  void finish();

 private:
  using Block = std::vector<std::byte>;

  void append_batch(std::span<const std::byte> bytes, const ForEach& for_each);
  void write_ready();

  AtomicFile* file_;
  std::vector<Block> ready_;  // the last batch, written while the next is compressed
  std::vector<Block> spare_;
  std::uint32_t crc_ = 0;
  std::uint32_t length_ = 0;  // modulo 2^32, as the trailer stores it
};

}  // namespace plait::io
