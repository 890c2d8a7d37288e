#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plait/io/data_type.hpp"
#include "plait/io/space.hpp"

namespace plait::io {

enum class Format { nifti1, nifti2, npy };

/// What a file says about its voxels. A voxel's value is `slope * stored + intercept`.
struct Header {
  Format format = Format::nifti1;
  bool compressed = false;          ///< the voxels are gzipped, so can only be read in order
  std::vector<std::int64_t> shape;  ///< as in the file; every length is at least 1
  DataType type = DataType::float32;
  int parts = 1;  ///< 2 for complex voxels: real then imaginary, each a `type` and each scaled
  bool big_endian = false;
  bool last_axis_fastest = false;  ///< a .npy in C order
  double slope = 1;
  double intercept = 0;
  std::optional<Space> space;    ///< empty for .npy
  std::int64_t data_offset = 0;  ///< of the first voxel, in the inflated file
};

/// "NIfTI-1", "NIfTI-2" or "NumPy".
const char* name_of(Format format);

/// Such as "64x64x30".
std::string shape_text(std::span<const std::int64_t> shape);

/// Bytes of voxels. Throws std::overflow_error past 2^63, which no `ImageFile`'s header reaches.
std::int64_t data_bytes(const Header& header);

/// The lengths of x, y and z; an axis that the file lacks has length 1.
std::array<std::int64_t, 3> grid_shape(const Header& header);

/// The length of time, which is 1 for a 3D image. Throws a FileError naming `path` if two axes
/// could be time.
std::int64_t frame_count(const Header& header, const std::filesystem::path& path);

/// The lengths of x, y, z and time. Throws a FileError naming `path` if this is not a series.
std::array<std::int64_t, 4> series_shape(const Header& header, const std::filesystem::path& path);

}  // namespace plait::io
