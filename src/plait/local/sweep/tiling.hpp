// How a volume is cut so that the sweep keeps within a memory budget. Nothing here runs a task.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "plait/local/slab/slab.hpp"
#include "plait/patterns/tiles.hpp"

namespace plait::local {

struct SweepGeometry {
  std::array<Index, 3> grid;
  std::array<Index, 3> reach;          // of the neighbourhood
  std::span<const std::uint8_t> mask;  // empty if every voxel is in
  std::span<const std::uint8_t> centres;
  bool slides = false;  // as in Needs
};

struct SweepCosts {
  Index ring_bytes_per_voxel;
  Index intake_bytes_per_voxel;  // over all buffers; 0 if the series is used in place
  Index largest_intake;          // voxels
  Index preferred_bytes;         // exceeded only to keep halos cheap
  Index budget;
  Index planes_at_once = 0;          // that an analysis waits for, if memory allows
  Index result_bytes_per_voxel = 0;  // over all buffers
};

/// Tiles span all z, and are as large as the budget allows: most often there is one.
struct Tiling {
  /// Throws OutOfMemory if no tiling fits.
  Tiling(const SweepGeometry& geometry, SweepCosts costs);

  std::vector<Tile> tiles(const SweepGeometry& geometry) const;

  Index width, height;
  Index intake;  // voxels of the volume that one step reads
  Index planes_at_once;
  bool limits_lines;  // to about as many voxels, since results take room
};

/// The order in which one tile is prepared and analysed.
struct TilePlan {
  /// Steps that may prepare while an earlier one still analyses.
  static constexpr int steps_ahead = 2;

  struct Step {
    Range slots;   // to prepare
    Range voxels;  // of the volume, holding those
    Range lines;   // that can then be analysed
    Range lines_read;
    Range slots_read;
    Range lines_related;  // those of `lines_read` that no earlier step read
    Range slots_related;
    Range strips;
  };

  TilePlan(const SweepGeometry& geometry, const Tile& tile, const Tiling& tiling);

  /// Fills `strips`, and each step's range of them.
  void list_strips(const SweepGeometry& geometry);

  bool is_whole() const { return centres.size() == grid[0] * grid[1] * grid[2]; }
  /// The volume's voxel at the start of one of the region's lines.
  Index voxel_at(Index line) const {
    const Range ys = region[1];
    return region[0].begin + grid[0] * (ys.begin + line % ys.size() + grid[1] * (line / ys.size()));
  }
  /// The volume's voxels from the first of these lines to the last.
  Range voxels_of(Range lines) const {
    return {voxel_at(lines.begin), voxel_at(lines.end - 1) + region[0].size()};
  }

  std::array<Index, 3> grid;
  Box centres;
  Box region;  // with the halo
  /// Empty if the region is the whole volume and there is no mask.
  std::vector<std::int32_t> slot_of_voxel;  // of the region
  std::vector<std::int32_t> voxel_of_slot;  // of the volume
  std::vector<Step> steps;
  std::vector<Strip> strips;
  Index ring_capacity = 1;

 private:
  std::vector<Index> number_slots(const SweepGeometry& geometry);
};

}  // namespace plait::local
