#include "plait/flow/gas/case.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>

#include "plait/flow/grid/state.hpp"
#include "plait/flow/grid/tree.hpp"
#include "plait/io/checksum.hpp"

namespace plait::flow {
namespace {

constexpr double heat_radius = 3.5;  // finest cells

double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

/// However it was rounded, a centre on a flat edge counts as just beyond it, so regions can abut.
bool contains(const GasRegion& region, const Point& point, double rounding) {
  const Point nudged{point[0] + rounding, point[1] + 0.7 * rounding, point[2] + 0.4 * rounding};
  Point gap{};
  for (int a = 0; a < 3; ++a) {
    if (nudged[a] < region.low[a] || nudged[a] > region.high[a]) return false;
    gap[a] = point[a] - region.centre[a];
  }
  return std::sqrt(dot(gap, gap)) < region.radius - rounding &&
         dot(region.normal, nudged) < region.offset;
}

/// For a region so thin that the root grid's cells could miss it.
std::optional<Zone> seed_for(const GasRegion& region, const Grid& grid) {
  Zone zone{};
  for (int a = 0; a < grid.axes; ++a) {
    zone.low[a] = std::max(region.low[a], std::max(grid.low[a], region.centre[a] - region.radius));
    zone.high[a] =
        std::min(region.high[a], std::min(grid.high[a], region.centre[a] + region.radius));
    while (zone.level < grid.levels && zone.high[a] - zone.low[a] < 2 * grid.spacing(a, zone.level))
      ++zone.level;
  }
  return zone.level > 0 ? std::optional(zone) : std::nullopt;
}

class HeatedCells {
 public:
  HeatedCells(const Heat& heat, const Grid& grid) : grid_(grid), seeds_{{.level = grid.levels}} {
    double volume = 1;
    Place first{};
    for (int a = 0; a < grid.axes; ++a) {
      const double width = grid.spacing(a, grid.levels);
      centre_[a] = (heat.centre[a] - grid.low[a]) / width, volume *= width;
      first[a] = static_cast<int>(centre_[a]) - 4;
      for (Zone& seed : seeds_)
        seed.low[a] = heat.centre[a] - 4 * width, seed.high[a] = heat.centre[a] + 4 * width;
      const int turns = centre_[a] < 4 ? 1 : centre_[a] > cells_along(a) - 4 ? -1 : 0;
      for (Zone seed : wraps(a) && turns != 0 ? seeds_ : std::vector<Zone>()) {
        seed.low[a] += turns * width * cells_along(a),
            seed.high[a] += turns * width * cells_along(a);
        seeds_.push_back(seed);
      }
    }
    int count = 0;
    for (int i = 0; i < (grid.axes == 3 ? 512 : 64); ++i) {
      const Place cell{first[0] + i % 8, first[1] + i / 8 % 8, first[2] + i / 64};
      bool counts = has(cell);
      for (int a = 0; a < grid.axes; ++a)
        counts &= wraps(a) || (cell[a] >= 0 && cell[a] < cells_along(a));
      count += counts ? 1 : 0;
    }
    energy_density_ = heat.energy / (count * volume);
  }

  const std::vector<Zone>& seeds() const { return seeds_; }
  double energy_density(const Place& cell) const { return has(cell) ? energy_density_ : 0; }

 private:
  bool wraps(int axis) const { return grid_.boundaries[axis][0].edge == Edge::periodic; }
  int cells_along(int axis) const {
    return grid_.blocks_along(axis, grid_.levels) * block_side(grid_.axes);
  }
  bool has(const Place& cell) const {
    Point gap{};
    for (int a = 0; a < grid_.axes; ++a) {
      gap[a] = cell[a] + 0.5 - centre_[a];
      if (wraps(a)) gap[a] = std::remainder(gap[a], cells_along(a));
    }
    return dot(gap, gap) < heat_radius * heat_radius;
  }

