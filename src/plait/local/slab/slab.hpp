// What the sweep gives an analysis's kernels, on either device. Here x is whichever spatial axis
// varies fastest in the series.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "plait/io/data_type.hpp"
#include "plait/local/neighbourhood.hpp"
#include "plait/local/slab/tables.hpp"
#include "plait/local/slab/workspace.hpp"
#include "plait/runtime/box.hpp"

namespace plait::local {

/// The narrowest of float and double that holds the values of a stored type.
template <class Stored>
using ValueOf =
    std::conditional_t<sizeof(Stored) <= 2 || std::is_same_v<Stored, float>, float, double>;

/// The prepared series of the voxels that are still needed. A voxel's slot is its number among
/// those in the mask, and slots take the ring's rows in turn.
struct Ring {
  static constexpr int alignment = 64;  // a row is zero from its series' end to a multiple of this

  PLAIT_HD int row_of(int slot) const {
    const int row = slot - first_slot;
    return row < capacity ? row : row - capacity;
  }
  template <class T>
  PLAIT_HD T* series(int row) const {
    return reinterpret_cast<T*>(rows + row * pitch);
  }
  template <class T>
  PLAIT_HD T* pairs_of(int row) const {
    return reinterpret_cast<T*>(pairs + row * pair_pitch);
  }

  std::byte* rows = nullptr;
  double* norms = nullptr;  // each row's sum of squares; 0, like the row, if the voxel is dropped
  Index pitch = 0;          // bytes
  int used_bytes = 0;       // of a row, with the zeros
  int capacity = 0;
  int first_slot = 0;  // the slot in row 0, at most `capacity` before any that a task uses
  std::byte* pairs = nullptr;
  Index pair_pitch = 0;
};

/// Raw series to be turned into rows of the ring.
struct Intake {
  /// The element at which a slot's series starts.
  PLAIT_HD Index start_of(Index slot) const {
    return ((voxels != nullptr ? voxels[slot - slots.begin] : slot) - first_voxel) * voxel_stride;
  }

  /// On the host.
  double value(Index slot, int time) const {
    return io::visit_type(type, [&]<class Stored>(Stored) {
      return static_cast<double>(
          static_cast<const Stored*>(data)[start_of(slot) + time * time_stride]);
    });
  }

  const void* data = nullptr;
  io::DataType type{};
  Index first_voxel = 0;
  Index voxel_stride = 0;  // elements
  Index time_stride = 0;
  int length = 0;
  double slope = 1, intercept = 0;
  Range slots;
  const std::int32_t* voxels = nullptr;  // for each of `slots`; null if slots are voxels
  Ring ring;
  Workspace workspace;
  Tables tables;
};

/// A part of the volume: a range of x and y, with its halo, through all z.
struct TileGrid {
  static constexpr int absent = -1;

  /// The voxel's slot, or `absent` if it is outside the tile or the mask.
  PLAIT_HD int slot_at(int x, int y, int z) const {
    if (x < 0 || x >= size[0] || y < 0 || y >= size[1] || z < 0 || z >= size[2]) return absent;
    const int voxel = x + size[0] * (y + size[1] * z);
    return slots != nullptr ? slots[voxel - first_listed] : voxel;
  }

  int size[3] = {};
  const std::int32_t* slots = nullptr;  // null if every voxel has one
  int first_listed = 0;
};

/// On the CPU a slab spans this many planes, so that a thread uses each row that it fetches often.
inline constexpr int cpu_patch_planes = 4;

/// The first of every analysis's maps holds the number of neighbours.
inline constexpr int count_map = 0;

/// The centres among a few voxels that follow one another along x.
struct Strip {
  static constexpr int width = 8;

  PLAIT_HD bool has(int place) const { return (members >> place & 1) != 0; }
  /// A centre's number in the tile. With `width`, that of the next strip's first.
  PLAIT_HD int number_at(int place) const {
    int number = first;
    for (int i = 0; i < place; ++i) number += has(i) ? 1 : 0;
    return number;
  }

  int x, y, z;
  int first;
  unsigned members;  // a bit for each place
};

/// The series of results. Strides count floats.
struct SeriesOut {
  PLAIT_HD float* at(int x, int y, int z) const {
    return data + (origin + x * strides[0] + y * strides[1] + z * strides[2]);
  }
  PLAIT_HD void put(float* element, int part, double value) const {
    if (wide) {
      reinterpret_cast<double*>(element)[part] = value;
    } else {
      element[part] = static_cast<float>(value);
    }
  }

  float* data = nullptr;  // null if it is not wanted
  Index origin = 0;
  Index strides[3] = {};
  Index frame_stride = 0;
  int frames = 0;
  int floats = 1;     // of an element
  bool wide = false;  // its parts are doubles
};

/// Centres whose neighbours are all in the ring. Coordinates are the tile's. For `relate`, the
/// lines are those that have come into reach, halo included.
struct Slab {
  /// The ring's row for a voxel, or TileGrid::absent.
  PLAIT_HD int row_at(int x, int y, int z) const {
    const int slot = grid.slot_at(x, y, z);
    return slot == TileGrid::absent ? slot : ring.row_of(slot);
  }
  PLAIT_HD bool has_line(Index y, Index z) const {
    return ys.contains(y) && lines.contains(y + grid.size[1] * z);
  }
  Range planes() const { return {lines.begin / grid.size[1], ceil_div(lines.end, grid.size[1])}; }
  PLAIT_HD float& output(int map, int x, int y, int z) const {
    return maps[map * map_stride + voxel_at(x, y, z) - first_mapped];
  }
  /// Its number in the whole volume.
  PLAIT_HD Index voxel_at(int x, int y, int z) const {
    return origin + x + y * volume_strides[0] + z * volume_strides[1];
  }

  TileGrid grid;
  Range xs, ys;  // the tile without its halo
  Range lines;   // of voxels along x, numbered y + z * grid.size[1]
  Range lines_read;
  Ring ring;
  int length = 0;
  const Run* runs = nullptr;
  int run_count = 0;
  int widest_half = 0;

  // If the analysis needs them. Neighbouring strips lie close together.
  const Strip* strips = nullptr;
  const Strip* strips_on_host = nullptr;
  int strip_count = 0;
  bool has_gaps = false;  // some voxels may be in no strip

  Workspace workspace;
  Tables tables;

  // Every voxel of the lines gets a value in every map and frame, outside the mask too.
  float* maps = nullptr;
  int map_count = 0;
  Index map_stride = 0;
  Index first_mapped = 0;  // the voxel at `maps`
  Index origin = 0;        // the tile's first voxel
  Index volume_strides[2] = {};
  SeriesOut out;
  float* tallies = nullptr;
};

}  // namespace plait::local
