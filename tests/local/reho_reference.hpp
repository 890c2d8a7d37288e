// Kendall's W as the textbooks give it, sharing nothing with the library.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "plait/runtime/portable.hpp"

namespace plait::test {

using Offset = std::array<int, 3>;

inline std::vector<Offset> offsets_where(int reach,
                                         const std::function<bool(int, int, int)>& inside) {
  std::vector<Offset> offsets;
  for (int x = -reach; x <= reach; ++x) {
    for (int y = -reach; y <= reach; ++y) {
      for (int z = -reach; z <= reach; ++z) {
        if (inside(x, y, z)) offsets.push_back({x, y, z});
      }
    }
  }
  return offsets;
}

/// Voxels are numbered with x fastest.
struct ReferenceVolume {
  std::array<Index, 3> grid;
  std::vector<std::vector<double>> series;
  std::vector<std::uint8_t> mask;  // or empty
};

struct RankedSeries {
  explicit RankedSeries(const std::vector<double>& series) {
    if (!std::ranges::all_of(series, [](double value) { return std::isfinite(value); })) return;
    std::vector<double> sorted = series;
    std::ranges::sort(sorted);
    if (sorted.front() == sorted.back()) return;
    for (const double value : series) {
      const auto [first, end] = std::ranges::equal_range(sorted, value);
      const auto tied = static_cast<double>(end - first);
      ranks.push_back(static_cast<double>(first - sorted.begin()) + (tied + 1) / 2);
      ties += tied * tied - 1;
    }
  }

  std::vector<double> ranks;  // from 1; empty if the series is dropped
  double ties = 0;            // the sum of size^3 - size over groups
};

struct ReferenceMaps {
  std::vector<double> w, count;
};

inline ReferenceMaps reference_reho(const ReferenceVolume& volume,
                                    const std::vector<Offset>& offsets) {
  const auto [nx, ny, nz] = volume.grid;
  const std::vector<RankedSeries> ranked(volume.series.begin(), volume.series.end());
  const auto usable = [&](Index voxel) {
    return !ranked[voxel].ranks.empty() && (volume.mask.empty() || volume.mask[voxel] != 0);
  };
  const auto length = static_cast<double>(volume.series[0].size());
  ReferenceMaps maps{std::vector<double>(ranked.size()), std::vector<double>(ranked.size())};
  for (Index centre = 0; centre < nx * ny * nz; ++centre) {
    if (!usable(centre)) continue;
    std::vector<double> sums(volume.series[0].size());
    double n = 0, ties = 0, spread = 0;
    for (const auto [dx, dy, dz] : offsets) {
      const Index x = centre % nx + dx, y = centre / nx % ny + dy, z = centre / nx / ny + dz;
      const Index voxel = x + nx * (y + ny * z);
      if (x < 0 || x >= nx || y < 0 || y >= ny || z < 0 || z >= nz || !usable(voxel)) continue;
      std::ranges::transform(sums, ranked[voxel].ranks, sums.begin(), std::plus{});
      ties += ranked[voxel].ties;
      ++n;
    }
    for (const double sum : sums) spread += std::pow(sum - n * (length + 1) / 2, 2);
    maps.w[centre] = 12 * spread / (n * n * (length * length * length - length) - n * ties);
    maps.count[centre] = n;
  }
  return maps;
}

}  // namespace plait::test
