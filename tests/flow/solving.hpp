#pragma once

#include <cmath>

#include "plait/flow/gas/run.hpp"
#include "support/back_ends.hpp"

namespace plait::test {

struct Cell {
  double density() const { return state[0]; }

  flow::Point centre;
  flow::GasState state;  // primitive
  flow::GasState conserved;
  double volume, width;
};

inline std::vector<Cell> cells_of(const flow::Case& problem, const flow::Snapshot& snapshot) {
  const flow::Grid& grid = problem.grid;
  const int count = flow::block_cells(grid.axes);
  std::vector<Cell> cells;
  for (std::size_t leaf = 0; leaf < snapshot.leaves.size(); ++leaf) {
    const flow::Block& block = snapshot.leaves[leaf];
    for (int i = 0; i < count; ++i) {
      Cell cell{.centre = grid.centre(block.level, block.cell(grid.axes, i)),
                .volume = 1,
                .width = grid.spacing(0, block.level)};
      for (int k = 0; k < problem.gas.fields(); ++k)
        cell.conserved[k] = snapshot.of(leaf)[k * count + i];
      for (int a = 0; a < grid.axes; ++a) cell.volume *= grid.spacing(a, block.level);
      cell.state = problem.gas.primitive(cell.conserved);
      cells.push_back(cell);
    }
  }
  return cells;
}

/// Over the volume.
double mean_of(const std::vector<Cell>& cells, const auto& value) {
  long double sum = 0, volume = 0;
  for (const Cell& cell : cells) sum += cell.volume * value(cell), volume += cell.volume;
  return static_cast<double>(sum / volume);
}

/// A periodic unit box of uniform gas.
inline flow::Case box(int axes, flow::Place roots, int levels, double until) {
  flow::Case problem{
      .gas = {axes}, .grid = {.axes = axes, .roots = roots, .levels = levels}, .until = until};
  problem.regions.push_back({{1}});
  problem.regions[0].state[axes + 1] = 1;
  return problem;
}

inline flow::Case built_in(const char* name, int cells, int levels) {
  flow::Case problem = flow::read_case(name);
  problem.set_cells(cells);
  problem.grid.levels = levels, problem.every = 0;
  return problem;
}

class FlowTest : public DeviceTest {
 protected:
  static flow::Snapshot end_of(const flow::Case& problem) {
    Context ctx = context();
    return flow::run_flow(ctx, problem);
  }
  static std::vector<Cell> solved(const flow::Case& problem) {
    return cells_of(problem, end_of(problem));
  }
};

}  // namespace plait::test
