// The neighbourhoods of some strips' centres, each as a list of rows.
#pragma once

#include "plait/local/patch/rows.hpp"
#include "plait/local/patch/stencil.hpp"

namespace plait::local {

/// A voxel's row, or TileGrid::absent if it has none or was dropped.
PLAIT_HD inline int usable_row(const Slab& slab, int x, int y, int z) {
  const int row = slab.row_at(x, y, z);
  return row != TileGrid::absent && slab.ring.norms[row] > 0 ? row : TileGrid::absent;
}

/// That a CPU thread takes at a time.
inline constexpr int most_cpu_strips = 16;

struct Centre {
  int x, y, z;
  int row;
  int own;      // its number among its neighbours
  int count;    // of usable neighbours; 0, with none listed, if it is dropped
  double unit;  // the sum of their lengths
};

/// What every analysis of patches knows.
struct PatchPlan {
  RowFormat format;
  Stencil stencil;
};

struct Patches {
  PLAIT_INLINE Patches(Arena& arena, int neighbours, int count)
      : size(count),
        pitch(neighbours),
        centres(arena.take<Centre>(count)),
        rows(arena.take<int>(Index{count} * neighbours)) {}

  /// Spare lanes of a pack repeat the last centre.
  PLAIT_INLINE const Centre& centre(int number) const { return centres[lesser(number, size - 1)]; }
  PLAIT_INLINE const int* rows_of(int number) const {
    return rows + lesser(number, size - 1) * pitch;
  }

  /// Lists one centre, and writes its count to the map.
  template <class Crew>
  PLAIT_INLINE void list(const Crew& crew, const Slab& slab, const PatchPlan& plan,
                         const Strip& strip, int place) const {
    const int number = strip.number_at(place) - first_number;
    const int x = strip.x + place, y = strip.y, z = strip.z;
    const Stencil& stencil = plan.stencil;
    const Offset middle = stencil.middle_for(slab.grid, x, y, z);
    const Offset* offsets = slab.tables[stencil.neighbours];
    const int own_row = slab.row_at(x, y, z);
    const bool usable = slab.ring.norms[own_row] > 0;
    int count = 0, own = 0;
    double unit = 0;
    for (int j = crew.rank; j < pitch; j += Crew::size) {
      const Offset offset = offsets[j];
      const int row =
          usable ? usable_row(slab, middle.x + offset.x, middle.y + offset.y, middle.z + offset.z)
                 : TileGrid::absent;
      rows[Index{number} * pitch + j] = row;
      if (row == TileGrid::absent) continue;
      ++count;
      own += row == own_row ? j : 0;
      unit += plan.format.scale(slab.ring, row).length;
    }
    const Centre result{x, y, z, own_row, crew.sum(own), crew.sum(count), crew.sum(unit)};
    if (crew.rank != 0) return;
    centres[number] = result;
    slab.output(count_map, x, y, z) = result.count;
  }

  int size;
  int pitch;
  Centre* centres;
  int* rows;  // TileGrid::absent for a neighbour that is not usable
  const Strip* strips = nullptr;
  int strip_count = 0;
  int first_number = 0;  // of the first centre, in the tile
};

/// The patches of a range of the slab's strips, not yet listed.
inline Patches patches_of(Arena& arena, const Slab& slab, const Stencil& stencil, Range strips) {
  const int first = slab.strips_on_host[strips.begin].first;
  Patches patches(arena, stencil.size(),
                  slab.strips_on_host[strips.end - 1].number_at(Strip::width) - first);
  patches.strips = slab.strips + strips.begin;
  patches.strip_count = static_cast<int>(strips.size());
  patches.first_number = first;
  return patches;
}

/// Calls `function(lane, centre)` for the centres in a pack's lanes.
template <class V, class Function>
PLAIT_INLINE void each_centre(const Patches& patches, int first, const Function& function) {
  for (int lane = 0; lane < lanes_in<V> && first + lane < patches.size; ++lane) {
    function(lane, patches.centres[first + lane]);
  }
}

/// In each lane, `function(centre)`.
template <class V, class Function>
PLAIT_INLINE V of_centres(const Patches& patches, int first, const Function& function) {
  return each_lane<V>([&](int lane) { return function(patches.centre(first + lane)); });
}

/// In each lane, `function(row, centre)` for that centre's neighbour j, or 0 if it is not usable.
template <class V, class Function>
PLAIT_INLINE V of_neighbour(const Patches& patches, int first, int j, const Function& function) {
  return each_lane<V>([&](int lane) {
    const int row = patches.rows_of(first + lane)[j];
    return row == TileGrid::absent ? 0 : function(row, patches.centre(first + lane));
  });
}

/// Sets one map or frame to 0 along one of the slab's lines. Frames are numbered after the maps.
template <class Crew>
PLAIT_INLINE void clear_line(const Crew& crew, const Slab& slab, Index line, int layer) {
  const int y = line % slab.grid.size[1], z = line / slab.grid.size[1];
  if (!slab.ys.contains(y)) return;
  const SeriesOut& out = slab.out;
  const int frame = layer - slab.map_count;
  const Index count = slab.xs.size() * (frame < 0 ? 1 : out.floats);
  // With time fastest a line is one stretch, of which each frame stands for a piece.
  float* const start = frame < 0
                           ? &slab.output(layer, slab.xs.begin, y, z)
                           : out.at(slab.xs.begin, y, z) +
                                 frame * (out.strides[0] > out.floats ? count : out.frame_stride);
  for (Index i = crew.rank; i < count; i += Crew::size) start[i] = 0;
}

/// Writes every `step`th value of a centre's series as it was prepared, and with value 0 its count.
PLAIT_INLINE void write_series(const Slab& slab, const RowFormat& format, const Strip& strip,
                               int place, int first, int step) {
  const SeriesOut out = slab.out;
  const int x = strip.x + place, row = slab.row_at(x, strip.y, strip.z);
  const float* const values = slab.ring.series<float>(row);
  const RowScale scale = format.scale(slab.ring, row);
  if (first == 0) slab.output(count_map, x, strip.y, strip.z) = slab.ring.norms[row] > 0 ? 1 : 0;
  float* const start = out.at(x, strip.y, strip.z);
  for (int t = first; t < format.length; t += step) {
    out.put(start + t * out.frame_stride, 0, scale.mean[0] + scale.length * values[t]);
  }
}

/// The same for all values of all the strips' centres.
template <SimdLevel level>
void write_strips(const Slab& slab, const RowFormat& format, Range strips);
void write_strips_on_gpu(Stream stream, const Slab& slab, const RowFormat& format);
void clear_on_gpu(Stream stream, const Slab& slab);
void list_on_gpu(Stream stream, const Slab& slab, const PatchPlan& plan, const Patches& patches);

}  // namespace plait::local
