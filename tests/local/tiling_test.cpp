#include "plait/local/sweep/tiling.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace plait::local {
namespace {

TEST(Tiling, EveryPlanKeepsToItsBudgetAndCoversEachCentreOnce) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](int end) { return static_cast<Index>(random() % end); };
    SweepGeometry geometry{{1 + below(60), 1 + below(60), 1 + below(20)}};
    for (int axis = 0; axis < 3; ++axis)
      geometry.reach[axis] = lesser(below(3), geometry.grid[axis] - 1);
    std::vector<std::uint8_t> mask(seed % 2 * geometry.grid[0] * geometry.grid[1] *
                                   geometry.grid[2]);
    for (auto& inside : mask) inside = below(3);
    geometry.mask = mask;
    const Index budget = 40'000 << below(8);
    const SweepCosts costs{128, below(2) * 600, 1 + below(5000), budget / 2, budget, below(5)};

    const Tiling tiling(geometry, costs);
    Index centres = 0;
    for (const Tile& tile : tiling.tiles(geometry)) {
      const TilePlan plan(geometry, tile, tiling);
      centres += tile.centre.size();
      const Index index_bytes = 4 * (plan.slot_of_voxel.size() + plan.voxel_of_slot.size());
      ASSERT_LE(plan.ring_capacity * costs.ring_bytes_per_voxel + index_bytes +
                    tiling.intake * costs.intake_bytes_per_voxel,
                budget);
      for (const TilePlan::Step& step : plan.steps) {
        ASSERT_LE(step.voxels.size(), tiling.intake);
        ASSERT_LE(step.slots.end - step.slots_read.begin, plan.ring_capacity);
      }
    }
    EXPECT_EQ(centres, geometry.grid[0] * geometry.grid[1] * geometry.grid[2]);
  }
}

/// Counts a strip's centres, and checks that the step has read the corners of their boxes.
void visit(const SweepGeometry& geometry, const TilePlan& plan, const TilePlan::Step& step,
           const Strip& strip, std::vector<int>& visits) {
  const auto &grid = geometry.grid, &reach = geometry.reach;
  for (int place = 0; place < Strip::width; ++place) {
    if (!strip.has(place)) continue;
    const Index at[] = {plan.region[0].begin + strip.x + place, plan.region[1].begin + strip.y,
                        strip.z};
    ++visits.at(at[0] + grid[0] * (at[1] + grid[1] * at[2]));
    for (const Index side : {-1, 1}) {
      Index corner[3];
      for (int axis = 0; axis < 3; ++axis) {
        const Index margin = geometry.slides ? reach[axis] : 0;
        const Index middle = std::clamp(at[axis], margin, grid[axis] - 1 - margin);
        corner[axis] = std::clamp<Index>(middle + side * reach[axis], 0, grid[axis] - 1);
        ASSERT_TRUE(plan.region[axis].contains(corner[axis]));
      }
      ASSERT_TRUE(step.lines_read.contains(corner[1] - plan.region[1].begin +
                                           corner[2] * plan.region[1].size()));
    }
  }
}

TEST(Tiling, StripsHoldEachCentreOnceAndItsStepHasReadItsWholeBox) {
  for (unsigned seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](int end) { return static_cast<Index>(random() % end); };
    SweepGeometry geometry{{1 + below(30), 1 + below(20), 1 + below(10)}};
    const auto& grid = geometry.grid;
    for (int axis = 0; axis < 3; ++axis)
      geometry.reach[axis] = lesser(below(3), (grid[axis] - 1) / 2);
    std::vector<std::uint8_t> mask(grid[0] * grid[1] * grid[2], 1), centres = mask;
    for (auto* chosen : {&mask, &centres}) {
      if (below(2) == 0) continue;
      for (auto& inside : *chosen) inside = below(3);
      (chosen == &mask ? geometry.mask : geometry.centres) = *chosen;
    }
    geometry.slides = seed % 3 != 0;
    const Index budget = 50'000 << below(5);
    const Tiling tiling(geometry, {128, below(2) * 600, 1 + below(2000), budget / 2, budget,
                                   below(5), below(2) * 300});
    std::vector<int> visits(mask.size());
    for (const Tile& tile : tiling.tiles(geometry)) {
      TilePlan plan(geometry, tile, tiling);
      plan.list_strips(geometry);
      ASSERT_LE(plan.ring_capacity * 128, budget);
      for (const TilePlan::Step& step : plan.steps) {
        ASSERT_LE(step.slots_read.end, step.slots.end);
        for (Index i = step.strips.begin; i < step.strips.end; ++i) {
          visit(geometry, plan, step, plan.strips[i], visits);
        }
      }
    }
    for (std::size_t i = 0; i < mask.size(); ++i) {
      ASSERT_EQ(visits[i], mask[i] != 0 && centres[i] != 0 ? 1 : 0) << "voxel " << i;
    }
  }
}

TEST(Tiling, AnAmpleBudgetGivesOneTile) {
  const SweepGeometry geometry{{61, 61, 61}, {2, 2, 2}, {}};
  EXPECT_EQ(Tiling(geometry, {2056, 12000, 4096, 1 << 30, 1 << 30}).tiles(geometry).size(), 1);
}

}  // namespace
}  // namespace plait::local
