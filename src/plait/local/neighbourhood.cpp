#include "plait/local/neighbourhood.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

namespace plait {

template <class Inside>
Neighbourhood::Neighbourhood(const std::array<Index, 3>& reach, const Inside& inside) {
  const auto refuse = [] {
    throw std::invalid_argument(
        fmt::format("the neighbourhood has more than the {} voxels allowed; choose a smaller one",
                    most_voxels));
  };
  // Every shape fills more than a sixteenth of its bounding box.
  double bounding = 1;
  for (const Index half : reach) bounding *= 2 * static_cast<double>(half) + 1;
  if (bounding > 16 * most_voxels) refuse();
  for (int z = -reach[2]; z <= reach[2]; ++z) {
    for (int y = -reach[1]; y <= reach[1]; ++y) {
      for (int x = -reach[0]; x <= reach[0]; ++x) {
        if (inside(x, y, z)) offsets_.push_back({x, y, z});
      }
    }
  }
  if (size() > most_voxels) refuse();
}

Neighbourhood Neighbourhood::touching(int count) {
  if (count != 7 && count != 19 && count != 27) {
    throw std::invalid_argument(
        fmt::format("7, 19 or 27 voxels touch a centre, not {}; use a radius or a box", count));
  }
  return sphere(count == 7 ? 1.0 : count == 19 ? 1.5 : 1.8);
}

void Neighbourhood::check_radius(double radius) {
  if (!(radius >= 0)) {
    throw std::invalid_argument(fmt::format("a radius must be 0 or more, not {}", radius));
  }
}

Neighbourhood Neighbourhood::sphere(double radius, const std::array<double, 3>& voxel_size) {
  check_radius(radius);
  const double limit = radius * (1 + 1e-5);  // headers round voxel sizes to float32
  std::array<Index, 3> reach{};
  for (int axis = 0; axis < 3; ++axis) {
    if (!(voxel_size[axis] > 0) || !std::isfinite(voxel_size[axis])) {
      throw std::invalid_argument(
          fmt::format("a voxel size must be above 0, not {}", voxel_size[axis]));
    }
    reach[axis] = static_cast<Index>(std::min<double>(limit / voxel_size[axis], most_voxels));
  }
  return {reach, [&](int x, int y, int z) {
            return std::hypot(x * voxel_size[0], y * voxel_size[1], z * voxel_size[2]) <= limit;
          }};
}

Neighbourhood Neighbourhood::box(Index x, Index y, Index z) {
  for (const Index side : {x, y, z}) {
    if (side < 1 || side % 2 == 0) {
      throw std::invalid_argument(
          fmt::format("a box's sides must be odd and positive, to have a centre; got {}", side));
    }
  }
  return {{x / 2, y / 2, z / 2}, [](int, int, int) { return true; }};
}

std::vector<Run> Neighbourhood::runs(const std::array<Index, 3>& grid, bool reversed) const {
  std::map<std::pair<int, int>, int> halves;
  for (auto [x, y, z] : offsets_) {
    if (std::abs(x) >= grid[0] || std::abs(y) >= grid[1] || std::abs(z) >= grid[2]) continue;
    if (reversed) std::swap(x, z);
    int& half = halves[{z, y}];
    half = std::max(half, x);
  }
  std::vector<Run> result;
  result.reserve(halves.size());
  for (const auto& [row, half] : halves) result.push_back({row.second, row.first, half});
  return result;
}

std::array<Index, 3> reach_of(const std::vector<Run>& runs) {
  Index x = 0, y = 0, z = 0;
  for (const Run& run : runs)
    x = greater(x, run.half), y = greater(y, run.dy), z = greater(z, run.dz);
  return {x, y, z};
}

}  // namespace plait
