#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace plait::io {

using Colour = std::array<std::uint8_t, 3>;

/// A PNG file's bytes. `pixels` run from left to right, then from the bottom up.
std::string png_of(const std::vector<Colour>& pixels, std::int64_t width);

/// For a share from 0 to 1: from dark to bright or, if `diverging`, from blue through white to red.
Colour colour_of(double share, bool diverging = false);

}  // namespace plait::io
