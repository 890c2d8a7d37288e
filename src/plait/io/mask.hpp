#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "plait/io/error.hpp"
#include "plait/io/header.hpp"

namespace plait::io {

/// One byte for each voxel of the series' grid, x fastest: 1 where the mask's scaled value is
/// finite and above 0. Flipped or permuted axes are reordered; any other grid is refused.
std::vector<std::uint8_t> read_mask(const std::filesystem::path& path, const Header& series);

/// The scaled values of a one-frame image, x fastest, put on the series' grid as a mask would be.
std::vector<double> read_map(const std::filesystem::path& path, const Header& series);

}  // namespace plait::io
