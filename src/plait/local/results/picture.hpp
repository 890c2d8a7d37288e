#pragma once

#include "plait/io/png.hpp"

namespace plait::local {

/// A `data:` address of the picture that io::png_of makes.
std::string picture_address(const std::vector<io::Colour>& pixels, std::int64_t width);

}  // namespace plait::local
