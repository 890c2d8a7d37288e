// What holds for any flow.
#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <set>

#include "flow/solving.hpp"

namespace plait::test {
namespace {

using namespace flow;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Grids : public FlowTest {
 protected:
  static Snapshot advanced(Context ctx, const Case& problem, const SimulationOptions& options,
                           bool in_packs = true) {
    Simulation simulation(ctx, problem.grid, problem.gas.scheme(ctx, in_packs), options);
    problem.start(simulation);
    simulation.advance(problem.until);
    return simulation.snapshot();
  }
};
PLAIT_TEST_ON_EVERY_DEVICE(Grids);

/// A hot, dense ball that drifts across the seams.
Case drifting_blast(int axes) {
  Case problem = axes == 2 ? box(2, {3, 2, 1}, 2, 0.06) : box(3, {3, 2, 2}, 2, 0.02);
  GasRegion ball{
      .state = {3, 1, -0.7, 0.3}, .centre = {0.8, 0.2, axes == 3 ? 0.3 : 0}, .radius = 0.09};
  ball.state[axes + 1] = 8;
  problem.regions[0].state[1] = 1;
  problem.regions.push_back(ball);
  return problem;
}

void expect_same_bits(const Snapshot& a, const Snapshot& b) {
  EXPECT_EQ(a.moment.steps, b.moment.steps);
  EXPECT_EQ(a.moment.regrids, b.moment.regrids);
  EXPECT_TRUE(a.leaves == b.leaves);
  EXPECT_TRUE(a.values == b.values);
}

TEST_P(Grids, ConserveThroughRegridsByRefluxing) {
  const auto drift_of = [](Case problem) {
    problem.grid.refine_above = 0.7, problem.grid.merge_below = 0.4;  // so that waves cross levels
    const Snapshot end = end_of(problem);
    EXPECT_GT(end.moment.regrids, 1);
    problem.until = 0;
    const auto before = solved(problem), after = cells_of(problem, end);
    double drift = 0;
    for (int k = 0; k < problem.gas.fields(); ++k) {
      const auto field = [k](const Cell& cell) { return cell.conserved[k]; };
      drift = std::max(drift, std::abs(mean_of(after, field) - mean_of(before, field)));
    }
    return drift;
  };
  for (const int axes : {2, 3}) {
    Case problem = drifting_blast(axes);
    problem.waves.push_back({{0.1}, {1, 1, 1}});
    EXPECT_LT(drift_of(problem), 1e-12);
    problem.gas.single = true;
    EXPECT_LT(drift_of(problem), 1e-5);
    problem.gas.single = problem.grid.refluxes = false;
    EXPECT_GT(drift_of(problem), 1e-9);
  }
}

TEST_P(Grids, WallsKeepMassAndEnergy) {
  Case problem = drifting_blast(3);
  for (auto& ends : problem.grid.boundaries) ends[0].edge = ends[1].edge = Edge::wall;
  const auto after = solved(problem);
  problem.until = 0;
  for (const int k : {0, 4}) {
    const auto field = [k](const Cell& cell) { return cell.conserved[k]; };
    EXPECT_NEAR(mean_of(after, field), mean_of(solved(problem), field), 1e-12);
  }
}

TEST_P(Grids, GiveTheSameBitsHoweverTheyRun) {
  for (const int axes : {2, 3}) {
    const Case problem = drifting_blast(axes);
    const Snapshot expected = advanced(context(), problem, {});
    expect_same_bits(advanced(context(), problem, {.first_capacity = 1}), expected);
    expect_same_bits(advanced(make_context({.threads = 3}, nullptr), problem, {}, false), expected);
  }
}

TEST_P(Grids, StepAlikeWhenTheHostDecides) {
  for (const int axes : {2, 3}) {
    Case problem = drifting_blast(axes);
    problem.until = 0.004, problem.grid.margin = 1, problem.grid.levels = 4 - axes;
    problem.grid.boundaries[1][0].edge = problem.grid.boundaries[1][1].edge = Edge::wall;
    problem.until *= axes;
    const Snapshot expected = advanced(make_context({}, nullptr), problem, {});
    EXPECT_GT(expected.moment.regrids, 0);
    expect_same_bits(advanced(context(), problem, {.host_decides = true}), expected);
  }
}

bool touch(const Grid& grid, const Block& fine, const Block& coarse) {
  const int width = 1 << (fine.level - coarse.level);
  for (int a = 0; a < grid.axes; ++a) {
    const bool wraps = grid.boundaries[a][0].edge == Edge::periodic;
    const auto is_near = [&](int turns) {
      const int gap = fine.at[a] + turns * grid.blocks_along(a, fine.level) - coarse.at[a] * width;
      return gap >= -1 && gap <= width;
    };
    if (!is_near(0) && !(wraps && (is_near(-1) || is_near(1)))) return false;
  }
  return true;
}

/// The fewest leaves that serve the zones and are balanced.
std::vector<Block> by_brute_force(const Grid& grid) {
  std::set<Block> leaves;
  const auto [nx, ny, nz] = grid.roots.at;
  for (int i = 0; i < nx * ny * nz; ++i) leaves.insert({0, {i % nx, i / nx % ny, i / nx / ny}});
  const auto must_split = [&](const Block& leaf) {
    const auto wants = [&](const Zone& zone) {
      bool overlaps = zone.level > leaf.level;
      for (int a = 0; a < grid.axes; ++a) {
        const int blocks = grid.blocks_along(a, leaf.level);
        overlaps &= leaf.at[a] < zone.high[a] * blocks && zone.low[a] * blocks < leaf.at[a] + 1;
      }
      return overlaps;
    };
    return std::any_of(grid.zones, grid.zones + grid.zone_count, wants) ||
           std::ranges::any_of(leaves, [&](const Block& other) {
             return other.level > leaf.level + 1 && touch(grid, other, leaf);
           });
  };
  for (auto found = leaves.begin();
       (found = std::ranges::find_if(leaves, must_split)) != leaves.end();) {
    const Block parent = leaves.extract(found).value();
    for (int k = 0; k < 1 << grid.axes; ++k) leaves.insert(parent.child(k));
  }
  return {leaves.begin(), leaves.end()};
}

TEST_P(Grids, BalanceAsBruteForceDoesAndKeepAUniformWind) {
  Context ctx = context();
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
    const int axes = seed % 3 == 0 ? 3 : 2;
    Case problem = box(axes, {up_to(3), up_to(2), axes == 3 ? up_to(2) : 1}, axes == 3 ? 3 : 5, 0);
    problem.regions[0].state[1] = 0.7, problem.regions[0].state[2] = -0.4;
    Grid& grid = problem.grid;
    grid.margin = 1, grid.zone_count = 2;
    if (seed % 2 == 0) grid.boundaries[0][0].edge = grid.boundaries[0][1].edge = Edge::outflow;
    Snapshot state;
    for (int round = 0; round < 3; ++round) {
      for (Zone& zone : std::span(grid.zones, grid.zone_count)) {
        zone.level = up_to(grid.levels);
        for (int a = 0; a < 3; ++a)
          zone.low[a] = up_to(1000) / 1009.0, zone.high[a] = zone.low[a] + 0.00771;
      }
      Simulation simulation(ctx, grid, problem.gas.scheme(ctx), {.first_capacity = 1});
      round == 0 ? problem.start(simulation) : simulation.restore(state);
      while (round > 0 && simulation.moment().regrids < state.moment.regrids + grid.levels + 2) {
        simulation.advance(simulation.moment().time + 3e-3);
      }
      state = simulation.snapshot();
      ASSERT_TRUE(state.leaves == by_brute_force(grid)) << "seed " << seed << ", round " << round;
    }
    for (const Cell& cell : cells_of(problem, state)) {
      for (int k = 0; k < axes + 2; ++k)
        ASSERT_NEAR(cell.state[k], problem.regions[0].state[k], 1e-13);
    }
  }
}

TEST_P(Grids, KeepTheirStateWhenMemoryRunsOut) {
  const Case problem = drifting_blast(2);
  Context ctx = context();
  Simulation first(ctx, problem.grid, problem.gas.scheme(ctx), {.first_capacity = 1});
  problem.start(first);
  Simulation tight(ctx, problem.grid, problem.gas.scheme(ctx), {.memory = first.pool_bytes()});
  problem.start(tight);
  EXPECT_THROW(tight.advance(0.2), OutOfMemory);
  EXPECT_GT(tight.moment().steps, 0);
  Simulation roomy(ctx, problem.grid, problem.gas.scheme(ctx));
  roomy.restore(tight.snapshot());
  roomy.advance(0.2), first.advance(0.2);
  expect_same_bits(roomy.snapshot(), first.snapshot());
}

TEST_P(Grids, StopWhenAsked) {
  const Case problem = drifting_blast(2);
  Context ctx = context();
  Simulation simulation(ctx, problem.grid, problem.gas.scheme(ctx));
  problem.start(simulation);
  EXPECT_FALSE(simulation.advance(1e6, [](double time) { return time == 0; }));
  EXPECT_GT(simulation.moment().time, 0);
}

TEST_P(Grids, NameThePlaceThatIsNotPhysical) {
  Case problem = box(2, {1, 1, 1}, 0, 1);
  problem.regions.push_back(
      {.state = {1, 0, 0, -1}, .low = {0.25, 0.5, -1}, .high = {0.3, 0.55, 1}});
  EXPECT_THAT([&] { end_of(problem); },
              ThrowsMessage<NotPhysical>(HasSubstr("time 0, step 0, at (0.28125, 0.53125)")));
}

TEST_P(Grids, RefuseLeavesThatAreNoTree) {
  const Case problem = drifting_blast(2);
  Snapshot state = end_of(problem);
  state.leaves.back() = state.leaves.front();
  Context ctx = context();
  EXPECT_THROW(Simulation(ctx, problem.grid, problem.gas.scheme(ctx)).restore(state),
               std::invalid_argument);
}

}  // namespace
}  // namespace plait::test
