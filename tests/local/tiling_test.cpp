#include "plait/local/sweep/tiling.hpp"

#include <gtest/gtest.h>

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

TEST(Tiling, AnAmpleBudgetGivesOneTile) {
  const SweepGeometry geometry{{61, 61, 61}, {2, 2, 2}, {}};
  EXPECT_EQ(Tiling(geometry, {2056, 12000, 4096, 1 << 30, 1 << 30}).tiles(geometry).size(), 1);
}

}  // namespace
}  // namespace plait::local
