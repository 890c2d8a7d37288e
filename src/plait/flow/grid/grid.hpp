// A box cut into a tree of small blocks, in two or three dimensions. In two, z has one cell.
#pragma once

#include <array>
#include <cstdint>

#include "plait/runtime/portable.hpp"

namespace plait::flow {

inline constexpr int most_fields = 8;

template <class T>
struct Triple {
  PLAIT_HD constexpr T& operator[](int axis) { return at[axis]; }
  PLAIT_HD constexpr const T& operator[](int axis) const { return at[axis]; }
  bool operator==(const Triple&) const = default;

  T at[3];
};
using Place = Triple<int>;
using Point = Triple<double>;

/// Cells along a block's side.
PLAIT_HD constexpr int block_side(int axes) { return axes == 2 ? 16 : 8; }
PLAIT_HD constexpr int block_cells(int axes) { return axes == 2 ? 256 : 512; }

enum class Edge : std::uint8_t { periodic, wall, outflow, inflow };

struct Boundary {
  Edge edge = Edge::periodic;
  double state[most_fields] = {};  // conserved, for inflow
  /// Where normal . x < offset + speed * time, `behind` flows in instead.
  bool has_front = false;
  Point normal{};
  double offset = 0, speed = 0;
  double behind[most_fields] = {};
};

/// Blocks that overlap it are kept at this level or finer.
struct Zone {
  Point low, high;
  int level;
};

struct Grid {
  static constexpr int most_zones = 32, most_levels = 26;
  static constexpr int most_cells = 1 << 30;  // along an axis, on the finest level

  PLAIT_HD int blocks_along(int axis, int level) const {
    return axis < axes ? roots[axis] << level : 1;
  }
  PLAIT_HD double spacing(int axis, int level) const {
    return (high[axis] - low[axis]) /
           (static_cast<double>(roots[axis] << level) * block_side(axes));
  }
  PLAIT_HD int margin_cells() const { return margin != 0 ? margin : block_side(axes) * 3 / 8; }
  /// Of a cell, counted over the whole level; it may lie outside.
  PLAIT_HD Point centre(int level, const Place& cell) const {
    Point point{};
    for (int a = 0; a < axes; ++a) point[a] = low[a] + (cell[a] + 0.5) * spacing(a, level);
    return point;
  }

  int axes = 2;
  Point low{0, 0, 0}, high{1, 1, 1};
  Place roots{1, 1, 1};  // blocks
  int levels = 0;        // above the root's
  Boundary boundaries[3][2];

  double refine_above = 0.2, merge_below = 0.05;  // the equation's roughness
  /// Cells around a rough one that are refined with it. The grid is made anew before the fastest
  /// wave has crossed them. 0 stands for 3/8 of a block.
  int margin = 0;
  Zone zones[most_zones] = {};
  int zone_count = 0;

  double courant = 0.8;  // of the sum over the axes
  bool refluxes = true;  // without this, nothing is conserved between levels
};

/// Throws std::invalid_argument.
void check_grid(const Grid& grid);

struct Block {
  bool operator==(const Block&) const = default;
  /// By level, then with x fastest.
  bool operator<(const Block& other) const {
    return std::array{level, at[2], at[1], at[0]} <
           std::array{other.level, other.at[2], other.at[1], other.at[0]};
  }
  PLAIT_HD Block parent() const { return {level - 1, {at[0] / 2, at[1] / 2, at[2] / 2}}; }
  /// Its number among its siblings.
  PLAIT_HD int birth() const { return at[0] % 2 + at[1] % 2 * 2 + at[2] % 2 * 4; }
  PLAIT_HD Block child(int number) const {
    return {level + 1,
            {2 * at[0] + number % 2, 2 * at[1] + number / 2 % 2, 2 * at[2] + number / 4}};
  }
  /// One of 27: itself or a block that touches it, x fastest.
  PLAIT_HD Block towards(int way) const {
    return {level, {at[0] + way % 3 - 1, at[1] + way / 3 % 3 - 1, at[2] + way / 9 - 1}};
  }
  /// A cell of the block, x fastest, counted over the whole level.
  PLAIT_HD Place cell(int axes, int number) const {
    const int side = block_side(axes);
    return {at[0] * side + number % side, at[1] * side + number / side % side,
            at[2] * side + number / (side * side)};
  }

  int level;
  Place at;
};

}  // namespace plait::flow
