#pragma once

#include <vector>

#include "plait/local/sweep/series_boxes.hpp"
#include "plait/local/sweep/sweep.hpp"
#include "plait/local/sweep/tiling.hpp"

namespace plait::local {

/// A sink as arrays that tasks can write, a step's lines at a time. It does nothing without one.
class Drain {
 public:
  /// Steps whose results are being written or delivered at one time.
  static constexpr int depth = 2;

  /// Whether results pass through memory of the sweep's, which then counts towards its budget.
  static bool holds_results(const Sink& sink, bool on_gpu);

  Drain(Context& ctx, const Sink& sink, Index frames, int parts, Index voxels, bool on_gpu,
        const TilePlan& plan);

  Access<float> room_for(const Item& item) const;
  SeriesOut locate(const View<float>& room, const TilePlan::Step& step) const;
  /// Submits the passing on of an item's results, while later steps run.
  Task deliver(const Item& item) const;

 private:
  void pass_on(const View<const float>& buffer, Range lines) const;

  Context& ctx_;
  const Sink& sink_;
  const SeriesBoxes boxes_;
  const Index voxels_;
  const bool on_gpu_;
  const TilePlan& plan_;
  Array<float> whole_;
  std::vector<Array<float>> buffers_;  // with the tile's lines alone, one after another
};

}  // namespace plait::local
