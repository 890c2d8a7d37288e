#include "plait/local/sweep/tiling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "plait/runtime/errors.hpp"

namespace plait::local {
namespace {

struct Candidate {
  Index width, height, intake;
  Index bytes;
  double redundancy;  // voxels prepared for each centre
};

Candidate evaluate(const SweepGeometry& geometry, const SweepCosts& costs, Index width,
                   Index height, Index limit) {
  const auto& [grid, reach, mask, centres, slides] = geometry;
  const Index line = lesser(width + 2 * reach[0], grid[0]);
  const Index plane = line * lesser(height + 2 * reach[1], grid[1]);
  const Index region = plane * grid[2];
  const Index halo =
      (2 * reach[2] + costs.planes_at_once) * plane + ((slides ? 4 : 2) * reach[1] + 1) * line;
  const Index in_flight = TilePlan::steps_ahead + 1;
  const Index per_intake_voxel = costs.intake_bytes_per_voxel + costs.result_bytes_per_voxel +
                                 in_flight * costs.ring_bytes_per_voxel;
  const Index intake = std::clamp<Index>(limit / 2 / per_intake_voxel, 1,
                                         lesser(costs.largest_intake, grid[0] * grid[1] * grid[2]));
  const bool indexed = !mask.empty() || width < grid[0] || height < grid[1];
  const Index bytes =
      lesser(halo + in_flight * intake, region) * costs.ring_bytes_per_voxel +
      intake * costs.intake_bytes_per_voxel +
      lesser(intake + costs.planes_at_once * plane + line, region) * costs.result_bytes_per_voxel +
      (indexed ? 2 * region * Index{sizeof(std::int32_t)} : 0);
  return {width, height, intake, bytes, static_cast<double>(plane) / (width * height)};
}

/// The largest tiles that fit, or else the smallest that there are.
Candidate search(const SweepGeometry& geometry, const SweepCosts& costs, Index limit) {
  for (Index width = geometry.grid[0], height = geometry.grid[1];;) {
    const Candidate candidate = evaluate(geometry, costs, width, height, limit);
    if (candidate.bytes <= limit) return candidate;
    if (width * height == 1) return evaluate(geometry, costs, 1, 1, 0);
    // Whole lines read faster, so x is cut only once the halo would dominate y.
    const bool cut_y = height > 1 && (height > 4 * geometry.reach[1] || height >= width);
    Index& side = cut_y ? height : width;
    side = side * 3 / 4;
    side = ceil_div(geometry.grid[cut_y], ceil_div(geometry.grid[cut_y], side));
  }
}

}  // namespace

Tiling::Tiling(const SweepGeometry& geometry, SweepCosts costs) {
  Candidate best{};
  for (Index limit = lesser(costs.preferred_bytes, costs.budget);;) {
    best = search(geometry, costs, limit);
    // Planes at once save a fifth of the time at most, so they are the first to go.
    const double tolerated = costs.planes_at_once > 0 ? 1.1 : 1.5;
    if (best.bytes <= limit && best.redundancy <= tolerated) break;
    if (costs.planes_at_once > 0) {
      costs.planes_at_once /= 2;
    } else if (limit < costs.budget) {
      limit = lesser(2 * limit, costs.budget);
    } else {
      break;
    }
  }
  if (best.bytes > costs.budget) {
    throw OutOfMemory(fmt::format(
        "one neighbourhood's series do not fit in the {} bytes left of the memory budget; raise it "
        "by {} MB",
        costs.budget, ceil_div(2 * (best.bytes - costs.budget), 1 << 20)));
  }
  width = best.width;
  height = best.height;
  intake = best.intake;
  planes_at_once = costs.planes_at_once;
  limits_lines = costs.result_bytes_per_voxel > 0;
}

std::vector<Tile> Tiling::tiles(const SweepGeometry& geometry) const {
  const auto &grid = geometry.grid, &reach = geometry.reach;
  std::vector<Tile> result = cut_into_tiles(Extents(grid[0], grid[1], grid[2]).box,
                                            {width, height, grid[2]}, {reach[0], reach[1]});
  for (Tile& tile : result) {
    for (int axis = 0; geometry.slides && axis < 2; ++axis) {
      const Index side = 2 * reach[axis] + 1;
      Range& range = tile.region[axis];
      range = {lesser(range.begin, grid[axis] - side), greater(range.end, side)};
    }
  }
  return result;
}

/// Returns each line's first slot, and the number of slots after the last.
std::vector<Index> TilePlan::number_slots(const SweepGeometry& geometry) {
  const auto mask = geometry.mask;
  const bool indexed = !mask.empty() || region.size() < grid[0] * grid[1] * grid[2];
  if (indexed) slot_of_voxel.reserve(region.size());
  std::vector<Index> line_starts{0};
  for (Index z = 0; z < grid[2]; ++z) {
    for (Index y = region[1].begin; y < region[1].end; ++y) {
      for (Index x = region[0].begin; indexed && x < region[0].end; ++x) {
        const Index voxel = x + grid[0] * (y + grid[1] * z);
        const bool inside = mask.empty() || mask[voxel] != 0;
        slot_of_voxel.push_back(inside ? std::ssize(voxel_of_slot) : TileGrid::absent);
        if (inside) voxel_of_slot.push_back(voxel);
      }
      line_starts.push_back(indexed ? std::ssize(voxel_of_slot) : line_starts.back() + grid[0]);
    }
  }
  return line_starts;
}

TilePlan::TilePlan(const SweepGeometry& geometry, const Tile& tile, const Tiling& tiling)
    : grid(geometry.grid), centres(tile.centre), region(tile.region) {
  const auto& reach = geometry.reach;
  const std::vector<Index> line_starts = number_slots(geometry);
  const Index slot_count = line_starts.back();
  const Index line_count = std::ssize(line_starts) - 1;
  const Index line_reach = reach[2] * region[1].size() + (geometry.slides ? 2 : 1) * reach[1];
  const Index fewest_read = geometry.slides ? (2 * reach[2] + 1) * region[1].size() : 0;
  const Index plane = grid[0] * grid[1];
  const Index intake = tiling.intake;
  const Index lines_at_once = greater(tiling.planes_at_once * region[1].size(), 1);
  const Index most_lines = tiling.limits_lines
                               ? round_up(ceil_div(intake, region[0].size()), lines_at_once)
                               : line_count;

  for (Index prepared = 0, ready = 0, analysed = 0, related = 0; analysed < line_count;) {
    Step step{};
    if (analysed < ready) {
      step.slots = {prepared, prepared};
    } else if (slot_of_voxel.empty()) {
      step.slots = step.voxels = {prepared, lesser(prepared + intake, slot_count)};
    } else if (slot_count > 0) {
      const Index first = voxel_of_slot[prepared];
      Index limit = first + intake;
      // What lies between a band's planes is not worth reading.
      if (region[1].size() < grid[1]) limit = lesser(limit, (first / plane + 1) * plane);
      const auto end = std::ranges::lower_bound(voxel_of_slot, limit);
      step.slots = {prepared, end - voxel_of_slot.begin()};
      step.voxels = {first, end[-1] + Index{1}};
    }
    prepared = step.slots.end;
    const Index whole_lines =
        std::ranges::upper_bound(line_starts, prepared) - line_starts.begin() - 1;
    if (whole_lines >= fewest_read) {
      ready = whole_lines == line_count
                  ? line_count
                  : greater(whole_lines - line_reach, 0) / lines_at_once * lines_at_once;
    }
    step.lines = {analysed, lesser(ready, analysed + most_lines)};
    analysed = step.lines.end;
    step.lines_read = {
        std::clamp<Index>(step.lines.begin - line_reach, 0, line_count - fewest_read),
        lesser(greater(step.lines.end + line_reach, fewest_read), whole_lines)};
    step.lines_related = {related, step.lines.size() > 0 ? step.lines_read.end : related};
    related = step.lines_related.end;
    const auto slots_of = [&](Range lines) {
      return Range{line_starts[lines.begin], line_starts[lines.end]};
    };
    step.slots_read = slots_of(step.lines_read);
    step.slots_related = slots_of(step.lines_related);
    steps.push_back(step);
  }
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& ahead = steps[std::min(i + steps_ahead, steps.size() - 1)];
    ring_capacity = greater(ring_capacity, ahead.slots.end - steps[i].slots_read.begin);
  }
}

