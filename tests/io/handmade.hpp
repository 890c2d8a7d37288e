#pragma once

// Files built byte by byte from the formats' specifications, sharing nothing with plait's writers.

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "plait/io/error.hpp"
#include "plait/io/space.hpp"
#include "support/files.hpp"

namespace plait::test {

using Shape = std::vector<std::int64_t>;

/// Assumes a little-endian host.
template <class T, class Value = double>
std::string bytes_of(const std::vector<Value>& values, bool big_endian = false) {
  std::string bytes;
  for (const Value value : values) {
    const auto stored = static_cast<T>(value);
    std::string one(reinterpret_cast<const char*>(&stored), sizeof stored);
    if (big_endian) std::ranges::reverse(one);
    bytes += one;
  }
  return bytes;
}

/// 0, 1, 2 and so on.
inline std::vector<double> ramp(std::size_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

struct Nifti {
  int version = 1;
  bool big_endian = false;
  bool pair = false;
  Shape shape{2, 3, 4, 5};
  double datatype = 16;
  double intent = 0;
  double vox_offset = 0;
  double slope = 0;
  double intercept = 0;
  double units = 0;
  std::vector<double> pixdim{1, 1, 1, 1, 1, 0, 0, 0};
  std::vector<double> qform{};  ///< quatern_b, c, d and qoffset_x, y, z; sets qform_code
  std::vector<double> sform{};  ///< twelve numbers; sets sform_code

  /// With the four bytes that say that no extension follows.
  std::string header() const {
    std::vector<double> dim{static_cast<double>(shape.size())};
    dim.insert(dim.end(), shape.begin(), shape.end());
    const std::vector<double> codes{qform.empty() ? 0. : 1., sform.empty() ? 0. : 4.};
    std::string bytes(version == 1 ? 352 : 544, '\0');
    const auto put = [&]<class T>(std::size_t offset, T, const std::vector<double>& values) {
      bytes.replace(offset, values.size() * sizeof(T), bytes_of<T>(values, big_endian));
    };
    if (version == 1) {
      put(0, std::int32_t{}, {348});
      put(40, std::int16_t{}, dim);
      put(68, std::int16_t{}, {intent, datatype});
      put(76, float{}, pixdim);
      put(108, float{}, {vox_offset, slope, intercept});
      put(123, std::uint8_t{}, {units});
      put(252, std::int16_t{}, codes);
      put(256, float{}, qform);
      put(280, float{}, sform);
      return bytes.replace(344, 3, pair ? "ni1" : "n+1");
    }
    bytes.replace(4, 3, pair ? "ni2" : "n+2").replace(8, 4, "\r\n\x1a\n");
    put(0, std::int32_t{}, {540});
    put(12, std::int16_t{}, {datatype});
    put(16, std::int64_t{}, dim);
    put(104, double{}, pixdim);
    put(168, std::int64_t{}, {vox_offset});
    put(176, double{}, {slope, intercept});
    put(344, std::int32_t{}, codes);
    put(352, double{}, qform);
    put(400, double{}, sform);
    put(500, std::int32_t{}, {units, intent});
    return bytes;
  }

  /// The header and float32 voxels.
  std::string with(const std::vector<double>& values = ramp(120)) const {
    return header() + bytes_of<float>(values, big_endian);
  }
};

inline std::string npy(const std::string& descr, bool fortran_order, const std::string& shape,
                       char version = 1) {
  const std::string text = "{'descr': " + descr +
                           ", 'fortran_order': " + (fortran_order ? "True" : "False") +
                           ", 'shape': " + shape + ", }\n";
  const std::string length = bytes_of<std::uint32_t>(std::vector{text.size()});
  return std::string("\x93NUMPY") + version + '\0' + length.substr(0, version == 1 ? 2 : 4) + text;
}

inline std::uint32_t crc32(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0xedb88320);
  }
  return ~crc;
}

inline std::string gzip_trailer(std::string_view bytes) {
  return bytes_of<std::uint32_t, std::size_t>({crc32(bytes), bytes.size()});
}

/// One member of stored blocks. A `name` brings every optional field of the header with it.
inline std::string gzip(std::string_view bytes, const std::string& name = "") {
  std::string out("\x1f\x8b\x08\0\0\0\0\0\0\x03", 10);
  if (!name.empty()) {
    out[3] = 0x1e;
    out += std::string("\4\0AB\0\0", 6) + name + '\0' + "a comment" + '\0';
    out += bytes_of<std::uint16_t>(std::vector{crc32(out)});
  }
  std::string_view rest = bytes;
  do {
    const std::string_view block = rest.substr(0, 65535);
    rest.remove_prefix(block.size());
    out += static_cast<char>(rest.empty());
    out += bytes_of<std::uint16_t>(std::vector{block.size(), ~block.size()});
    out += block;
  } while (!rest.empty());
  return out + gzip_trailer(bytes);
}

inline std::span<const std::byte> as_bytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}

/// Matches a callable that throws "PATH: ...words...; way out".
inline auto refuses(const std::filesystem::path& path, const std::string& words) {
  using namespace ::testing;
  return ThrowsMessage<io::FileError>(
      AllOf(StartsWith(path.string() + ": "), HasSubstr(words), HasSubstr("; ")));
}

}  // namespace plait::test
