#include "plait/local/components/components.hpp"

#include <algorithm>

namespace plait::local {
namespace {

double by_voxel_operations(double n, double length) { return n * n * n * 2 / 3 + 8 * n * length; }

/// Outer products run about twice as fast as the reduction.
double by_time_operations(double n, double length) {
  return length * length * (length * 2 / 3 + n / 4 + 8);
}

}  // namespace

double component_operations(Index neighbours, Index length) {
  return std::min(by_voxel_operations(neighbours, length), by_time_operations(neighbours, length)) +
         4000.0 * std::min(neighbours, length);
}

Components::Components(const Context& ctx, const Series& series, const Neighbourhood& shape,
                       bool slides, Keep keep)
    : PatchAnalysis(series, shape, slides), on_gpu_(ctx.has_gpu()), settings_{plan} {
  const int n = plan.stencil.size(), length = plan.format.length;
  settings_.keep = keep;
  settings_.by_time = length < n && by_time_operations(n, length) < by_voxel_operations(n, length);
  if (settings_.by_time) return;
  settings_.pairs =
      pairs.emplace(runs, std::vector<Segment>{{0, plan.format.padded * series.parts}}, plan.format,
                    settings_.denoises(), on_gpu_, store);
}

void Components::add_needs(Needs& needs) const {
  needs.maps = (settings_.denoises() ? deficient_map : share_map) + 1;
  needs.frames = plan.format.length;
  if (on_gpu_) needs.centre_bytes += component_centre_bytes(settings_);
  with_simd(level, [&](auto is) { needs.thread_bytes += component_thread_bytes<is()>(settings_); });
}

void Components::analyse_patches(const Slab& slab, const Patches& patches, Arena& arena) const {
  with_simd(level, [&](auto is) { find_components<is()>(slab, settings_, patches, arena); });
}

void Components::analyse_patches(Stream stream, const Slab& slab, const Patches& patches,
                                 Arena& arena) const {
  find_components_on_gpu(stream, slab, settings_, patches, arena);
}

}  // namespace plait::local
