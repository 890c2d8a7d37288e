#include "plait/io/byte_reader.hpp"

#include <algorithm>
#include <limits>
#include <vector>

namespace plait::io {

ByteReader::ByteReader(const std::filesystem::path& path, std::int64_t plain_size)
    : file_(File::open_input(path)) {
  if (first_bytes(2) == "\x1f\x8b" && file_.size() != plain_size) {
    inflater_ = std::make_unique<Inflater>(file_);
  }
}

std::int64_t ByteReader::read(std::int64_t offset, std::span<std::byte> out) {
  if (!inflater_) return file_.read_at(offset, out);
  if (offset < inflated_) {
    inflater_ = std::make_unique<Inflater>(file_);
    inflated_ = 0;
  }
  inflate_up_to(offset);
  const std::int64_t count = inflater_->read(out);
  inflated_ += count;
  return count;
}

std::string ByteReader::first_bytes(std::int64_t most) {
  std::string bytes(most, '\0');
  bytes.resize(read(0, std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

std::int64_t ByteReader::read_to_end() {
  if (!inflater_) return file_.size();
  inflate_up_to(std::numeric_limits<std::int64_t>::max());
  return inflated_;
}

void ByteReader::inflate_up_to(std::int64_t offset) {
  constexpr std::int64_t piece_bytes = 1 << 18;
  std::vector<std::byte> discarded;
  while (inflated_ < offset) {
    discarded.resize(std::min(offset - inflated_, piece_bytes));
    const std::int64_t count = inflater_->read(discarded);
    if (count == 0) return;
    inflated_ += count;
  }
}

}  // namespace plait::io
