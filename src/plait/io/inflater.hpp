#pragma once

#include <isa-l/igzip_lib.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "plait/io/file.hpp"

namespace plait::io {

/// Inflates every member of a gzip file in turn, checking each one's CRC and length.
class Inflater {
 public:
  /// ISA-L copies its 32 KiB window on every call, which a megabyte of input makes negligible.
  static constexpr std::int64_t default_input_bytes = 1 << 20;

  /// `file` must outlive the inflater.
  explicit Inflater(const File& file, std::int64_t input_bytes = default_input_bytes);

  /// Returns the count of bytes inflated, which is short only once the whole file is checked.
  std::int64_t read(std::span<std::byte> out);

 private:
  bool has_input();
  bool start_member();
  void skip_padding();
  void check(int status) const;
  [[noreturn]] void refuse_as_short() const;

  const File* file_;
  std::int64_t file_offset_ = 0;
  std::int64_t input_bytes_;
  std::unique_ptr<std::byte[]> input_;
  inflate_state state_{};
};

}  // namespace plait::io
