#include "plait/io/header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

#include "plait/io/error.hpp"

namespace plait::io {

const char* name_of(Format format) {
  if (format == Format::npy) return "NumPy";
  return format == Format::nifti1 ? "NIfTI-1" : "NIfTI-2";
}

std::string shape_text(std::span<const std::int64_t> shape) {
  return fmt::format("{}", fmt::join(shape, "x"));
}

std::int64_t data_bytes(const Header& header) {
  std::int64_t bytes = size_of(header.type) * header.parts;
  for (const std::int64_t length : header.shape) {
    if (__builtin_mul_overflow(bytes, length, &bytes)) {
      throw std::overflow_error(
          fmt::format("an image of {} voxels is over 2^63 bytes", shape_text(header.shape)));
    }
  }
  return bytes;
}

std::array<std::int64_t, 3> grid_shape(const Header& header) {
  std::array<std::int64_t, 3> grid{1, 1, 1};
  std::copy_n(header.shape.begin(), std::min(header.shape.size(), grid.size()), grid.begin());
  return grid;
}

std::int64_t frame_count(const Header& header, const std::filesystem::path& path) {
  const auto& shape = header.shape;
  if (shape.size() > 5 || (shape.size() == 5 && shape[3] > 1 && shape[4] > 1)) {
    throw FileError(path, fmt::format("is {}, but a series is x, y, z and time", shape_text(shape)),
                    "save each echo or component as a 4D file of its own");
  }
  return shape.size() > 3 ? std::max(shape[3], shape.back()) : 1;
}

std::array<std::int64_t, 4> series_shape(const Header& header, const std::filesystem::path& path) {
  const auto& shape = header.shape;
  const std::int64_t frames = frame_count(header, path);
  if (frames == 1) {
    throw FileError(path, fmt::format("is a single frame of {}", shape_text(shape)),
                    "give a 4D series with at least 2 frames");
  }
  return {shape[0], shape[1], shape[2], frames};
}

}  // namespace plait::io