  const Grid& grid_;
  std::vector<Zone> seeds_;  // more than one across a periodic seam
  Point centre_{};           // in cells
  double energy_density_ = 0;
};

/// Conserved. A finer cell's comes from limited slopes in its root cell, which keep its sums.
GasState from_root_state(const Case& problem, int level, const Place& cell) {
  const Gas& gas = problem.gas;
  const auto at_root = [&](int axis, int shift) {
    Index number = 0, cells = 1;
    for (int a = 0; a < gas.axes; ++a) {
      const int size = problem.grid.roots[a] * block_side(gas.axes);
      const int along = (cell[a] >> level) + (a == axis ? shift : 0);
      const bool wraps = problem.grid.boundaries[a][0].edge == Edge::periodic;
      number += cells * (wraps ? (along + size) % size : std::clamp(along, 0, size - 1));
      cells *= size;
    }
    GasState state{};
    for (int k = 0; k < gas.fields(); ++k) state[k] = problem.root_state[k * cells + number];
    return gas.conserved(state);
  };
  const GasState own = at_root(0, 0);
  if (level == 0) return own;
  GasState slopes[3] = {};
  for (int a = 0; a < gas.axes; ++a) {
    const GasState before = at_root(a, -1), after = at_root(a, 1);
    for (int k = 0; k < gas.fields(); ++k)
      slopes[a][k] = limited_slope(before[k], own[k], after[k]);
  }
  const auto at = [&](const auto& shift) {
    GasState state = own;
    for (int k = 0; k < gas.fields(); ++k) {
      state[k] += slopes[0][k] * shift(0) + slopes[1][k] * shift(1) + slopes[2][k] * shift(2);
    }
    return state;
  };
  for (int corner = 0; corner < 1 << gas.axes; ++corner) {
    const GasState state = gas.primitive(at([&](int a) { return (corner >> a & 1) - 0.5; }));
    if (!(state[0] > 0 && state[gas.axes + 1] > 0)) return own;
  }
  return at([&](int a) { return std::ldexp(cell[a] % (1 << level) + 0.5, -level) - 0.5; });
}

int blocks_for(Index cells, int axes) {
  const int side = block_side(axes);
  if (cells < side || cells % side != 0 || cells > Grid::most_cells) {
    throw std::invalid_argument(
        fmt::format("in {}D the cells along an axis are a multiple of {}, up to {}, not {}", axes,
                    side, Grid::most_cells, cells));
  }
  return static_cast<int>(cells / side);
}

}  // namespace

void Case::set_cells(Index along_x) {
  const double scale = 1.0 * blocks_for(along_x, grid.axes) / grid.roots[0];
  for (int a = 0; a < grid.axes; ++a) {
    grid.roots[a] = static_cast<int>(
        std::clamp<double>(std::round(grid.roots[a] * scale), 1, Grid::most_cells));
  }
}

void Case::set_state(std::span<const Index> shape, std::vector<double> fields) {
  if (std::ssize(shape) != grid.axes) {
    throw std::invalid_argument(fmt::format("the case has {} axes, but the state's grid is {}",
                                            grid.axes, fmt::join(shape, " x ")));
  }
  for (int a = 0; a < grid.axes; ++a) grid.roots[a] = blocks_for(shape[a], grid.axes);
  root_state = std::move(fields);
}

void Case::start(Simulation& simulation) const {
  const auto give = [this](const GasState& state, double* fields) {
    std::copy_n(state.begin(), gas.fields(), fields);
  };
  if (!root_state.empty()) {
    if (std::ssize(root_state) != root_count(grid) * block_cells(grid.axes) * gas.fields()) {
      throw std::invalid_argument(
          fmt::format("the state must have {} fields on the root grid", gas.fields()));
    }
    return simulation.start([&](int level, const Place& cell, double* fields) {
      give(from_root_state(*this, level, cell), fields);
    });
  }
  std::vector<Zone> seeds;
  for (const GasRegion& region : regions) {
    if (const auto seed = seed_for(region, grid)) seeds.push_back(*seed);
  }
  std::vector<HeatedCells> heated;
  for (const Heat& heat : heats)
    std::ranges::copy(heated.emplace_back(heat, grid).seeds(), std::back_inserter(seeds));
  std::vector<std::atomic<bool>> has_cell(regions.size());
  const auto initial = [&](int level, const Place& cell, double* fields) {
    const Point point = grid.centre(level, cell);
    GasState state{};
    for (std::size_t i = 0; i < regions.size(); ++i) {
      if (!contains(regions[i], point, 1e-6 * grid.spacing(0, level))) continue;
      state = regions[i].state;
      if (!has_cell[i]) has_cell[i] = true;
    }
    for (const Wave& wave : waves) {
      const double phase = std::sin(2 * std::numbers::pi * dot(wave.cycles, point));
      for (int k = 0; k < gas.fields(); ++k) state[k] += wave.amplitude[k] * phase;
    }
    give(gas.conserved(state), fields);
    for (const HeatedCells& cells : heated) {
      if (level == grid.levels) fields[gas.axes + 1] += cells.energy_density(cell);
    }
  };
  simulation.start(initial, seeds);
  for (std::size_t i = 0; i < regions.size(); ++i) {
    if (has_cell[i]) continue;
    throw std::invalid_argument(
        fmt::format("region {} holds no cell's centre; move it into the domain, or add levels", i));
  }
}

std::uint32_t Case::identity() const {
  std::uint32_t sum = 0;
  const auto add_one = [&sum](const auto& part) {
    const auto add_number = [&sum](double number) {
      sum = io::crc32(sum, std::as_bytes(std::span(&number, 1)));
    };
    if constexpr (std::ranges::range<decltype(part)>) {
      std::ranges::for_each(part, add_number);
    } else {
      add_number(static_cast<double>(part));
    }
  };
  const auto add = [&](const auto&... parts) { (add_one(parts), ...); };
  add(gas.axes, gas.gamma, gas.single, grid.low.at, grid.high.at, grid.roots.at, grid.levels,
      grid.refine_above, grid.merge_below, grid.margin_cells(), grid.courant, root_state);
  for (int face = 0; face < 2 * grid.axes; ++face) {
    const Boundary& it = grid.boundaries[face / 2][face % 2];
    add(static_cast<int>(it.edge), it.state, it.has_front, it.normal.at, it.offset, it.speed,
        it.behind);
  }
  for (const Zone& it : std::span(grid.zones, grid.zone_count))
    add(it.low.at, it.high.at, it.level);
  for (const GasRegion& it : regions)
    add(it.state, it.low.at, it.high.at, it.centre.at, it.radius, it.normal.at, it.offset);
  for (const Wave& it : waves) add(it.amplitude, it.cycles.at);
  for (const Heat& it : heats) add(it.centre.at, it.energy);
  return sum;
}

}  // namespace plait::flow
