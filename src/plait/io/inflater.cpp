#include "plait/io/inflater.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace plait::io {
namespace {

constexpr std::uint8_t first_magic_byte = 0x1f;
constexpr std::int64_t most_per_call = 1 << 30;  // ISA-L counts in 32 bits

}  // namespace

Inflater::Inflater(const File& file, std::int64_t input_bytes)
    : file_(&file),
      input_bytes_(input_bytes),
      input_(std::make_unique_for_overwrite<std::byte[]>(input_bytes)) {
  isal_inflate_init(&state_);
  state_.block_state = ISAL_BLOCK_FINISH;  // between members
}

std::int64_t Inflater::read(std::span<std::byte> out) {
  std::int64_t done = 0;
  while (done < std::ssize(out)) {
    if (state_.block_state == ISAL_BLOCK_FINISH && !start_member()) break;
    // With no input left, ISA-L may still hold output.
    const bool starved = !has_input();
    const std::int64_t room = std::min(std::ssize(out) - done, most_per_call);
    state_.next_out = reinterpret_cast<std::uint8_t*>(&out[done]);
    state_.avail_out = room;
    check(isal_inflate(&state_));
    const std::int64_t inflated = room - state_.avail_out;
    if (starved && inflated == 0 && state_.block_state != ISAL_BLOCK_FINISH) refuse_as_short();
    done += inflated;
  }
  return done;
}

bool Inflater::has_input() {
  if (state_.avail_in == 0) {
    state_.next_in = reinterpret_cast<std::uint8_t*>(input_.get());
    state_.avail_in = file_->read_at(file_offset_, std::span(input_.get(), input_bytes_));
    file_offset_ += state_.avail_in;
  }
  return state_.avail_in > 0;
}

bool Inflater::start_member() {
  if (!has_input() || *state_.next_in != first_magic_byte) {
    skip_padding();
    return false;
  }
  isal_inflate_reset(&state_);
  // Parsed apart from the data, so that `header` lasts when it spans two reads of the file.
  isal_gzip_header header{};
  isal_gzip_header_init(&header);
  int status = ISAL_END_INPUT;
  while (status == ISAL_END_INPUT) {
    if (!has_input()) refuse_as_short();
    status = isal_read_gzip_header(&state_, &header);
  }
  check(status);
  state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
  return true;
}

void Inflater::skip_padding() {
  for (; has_input(); ++state_.next_in, --state_.avail_in) {
    if (*state_.next_in != 0) {
      throw FileError(file_->path(),
                      fmt::format("has stray bytes after its gzip data, from byte {}",
                                  file_offset_ - state_.avail_in),
                      fetch_again);
    }
  }
}

void Inflater::check(int status) const {
  if (status == ISAL_DECOMP_OK) return;
  const char* fault = status == ISAL_INCORRECT_CHECKSUM ? "fails its CRC check" : "is damaged";
  throw FileError(
      file_->path(),
      fmt::format("the gzip data before byte {} {}", file_offset_ - state_.avail_in, fault),
      fetch_again);
}

void Inflater::refuse_as_short() const {
  throw FileError(file_->path(),
                  fmt::format("is cut short: its gzip data breaks off at byte {}", file_offset_),
                  fetch_again);
}

}  // namespace plait::io
