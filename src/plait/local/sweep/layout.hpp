// How a sweep spends its memory.
#pragma once

#include <vector>

#include "plait/local/sweep/sweep.hpp"
#include "plait/local/sweep/tiling.hpp"

namespace plait::local {

/// Everything that is fixed before the first task.
struct Layout {
  Layout(const Context& ctx, const Source& source, const Analysis& analysis, const Scope& scope,
         const Sink& sink);

  /// What a tile's tasks take turns to work in.
  Index workspace_bytes(const TilePlan& plan) const;

  Needs needs;
  bool on_gpu;
  std::vector<Run> runs;
  SweepGeometry geometry;
  Index used_bytes, pitch, pair_pitch;  // of a row of the ring
  SweepCosts costs;
  int threads;
  Index thread_bytes;

 private:
  Index most_workspace_ = 0;
};

}  // namespace plait::local
