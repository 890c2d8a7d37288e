#include "plait/local/results/picture.hpp"

#include <string_view>

namespace plait::local {
namespace {

std::string base64(const std::string& bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    std::uint32_t bits = 0;
    for (std::size_t k = i; k < i + 3; ++k) {
      bits = bits << 8 | (k < bytes.size() ? static_cast<std::uint8_t>(bytes[k]) : 0);
    }
    for (std::size_t k = 0; k < 4; ++k) {
      text += i + k <= bytes.size() ? digits[bits >> (18 - 6 * k) & 63] : '=';
    }
  }
  return text;
}

}  // namespace

std::string picture_address(const std::vector<Colour>& pixels, std::int64_t width) {
  constexpr std::int64_t header_bytes = 54, info_bytes = 40, one_plane_of_24_bits = 1 + (24 << 16);
  const std::int64_t height = std::ssize(pixels) / width, pitch = (3 * width + 3) / 4 * 4;
  std::string bytes = "BM";
  for (const std::int64_t word : {header_bytes + pitch * height, std::int64_t{0}, header_bytes,
                                  info_bytes, width, height, one_plane_of_24_bits}) {
    for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(word >> shift);
  }
  bytes.resize(header_bytes + pitch * height);
  for (std::int64_t i = 0; i < std::ssize(pixels); ++i) {
    char* const pixel = &bytes[header_bytes + i / width * pitch + i % width * 3];
    for (int k = 0; k < 3; ++k) pixel[k] = static_cast<char>(pixels[i][2 - k]);
  }
  return "data:image/bmp;base64," + base64(bytes);
}

}  // namespace plait::local
