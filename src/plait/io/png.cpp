#include "plait/io/png.hpp"

#include <png.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace plait::io {

std::string png_of(const std::vector<Colour>& pixels, std::int64_t width) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width;
  image.height = pixels.size() / width;
  image.format = PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), -3 * width,
                                nullptr) == 0) {
    throw std::runtime_error(image.message);
  }
  bytes.resize(size);
  return bytes;
}

Colour colour_of(double share, bool diverging) {
  using Stops = std::array<Colour, 5>;
  constexpr Stops rising{
      {{40, 10, 90}, {130, 30, 110}, {210, 70, 60}, {250, 160, 20}, {255, 250, 170}}};
  constexpr Stops opposed{
      {{20, 60, 170}, {120, 170, 230}, {240, 240, 240}, {240, 150, 110}, {170, 20, 30}}};
  const Stops& stops = diverging ? opposed : rising;
  const double at = share > 0 ? 4 * std::min(share, 1.0) : 0;
  const int below = std::min(static_cast<int>(at), 3);
  Colour colour;
  for (int k = 0; k < 3; ++k)
    colour[k] = std::lerp(stops[below][k], stops[below + 1][k], at - below);
  return colour;
}

}  // namespace plait::io
