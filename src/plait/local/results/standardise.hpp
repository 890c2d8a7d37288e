// What makes a map fit for group statistics. Only voxels that were analysed take part, and the rest
// stay 0.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "plait/runtime/portable.hpp"

namespace plait {

/// To mean 0 and sample deviation 1. A map with no spread becomes 0.
void z_score(std::span<float> map, std::span<const std::uint8_t> analysed);

/// A Gaussian mean of the analysed voxels, out to 4 deviations. Axes are listed fastest first.
void smooth(std::span<float> map, std::span<const std::uint8_t> analysed,
            const std::array<Index, 3>& grid, const std::array<double, 3>& fwhm_in_voxels);

/// A table with tabs: each label above 0, its voxels, how many were analysed, and their mean.
std::string region_table(std::span<const float> map, std::span<const std::uint8_t> analysed,
                         std::span<const std::int64_t> labels);

}  // namespace plait
