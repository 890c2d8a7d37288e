// A neighbourhood's shape, as the tables that kernels walk.
#pragma once

#include <vector>

#include "plait/local/slab/slab.hpp"

namespace plait::local {

struct Offset {
  int x, y, z;
};

/// One of the rows that a strip's neighbourhoods hold, seen from its first voxel.
struct Term {
  Offset offset;
  int half;         // of its run
  int middle;       // the number of the neighbour in the middle of that run
  bool ends_group;  // terms of a group lie in the same centres' neighbourhoods
};

struct Stencil {
  Stencil(const std::vector<Run>& runs, bool moves_inward, TableStore& store);

  /// The middle of a voxel's patch, which is the voxel unless the shape slides.
  PLAIT_HD Offset middle_for(const TileGrid& grid, int x, int y, int z) const {
    if (!slides) return {x, y, z};
    const auto inside = [&](int axis, int at, int half) {
      return static_cast<int>(lesser(greater(at, half), grid.size[axis] - 1 - half));
    };
    return {inside(0, x, reach.x), inside(1, y, reach.y), inside(2, z, reach.z)};
  }
  PLAIT_HD int size() const { return neighbours.size; }

  Table<Offset> neighbours;  // in the order of their slots
  Table<Term> terms;
  Offset reach{};
  bool slides;
};

/// The voxels of `runs`, in the order of their slots.
std::vector<Offset> offsets_of(const std::vector<Run>& runs);

}  // namespace plait::local
