#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "plait/io/atomic_file.hpp"
#include "plait/io/error.hpp"
#include "plait/io/for_each.hpp"
#include "plait/io/space.hpp"

namespace plait::io {

/// Writes unscaled float32 in the format that the name asks for. Nothing appears before `commit`.
class ImageWriter {
 public:
  /// A NIfTI file with no `space` gets voxels of size 1 and neither qform nor sform. With 2
  /// `parts` the voxels are complex64, and `append` takes real and imaginary values in turn.
  ImageWriter(const std::filesystem::path& path, std::vector<std::int64_t> shape,
              const std::optional<Space>& space, bool force, int parts = 1);
  ImageWriter(ImageWriter&&) noexcept;
  ImageWriter& operator=(ImageWriter&&) noexcept;
  ~ImageWriter();

  /// The next values, first axis fastest. Each call is compressed by itself in blocks of 256 KiB,
  /// so a call needs several megabytes to keep many threads busy.
  void append(std::span<const float> values, const ForEach& for_each = serial);
  /// Whether `write_at` may be used, in place of `append`: the file is not compressed.
  bool takes_any_order() const;
  /// Values from number `first` on, each once. Thread-safe.
  void write_at(std::int64_t first, std::span<const float> values);
  /// These do as AtomicFile's, and throw std::logic_error unless every value has been written.
  void flush(Flush when);
  void finish();
  void commit();

 private:
  class Part;
  std::unique_ptr<Part> voxels_;
  std::unique_ptr<Part> pair_header_;  // null unless the name is .hdr or .img
  std::int64_t values_left_ = 0;
  std::int64_t first_byte_ = 0;  // of the voxels
};

}  // namespace plait::io