void TilePlan::list_strips(const SweepGeometry& geometry) {
  // Strips come in bricks of so many lines each way, whose shared rows then stay in the cache.
  constexpr Index brick = 4;
  const Index height = region[1].size();
  int count = 0;
  strips.reserve(lesser(ceil_div(centres[0].size(), Strip::width) * centres[1].size() * grid[2],
                        steps.back().slots.end));
  const auto add = [&](Index x, Index y, Index z) {
    const Index voxel = x + grid[0] * (y + grid[1] * z);
    const Index places = lesser(centres[0].end - x, Strip::width);
    unsigned members = (1U << places) - 1;
    for (const auto mask : {geometry.mask, geometry.centres}) {
      for (int i = 0; !mask.empty() && i < places; ++i) {
        members &= ~(mask[voxel + i] == 0 ? 1U << i : 0);
      }
    }
    if (members == 0) return;
    strips.push_back({static_cast<int>(x - region[0].begin), static_cast<int>(y - region[1].begin),
                      static_cast<int>(z), count, members});
    count += std::popcount(members);
  };
  for (Step& step : steps) {
    step.strips.begin = std::ssize(strips);
    const Index end = step.lines.size() > 0 ? ceil_div(step.lines.end, height) : 0;
    for (Index z0 = step.lines.begin / height; z0 < end; z0 += brick) {
      for (Index x = centres[0].begin; x < centres[0].end; x += Strip::width) {
        for (Index y0 = centres[1].begin; y0 < centres[1].end; y0 += brick) {
          for (Index z = z0; z < lesser(z0 + brick, end); ++z) {
            for (Index y = y0; y < lesser(y0 + brick, centres[1].end); ++y) {
              if (step.lines.contains(y - region[1].begin + z * height)) add(x, y, z);
            }
          }
        }
      }
    }
    step.strips.end = std::ssize(strips);
  }
}

}  // namespace plait::local
