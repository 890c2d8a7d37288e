// Another equation on the adaptive grid: traffic, whose density q has the flux q (1 - q) along x.
// Cars run into a queue, and the grid follows its end as that moves backwards.
#include <cmath>
#include <cstdio>
#include <plait/flow/grid/scheme.hpp>
#include <plait/flow/grid/simulation.hpp>

namespace flow = plait::flow;

struct Traffic {
  using Real = double;
  static constexpr int axes = 2, fields = 1;
  using Cars = flow::State<double, 1>;

  PLAIT_HD Cars primitive(const Cars& q) const { return q; }
  PLAIT_HD bool is_physical(const Cars& q) const { return q[0] >= 0 && q[0] <= 1; }
  PLAIT_HD Cars mirrored(const Cars& q, int /*axis*/) const { return q; }

  template <int axis>
  PLAIT_HD double speed(const Cars& q) const {
    return axis == 0 ? fabs(1 - 2 * q[0]) : 0;
  }
  template <int axis>
  PLAIT_HD Cars drift(const Cars& q, const Cars& slope) const {
    return {axis == 0 ? (1 - 2 * q[0]) * slope[0] : 0};
  }
  /// The lesser of what the cars behind would send and what the road ahead can take.
  template <int axis>
  PLAIT_HD Cars flux(const Cars& left, const Cars& right) const {
    const double sent = fmin(left[0], 0.5), taken = fmax(right[0], 0.5);
    return {axis == 0 ? fmin(sent * (1 - sent), taken * (1 - taken)) : 0};
  }
  PLAIT_HD double roughness(const flow::Cross<Cars, 2>& cells) const {
    return fabs(cells.after[0][0] - cells.before[0][0]);
  }
};

int main() {
  flow::Grid grid{.high = {1, 0.25, 1}, .roots = {4, 1, 1}, .levels = 3};
  grid.boundaries[0][0].edge = grid.boundaries[0][1].edge = flow::Edge::outflow;

  plait::Context ctx;
  flow::Simulation road(ctx, grid, flow::scheme_for(ctx, Traffic{}));
  road.start([&](int level, const flow::Place& cell, double* q) {
    *q = grid.centre(level, cell)[0] < 0.75 ? 0.4 : 0.9;
  });
  road.advance(1);

  const flow::Snapshot end = road.snapshot();
  double queue = 1;  // its end moves at 1 - 0.4 - 0.9
  int its_level = 0;
  for (std::size_t leaf = 0; leaf < end.leaves.size(); ++leaf) {
    const flow::Block& block = end.leaves[leaf];
    for (int cell = 0; cell < flow::block_cells(2); ++cell) {
      const double x = grid.centre(block.level, block.cell(2, cell))[0];
      if (end.of(leaf)[cell] > 0.65 && x < queue) queue = x, its_level = block.level;
    }
  }
  std::printf("the queue ends at %.2f, on level %d\n", queue, its_level);
}
