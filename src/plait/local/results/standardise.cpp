#include "plait/local/results/standardise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

namespace plait {
namespace {

/// Along an axis whose voxels are `stride` apart.
void blur(std::vector<float>& values, Index stride, Index size, double fwhm) {
  const double deviation = fwhm / std::sqrt(8 * std::numbers::ln2);
  const auto reach = static_cast<Index>(std::min<double>(4 * deviation + 0.5, size - 1));
  if (reach == 0) return;
  std::vector<float> weights, sums(stride * size);
  for (Index gap = -reach; gap <= reach; ++gap) {
    weights.push_back(std::exp(-0.5 * std::pow(gap / deviation, 2)));
  }
  for (auto block = values.begin(); block != values.end(); block += stride * size) {
    std::ranges::fill(sums, 0);
    for (Index gap = -reach; gap <= reach; ++gap) {
      const float weight = weights[gap + reach];
      const Index shift = gap * stride, end = lesser(size, size - gap) * stride;
      for (Index i = greater(-shift, 0); i < end; ++i) sums[i] += weight * block[i + shift];
    }
    std::ranges::copy(sums, block);
  }
}

}  // namespace

void z_score(std::span<float> map, std::span<const std::uint8_t> analysed) {
  const auto sum = [&](const auto& function) {
    double total = 0;
    for (std::size_t i = 0; i < map.size(); ++i) total += analysed[i] != 0 ? function(map[i]) : 0;
    return total;
  };
  const double count = sum([](double) { return 1; });
  const double mean = sum([](double value) { return value; }) / count;
  const double squares = sum([&](double value) { return (value - mean) * (value - mean); });
  const double factor = squares > 0 ? std::sqrt((count - 1) / squares) : 0;
  for (std::size_t i = 0; i < map.size(); ++i)
    map[i] = analysed[i] != 0 ? (map[i] - mean) * factor : 0;
}

void smooth(std::span<float> map, std::span<const std::uint8_t> analysed,
            const std::array<Index, 3>& grid, const std::array<double, 3>& fwhm_in_voxels) {
  std::vector<float> sums(map.size()), weights(map.size());
  for (std::size_t i = 0; i < map.size(); ++i) {
    if (analysed[i] != 0) sums[i] = map[i], weights[i] = 1;
  }
  for (Index axis = 0, stride = 1; axis < 3; stride *= grid[axis++]) {
    blur(sums, stride, grid[axis], fwhm_in_voxels[axis]);
    blur(weights, stride, grid[axis], fwhm_in_voxels[axis]);
  }
  for (std::size_t i = 0; i < map.size(); ++i) map[i] = analysed[i] != 0 ? sums[i] / weights[i] : 0;
}

std::string region_table(std::span<const float> map, std::span<const std::uint8_t> analysed,
                         std::span<const std::int64_t> labels) {
  struct Region {
    Index voxels, analysed;
    double sum;
  };
  std::map<std::int64_t, Region> regions;
  for (std::size_t i = 0; i < map.size(); ++i) {
    if (labels[i] <= 0) continue;
    Region& region = regions[labels[i]];
    ++region.voxels;
    if (analysed[i] != 0) ++region.analysed, region.sum += map[i];
  }
  std::string table = "region\tvoxels\tanalysed\tcoverage\tmean\n";
  for (const auto& [label, region] : regions) {
    table += fmt::format(
        "{}\t{}\t{}\t{:.6g}\t{}\n", label, region.voxels, region.analysed,
        1.0 * region.analysed / region.voxels,
        region.analysed > 0 ? fmt::format("{:.7g}", region.sum / region.analysed) : "n/a");
  }
  return table;
}

}  // namespace plait
