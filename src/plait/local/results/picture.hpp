#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace plait::local {

using Colour = std::array<std::uint8_t, 3>;

/// A `data:` address of a BMP picture. `pixels` run from left to right, then from the bottom up.
std::string picture_address(const std::vector<Colour>& pixels, std::int64_t width);

}  // namespace plait::local
