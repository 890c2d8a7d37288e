// Problems with exact answers.
#include <algorithm>
#include <map>
#include <numbers>

#include "flow/solving.hpp"

namespace plait::test {
namespace {

using namespace flow;
using std::numbers::pi;

class Problems : public FlowTest {};
PLAIT_TEST_ON_EVERY_DEVICE(Problems);

double sod_density(double x) {
  if (x < 0.2633568) return 1;
  if (x < 0.4859454) return std::pow(5.0 / 6 - (x - 0.5) / 0.2 / 6 / std::sqrt(1.4), 5);
  return x < 0.6854905 ? 0.4263194282 : x < 0.8504311 ? 0.2655737117 : 0.125;
}

/// Two states that meet at 0.5 along an axis, which has 256 cells on the finest level.
Case tube(int axes, int along, int levels, std::array<double, 3> left, std::array<double, 3> right,
          double until) {
  Case problem = box(axes, {1, 1, 1}, levels, until);
  problem.grid.roots[along] = 256 / block_side(axes) >> levels;
  problem.grid.boundaries[along][0].edge = problem.grid.boundaries[along][1].edge = Edge::outflow;
  problem.regions.clear();
  for (const auto& [density, velocity, pressure] : {right, left}) {
    GasState& state = problem.regions.emplace_back(GasRegion{{density}}).state;
    state[1 + along] = velocity, state[axes + 1] = pressure;
  }
  problem.regions[1].high[along] = 0.5;
  return problem;
}

TEST_P(Problems, SodAlongEachAxis) {
  for (const int axes : {2, 3}) {
    for (int along = 0; along < axes; ++along) {
      for (const int levels : {0, 4 - axes}) {
        Case problem = tube(axes, along, levels, {1, 0, 1}, {0.125, 0, 0.1}, 0.2);
        problem.gas.single = along == 1;
        const auto error = [&](const Cell& cell) {
          return std::abs(cell.density() - sod_density(cell.centre[along]));
        };
        EXPECT_LT(mean_of(solved(problem), error), 2.4e-3)
            << axes << "D, axis " << along << ", levels " << levels;
      }
    }
  }
}

TEST_P(Problems, EinfeldtStaysPositiveNearAVacuum) {
  for (const int levels : {0, 2}) {
    const auto cells = solved(tube(2, 0, levels, {1, -2, 0.4}, {1, 2, 0.4}, 0.15));
    EXPECT_NEAR(std::ranges::min(cells, {}, &Cell::density).density(), 0.02185, 0.008);
  }
}

TEST_P(Problems, AWindIntoColdGasDrivesTwoStrongShocks) {
  for (const bool as_front : {false, true}) {
    Case problem = tube(2, 0, 1, {1, 0, 1e-6}, {1, 0, 1e-6}, 0.5);
    Boundary& inlet = problem.grid.boundaries[0][0];
    inlet = {.edge = as_front ? Edge::outflow : Edge::inflow, .has_front = as_front, .offset = 1};
    std::ranges::copy(problem.gas.conserved({1, 1, 0, 1e-6}),
                      as_front ? inlet.behind : inlet.state);
    const auto error = [](const Cell& cell) {
      return std::abs(cell.density() - (std::abs(cell.centre[0] - 0.25) < 0.05 ? 6 : 1));
    };
    EXPECT_LT(mean_of(solved(problem), error), 0.06);
  }
}

TEST_P(Problems, HeatWrapsAroundAndRegionsAbut) {
  Case problem = box(2, {2, 2, 1}, 2, 0);
  problem.heats.push_back({{0, 0.001, 0}, 1});
  const auto heat = [](const Cell& cell) { return cell.conserved[3] - 2.5; };
  auto cells = solved(problem);
  EXPECT_NEAR(mean_of(cells, heat), 1, 1e-12);
  std::erase_if(cells, [](const Cell& cell) { return cell.centre[0] < 0.5; });
  EXPECT_NEAR(mean_of(cells, heat), 1, 1e-12);

  problem = box(2, {1, 1, 1}, 0, 0);
  problem.regions.push_back({.state = {2, 0, 0, 1}, .high = {2.5 / 16, 1, 1}});
  problem.regions.push_back({.state = {2, 0, 0, 1}, .normal = {-1, 0, 0}, .offset = -2.5 / 16});
  EXPECT_EQ(std::ranges::min(solved(problem), {}, &Cell::density).density(), 2);
  problem.regions.back().radius = 0.01;
  EXPECT_THROW(solved(problem), std::invalid_argument);
}

Case sedov(int axes, int roots, int levels) {
  Case problem = box(axes, {roots, roots, axes == 3 ? roots : 1}, levels, 0.05);
  problem.regions[0].state[axes + 1] = 1e-5;
  problem.heats.push_back({{0.5, 0.5, axes == 3 ? 0.5 : 0}, 1});
  return problem;
}

double radius_of(const Cell& cell, int axes) {
  return std::hypot(cell.centre[0] - 0.5, cell.centre[1] - 0.5,
                    axes == 3 ? cell.centre[2] - 0.5 : 0);
}

TEST_P(Problems, SedovsShockIsRoundAndOnTime) {
  for (const auto& [axes, radius, cells_across] :
       {std::tuple{2, 0.224506, 128}, {3, 0.311598, 64}}) {
    const auto cells = solved(sedov(axes, 2, 2));
    for (int slanted = 1; slanted <= axes; ++slanted) {  // along x, then the diagonals
      Cell peak{};
      for (const Cell& cell : cells) {
        bool is_on_line = cell.centre[0] > 0.5;
        for (int a = 1; a < axes; ++a) {
          is_on_line &=
              std::abs(cell.centre[a] - (a < slanted ? cell.centre[0] : 0.5)) < 0.6 * cell.width;
        }
        if (is_on_line && cell.density() > peak.density()) peak = cell;
      }
      EXPECT_NEAR(radius_of(peak, axes), radius, 2.0 / cells_across) << axes << "D, " << slanted;
      EXPECT_LT(peak.density(), 6);
    }
  }
}

/// The similarity solution in 2D for gamma = 1.4, from Landau and Lifshitz's parametric form.
double sedov_density(double share) {
  if (share >= 1) return 1;
  constexpr double gamma = 1.4;
  double low = 0.5 / gamma, high = 1 / (gamma + 1), density = 0;
  for (int round = 0; round < 60; ++round) {
    const double v = (low + high) / 2, a = (gamma + 1) * v, b = 6 * (2 * gamma * v - 1);
    const double c = (gamma + 1) * (1 - gamma * v), d = 6 * (1 - 2 * v);
    (std::pow(b, (gamma - 1) / (2 * gamma)) / std::sqrt(a * c) < share ? low : high) = v;
    density = 6 * std::pow(b, 1 / gamma) * std::pow(c / d, 2 / (2 - gamma));
  }
  return density;
}

TEST_P(Problems, AdaptiveSedovIsAsRightAsUniform) {
  const auto error = [](const Cell& cell) {
    return std::abs(cell.density() - sedov_density(radius_of(cell, 2) / 0.224506));
  };
  const auto adaptive = solved(sedov(2, 2, 3)), uniform = solved(sedov(2, 16, 0));
  EXPECT_LT(mean_of(uniform, error), 0.03);
  EXPECT_LT(mean_of(adaptive, error), 1.1 * mean_of(uniform, error));
  EXPECT_LT(adaptive.size(), uniform.size() * 2 / 3);
}

TEST_P(Problems, SoundIsOfTheSecondOrder) {
  for (const auto& [levels, least_order] : {std::pair{0, 1.9}, {1, 1.8}}) {
    const auto error_with = [&, levels = levels](int roots) {
      Case problem = box(2, {roots, 1, 1}, levels, 1);
      problem.regions[0].state[3] = 1 / 1.4;
      problem.waves.push_back({{1e-6, 1e-6, 0, 1e-6}, {1, 0, 0}});
      problem.grid.zones[problem.grid.zone_count++] = {{0.25, 0, 0}, {0.75, 1, 1}, levels};
      return mean_of(solved(problem), [](const Cell& cell) {
        return std::abs(cell.density() - 1 - 1e-6 * std::sin(2 * pi * cell.centre[0]));
      });
    };
    const double coarse = error_with(4);
    EXPECT_LT(coarse, 2e-9);
    EXPECT_GT(std::log2(coarse / error_with(8)), least_order) << levels;
  }
}

GasState vortex_at(double x, double y) {
  const double f = 5 / (2 * pi) * std::exp((1 - x * x - y * y) / 2), heat = 1 - 0.4 * f * f / 2.8;
  return {std::pow(heat, 2.5), 1 - y * f, 1 + x * f, std::pow(heat, 3.5)};
}

TEST_P(Problems, AVortexComesBack) {
  for (const auto& [size, most] : {std::pair<Index, double>{32, 7e-3}, {64, 1.2e-3}}) {
    Case problem = box(2, {}, 0, 10);
    problem.grid = {.low = {-5, -5, 0}, .high = {5, 5, 1}};
    std::vector<double> state(4 * size * size);
    for (Index i = 0; i < std::ssize(state); ++i) {
      const Index row = i / size % size;
      state[i] =
          vortex_at((i % size + 0.5) * 10 / size - 5, (row + 0.5) * 10 / size - 5)[i / size / size];
    }
    problem.set_state(std::array{size, size}, state);
    const auto error = [](const Cell& cell) {
      return std::abs(cell.density() - vortex_at(cell.centre[0], cell.centre[1])[0]);
    };
    EXPECT_LT(mean_of(solved(problem), error), most);
  }
}

/// The x at which density passes a value, in the row of cells along y = `edge`.
double shock_along(const std::vector<Cell>& cells, double edge, double density, bool rises) {
  double first_after = 1e9;
  for (const Cell& cell : cells) {
    if (std::abs(cell.centre[1] - edge) < cell.width && (cell.density() > density) == rises) {
      first_after = std::min(first_after, cell.centre[0] - cell.width / 2);
    }
  }
  return first_after;
}

void expect_symmetry(const std::vector<Cell>& cells) {
  std::map<std::pair<double, double>, double> density;
  for (const Cell& cell : cells) density[{cell.centre[0], cell.centre[1]}] = cell.density();
  for (const Cell& cell : cells)
    ASSERT_EQ(cell.density(), (density[{cell.centre[1], cell.centre[0]}]));
}

TEST_P(Problems, FourShocksMeet) {
  const auto cells = solved(built_in("riemann2d", 32, 2));
  EXPECT_NEAR(shock_along(cells, 1, (1.5 + 33.0 / 62) / 2, true), 0.301003, 1.5 / 128);
  EXPECT_NEAR(shock_along(cells, 0, (77.0 / 558 + 33.0 / 62) / 2, true), 0.373365, 1.5 / 128);
  expect_symmetry(cells);
}

TEST_P(Problems, DoubleMachReflection) {
  const auto adaptive = solved(built_in("double-mach", 128, 1)),
             uniform = solved(built_in("double-mach", 256, 0));
  EXPECT_NEAR(shock_along(adaptive, 1, 4.7, false), 3.053418, 2.0 / 64);
  std::map<std::pair<double, double>, double> density;
  for (const Cell& cell : uniform) density[{cell.centre[0], cell.centre[1]}] = cell.density();
  const auto gap = [&](const Cell& cell) {
    const double shift = cell.width / 2 - 0.5 / 64;
    return std::abs(cell.density() / density.at({cell.centre[0] - shift, cell.centre[1] - shift}) -
                    1);
  };
  EXPECT_LT(mean_of(adaptive, gap), 0.005);
}

TEST_P(Problems, AnImplosionStaysSymmetricAndSendsAJet) {
  const auto cells = solved(built_in("implosion", 64, 2));
  expect_symmetry(cells);
  double tip = 0, flank = 0;  // how far the light gas reaches along the diagonal, and beside it
  for (const Cell& cell : cells) {
    const auto [x, y, z] = cell.centre.at;
    if (cell.state[3] / std::pow(cell.density(), 1.4) < 1.3) continue;
    if (x == y) tip = std::max(tip, x + y);
    if (std::abs(x - 2 * y) < cell.width) flank = std::max(flank, x + y);
  }
  EXPECT_GT(tip, 1.5 * flank);
}

}  // namespace
}  // namespace plait::test
