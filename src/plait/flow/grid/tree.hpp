// A tree made on the host, from its leaves.
#pragma once

#include <span>
#include <vector>

#include "plait/flow/grid/pool.hpp"

namespace plait::flow {

inline Index root_count(const Grid& grid) {
  return Index{grid.roots[0]} * grid.roots[1] * grid.roots[2];
}
std::vector<Block> root_blocks(const Grid& grid);

struct Tree {
  /// Throws std::invalid_argument unless the leaves tile the grid once and are balanced.
  Tree(const Grid& grid, std::span<const Block> leaves);

  std::vector<Node> nodes;  // without their neighbours
  std::vector<Index> node_of_leaf;
};

}  // namespace plait::flow
