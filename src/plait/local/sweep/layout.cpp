#include "plait/local/sweep/layout.hpp"

#include <algorithm>

#include "plait/local/cleaning/cleaner.hpp"
#include "plait/local/sweep/drain.hpp"
#include "plait/local/sweep/feed.hpp"
#include "plait/runtime/machine.hpp"

namespace plait::local {
namespace {

constexpr Index megabyte = 1 << 20;
/// For a step's rows and for the GPU's workspace: enough for any launch to fill the GPU.
constexpr Index ample = 4096 * megabyte;

/// Raw bytes for one step: enough to keep the device busy, and few enough for steps to overlap.
Index step_bytes(bool on_gpu, int threads, const Source& source) {
  if (on_gpu) return (source.series.memory == Memory::device ? 1024 : 32) * megabyte;
  return std::clamp<Index>(threads, source.read ? 16 : 4, 64) * megabyte;
}

Index cleaning_thread_bytes(const Source& source) {
  return source.cleaner ? 64 * (source.series.length() + source.cleaner->plan().room()) : 1;
}

}  // namespace

Layout::Layout(const Context& ctx, const Source& source, const Analysis& analysis,
               const Scope& scope, const Sink& sink)
    : needs(analysis.needs()),
      on_gpu(ctx.has_gpu() && needs.has_gpu_code),
      runs(stored_runs(source.series, scope.neighbourhood)),
      geometry{stored_grid(source.series), reach_of(runs), scope.mask, scope.centres, needs.slides},
      used_bytes(round_up(needs.row_bytes, Ring::alignment)),
      // On the CPU an odd number of cache lines, so that rows spread over the cache's sets.
      pitch(on_gpu ? used_bytes : used_bytes | Ring::alignment),
      pair_pitch(round_up(needs.pair_bytes, Ring::alignment)),
      threads(ctx.threads()),
      thread_bytes(
          round_up(greater(needs.thread_bytes, cleaning_thread_bytes(source)), Ring::alignment)) {
  const Series& series = source.series;
  const Index in_memory = on_gpu             ? ctx.device_budget()
                          : scope.memory > 0 ? scope.memory
                                             : available_memory() / 4 * 3;
  const Index share = in_memory / 4;
  if (on_gpu) {
    const Index strip_bytes = needs.centre_bytes * Strip::width;
    most_workspace_ = strip_bytes > 0 ? greater(lesser(share, ample), strip_bytes) : 0;
  } else if (share / thread_bytes < threads) {
    threads = static_cast<int>(greater(share / thread_bytes, 1));
    most_workspace_ = threads * thread_bytes;
  }
  const Index working = on_gpu ? most_workspace_ : lesser(threads * thread_bytes, share);
  const Index maps_bytes = needs.maps * series.voxels() * Index{sizeof(float)};
  costs.budget =
      greater(in_memory - maps_bytes - std::ssize(needs.tables) - working, in_memory / 2);

  const Index series_bytes = series.length() * series.element_bytes();
  const bool buffered = source.read || on_gpu == (series.memory == Memory::host);
  costs.planes_at_once = on_gpu ? 0 : cpu_patch_planes;
  costs.ring_bytes_per_voxel = pitch + pair_pitch + Index{sizeof(double)};
  costs.intake_bytes_per_voxel =
      Feed::depth * ((buffered ? series_bytes : 0) + (on_gpu ? analysis.gpu_intake_bytes(1) : 0));
  if (source.cleaner) {
    const Series cleaned = source.analysed();
    costs.intake_bytes_per_voxel +=
        Feed::depth * (cleaned.length() * cleaned.element_bytes() +
                       (on_gpu ? source.cleaner->plan().room() * 8 : 0));
  }
  if (Drain::holds_results(sink, on_gpu)) {
    costs.result_bytes_per_voxel = Drain::depth * needs.frames * series.parts * (sink.wide ? 8 : 4);
  }
  // A GPU cleans each series on one thread, so a step must have many, however long they are.
  const Index fewest = on_gpu && source.cleaner ? 2048 : 16;
  costs.largest_intake =
      greater(lesser(greater(step_bytes(on_gpu, ctx.threads(), source) / series_bytes, fewest),
                     ample / costs.ring_bytes_per_voxel),
              16);
  if (source.read && scope.memory > 0) {
    costs.largest_intake =
        std::clamp<Index>(scope.memory / (2 * Feed::depth * series_bytes), 1, costs.largest_intake);
  }
  // Pairs make a halo dear, and small tiles make small writes.
  const Index modest = (pair_pitch > 0 || costs.result_bytes_per_voxel > 0 ? 512 : 100) * megabyte;
  costs.preferred_bytes = on_gpu        ? costs.budget
                          : source.read ? greater(series.bytes(), modest)
                                        : modest;
}

Index Layout::workspace_bytes(const TilePlan& plan) const {
  if (!on_gpu) return most_workspace_;
  Index strips = 0;
  for (const TilePlan::Step& step : plan.steps) strips = greater(strips, step.strips.size());
  return lesser(strips * Strip::width * needs.centre_bytes, most_workspace_);
}

}  // namespace plait::local
