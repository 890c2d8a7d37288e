#include "plait/flow/grid/tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "plait/runtime/errors.hpp"

namespace plait::flow {

void check_grid(const Grid& grid) {
  require(grid.axes == 2 || grid.axes == 3, "a grid has 2 or 3 axes");
  require(grid.levels >= 0 && grid.levels <= Grid::most_levels,
          fmt::format("give 0 to {} levels, not {}", Grid::most_levels, grid.levels));
  double roots = 1;
  for (int a = 0; a < grid.axes; ++a) {
    require(grid.low[a] < grid.high[a] && std::isfinite(grid.high[a] - grid.low[a]),
            "the domain's high corner must lie above its low one");
    require(grid.roots[a] >= 1 && std::ldexp(1.0 * grid.roots[a] * block_side(grid.axes),
                                             grid.levels) <= Grid::most_cells,
            fmt::format("the finest level has 1 to {} cells along an axis", Grid::most_cells));
    const auto& [near, far] = grid.boundaries[a];
    require((near.edge == Edge::periodic) == (far.edge == Edge::periodic),
            "an axis is periodic at both ends or neither");
    roots *= grid.roots[a];
  }
  require(roots < 0x1p40, "the root grid is too large");
  require(grid.axes == 3 || grid.roots[2] == 1, "a grid with 2 axes has one root along z");
  require(grid.courant > 0 && grid.courant <= 1, "the Courant number is above 0 and at most 1");
  require(grid.margin_cells() >= 1 && grid.margin_cells() <= block_side(grid.axes),
          fmt::format("the margin is 1 to {} cells", block_side(grid.axes)));
  require(grid.merge_below >= 0 && grid.merge_below <= grid.refine_above,
          "the threshold to merge lies between 0 and that to refine");
  require(grid.zone_count >= 0 && grid.zone_count <= Grid::most_zones, "there are too many zones");
}

std::vector<Block> root_blocks(const Grid& grid) {
  std::vector<Block> blocks;
  const auto [nx, ny, nz] = grid.roots.at;
  blocks.reserve(root_count(grid));
  for (int i = 0; i < root_count(grid); ++i)
    blocks.push_back({0, {i % nx, i / nx % ny, i / nx / ny}});
  return blocks;
}

Tree::Tree(const Grid& grid, std::span<const Block> leaves) {
  for (const Block& root : root_blocks(grid)) nodes.push_back({root});
  const auto node_of = [&](const auto& self, const Block& block) -> int {
    if (block.level == 0)
      return block.at[0] + grid.roots[0] * (block.at[1] + grid.roots[1] * block.at[2]);
    const int parent = self(self, block.parent());
    if (nodes[parent].children == nobody) {
      nodes[parent].children = static_cast<int>(nodes.size());
      for (int k = 0; k < 1 << grid.axes; ++k) nodes.push_back({block.parent().child(k), parent});
    }
    return nodes[parent].children + block.birth();
  };
  const Forest forest(grid);
  for (const Block& leaf : leaves) {
    bool inside = leaf.level >= 0 && leaf.level <= grid.levels;
    for (int a = 0; inside && a < 3; ++a)
      inside = leaf.at[a] >= 0 && leaf.at[a] < grid.blocks_along(a, leaf.level);
    if (!inside || nodes.size() > 2 * leaves.size())
      throw std::invalid_argument("the leaves do not fit the grid");
    node_of_leaf.push_back(node_of(node_of, leaf));
  }
  std::vector<int> uses(nodes.size());
  for (const Index node : node_of_leaf) ++uses[node];
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (uses[i] != (nodes[i].is_leaf() ? 1 : 0))
      throw std::invalid_argument("the leaves do not tile the grid");
    for (int way = 0; !nodes[i].is_leaf() && way < 27; ++way) {
      Block beside = nodes[i].block.towards(way);
      if (forest.bring_inside(beside) && forest.find(nodes.data(), beside) == nobody) {
        throw std::invalid_argument("leaves that touch differ by more than one level");
      }
    }
  }
}

}  // namespace plait::flow
