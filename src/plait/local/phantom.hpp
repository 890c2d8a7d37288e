#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "plait/local/sweep/sweep.hpp"

namespace plait {

enum class Pattern : std::uint8_t {
  balls,  // each component fills a ball in one octant; the rest is noise
  mixed,  // every voxel has its own mix of all components
};

struct PhantomOptions {
  std::array<Index, 4> shape{48, 48, 32, 200};
  Pattern pattern = Pattern::balls;
  std::uint64_t seed = 1;
};

/// A synthetic scan: mean 1,000, noise of deviation 10, and eight shared time courses of deviation
/// 30 in all. A seed gives the same values on any number of threads. Time is slowest.
std::vector<float> make_phantom(Context& ctx, const PhantomOptions& options);

/// Writes it with voxels of 3 mm and frames of 2 s, a part at a time.
void write_phantom(Context& ctx, const std::filesystem::path& path, const PhantomOptions& options,
                   bool force, const Progress& progress = {});

}  // namespace plait
