// The tree and its values as a task sees them, on either device.
#pragma once

#include <cstddef>

#include "plait/flow/grid/grid.hpp"

namespace plait::flow {

inline constexpr int nobody = -1;

/// Roots come first, then families of 2^axes siblings. A node with children holds their averages,
/// as far as any leaf's ghost cells need them.
struct Node {
  PLAIT_HD bool exists() const { return block.level >= 0; }
  PLAIT_HD bool is_leaf() const { return exists() && children == nobody; }
  /// The node of the same level that lies this way, or nobody.
  PLAIT_HD int beside(int x, int y, int z) const { return neighbours[13 + x + 3 * y + 9 * z]; }

  Block block{-1, {}};
  int parent = nobody, children = nobody;  // the first
  int neighbours[27] = {};
  // While the grid is made anew:
  int wish = 0;  // the lowest level that will do here
  int splits = 0;
  bool merges = false;
};

/// The node that lies one of 27 ways from this one: of its level, or else the coarser leaf there.
PLAIT_HD inline int covering(const Node* nodes, const Node& node, int way) {
  if (node.neighbours[way] != nobody || node.parent == nobody) return node.neighbours[way];
  const Block there = node.block.towards(way);
  const auto step = [&](int a) { return (there.at[a] >> 1) - (node.block.at[a] >> 1); };
  const int coarse = nodes[node.parent].beside(step(0), step(1), step(2));
  return coarse != nobody && nodes[coarse].children == nobody ? coarse : nobody;
}

/// Finds nodes from the roots down.
struct Forest {
  explicit Forest(const Grid& grid) : axes(grid.axes), roots(grid.roots) {
    for (int a = 0; a < 3; ++a) wraps[a] = a < axes && grid.boundaries[a][0].edge == Edge::periodic;
  }

  /// Across a periodic seam. Returns false if the block lies beyond another boundary.
  PLAIT_HD bool bring_inside(Block& block) const {
    for (int a = 0; a < 3; ++a) {
      const int size = a < axes ? roots[a] << block.level : 1;
      if (wraps[a]) block.at[a] = (block.at[a] + size) % size;
      if (block.at[a] < 0 || block.at[a] >= size) return false;
    }
    return true;
  }

  /// The node of this very block, or nobody.
  PLAIT_HD int find(const Node* nodes, const Block& block) const {
    const auto ancestor = [&](int up) {
      return Block{0, {block.at[0] >> up, block.at[1] >> up, block.at[2] >> up}};
    };
    const Place root = ancestor(block.level).at;
    int node = root[0] + roots[0] * (root[1] + roots[1] * root[2]);
    for (int up = block.level - 1; up >= 0; --up) {
      if (nodes[node].children == nobody) return nobody;
      node = nodes[node].children + ancestor(up).birth();
    }
    return node;
  }

  int axes;
  Place roots;
  Triple<bool> wraps;
};

enum class Status : int { running, needs_room, not_physical, stalled };

/// With the leaves' values, all that the next step depends on.
struct Moment {
  double time = 0;
  Index steps = 0;
  Index cell_updates = 0;
  Index regrids = 0;
  double travelled = 0;  // cells, by the fastest wave since the grid was made
};

struct Clock {
  Moment now;
  double until = 0, step = 0;
  /// Over all cells, in cells a second: the highest sum of speeds over the axes, and along any one.
  double crossing = 0, fastest = 0;
  Status status = Status::running;
  int leaves = 0, spare_families = 0, splits = 0;
  int faults = 0;
  Point fault{};  // a cell that is not physical
};

struct Pool {
  /// Whether this step's or regrid's work is to be done.
  PLAIT_HD bool is_running() const { return clock->status == Status::running; }

  Clock* clock;
  Node* nodes;
  int* leaves;
  /// Of the equation's type: for each node, each field's cells; the same after a step, before
  /// refluxing; and for each node and face, each field's fluxes.
  void *values, *stepped, *fluxes;
  std::byte* workspace;
};

/// What is done to each leaf's cells.
enum class Stage : std::uint8_t {
  advance,  // from `values` to `stepped` and `fluxes`
  reflux,   // back to `values`, and then as `survey`
  survey,   // check, find the speeds, and average upwards
  flag,     // set wishes
  prolong,  // fill the children of leaves that split
};

/// An equation's code for one device.
class Scheme {
 public:
  virtual ~Scheme() = default;
  virtual void run(Stage stage, const Grid& grid, const Pool& pool, Stream stream) const = 0;

  int axes = 0, fields = 0;
  int value_bytes = 0;
  bool on_gpu = false;
  /// Device memory that `run` gets in `Pool::workspace`.
  Index workspace_bytes = 0;
};

}  // namespace plait::flow
