#include "plait/local/patch/patch_analysis.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace plait::local {

Index patch_size(const Series& series, const Neighbourhood& neighbourhood) {
  const Index size = std::ssize(offsets_of(stored_runs(series, neighbourhood)));
  if (size <= most_patch_voxels) return size;
  throw std::invalid_argument(fmt::format(
      "the neighbourhood has {} voxels, and this analysis takes at most {}; choose a smaller one",
      size, most_patch_voxels));
}

PatchAnalysis::PatchAnalysis(const Series& series, const Neighbourhood& neighbourhood, bool slides,
                             bool raw)
    : runs(stored_runs(series, neighbourhood)),
      plan{{series.length(), series.parts, raw}, {runs, slides, store}} {
  patch_size(series, neighbourhood);
}

Needs PatchAnalysis::needs() const {
  Needs result{.maps = count_map + 1,
               .row_bytes = plan.format.bytes(),
               .pair_bytes = pairs ? pairs->bytes() : 0,
               .tables = store.bytes(),
               .strips = true,
               .slides = plan.stencil.slides};
  const auto list_bytes = [&](int centres) {
    Arena arena;
    const Patches patches(arena, plan.stencil.size(), centres);
    return arena.used();
  };
  result.centre_bytes = list_bytes(1);
  result.thread_bytes = list_bytes(most_cpu_strips * Strip::width);
  add_needs(result);
  result.thread_bytes = greater(result.thread_bytes, row_thread_bytes(plan.format));
  return result;
}

void PatchAnalysis::prepare(const Intake& intake) const {
  // Whole packs at every level, and enough values to be worth a thread.
  const Index job = round_up(ceil_div(64'000, intake.length), 16);
  intake.workspace.share(ceil_div(intake.slots.size(), job), [&](Range jobs, std::byte* memory) {
    for (Index i = jobs.begin; i < jobs.end; ++i) {
      const Index first = intake.slots.begin + i * job;
      const Range slots{first, lesser(first + job, intake.slots.end)};
      with_simd(level, [&](auto is) { prepare_rows<is()>(intake, plan.format, slots, memory); });
      extend_rows(intake, slots);
    }
  });
}

void PatchAnalysis::prepare(Stream stream, const Intake& intake) const {
  prepare_rows_on_gpu(stream, intake, plan.format);
  extend_rows(stream, intake);
}

void PatchAnalysis::relate(const Slab& slab) const {
  if (pairs) multiply_pairs_on_cpu(slab, *pairs, level);
}

void PatchAnalysis::relate(Stream stream, const Slab& slab) const {
  if (pairs) multiply_pairs_on_gpu(stream, slab, *pairs);
}

void PatchAnalysis::analyse(const Slab& slab) const {
  parallel_for({0, slab.has_gaps ? slab.map_count + slab.out.frames : 0}, [&](Range layers) {
    for (Index layer = layers.begin; layer < layers.end; ++layer) {
      for (Index line = slab.lines.begin; line < slab.lines.end; ++line) {
        clear_line(Solo{}, slab, line, layer);
      }
    }
  });
  const Index job = std::clamp(slab.strip_count / (4 * slab.workspace.threads), 2, most_cpu_strips);
  slab.workspace.share(ceil_div(slab.strip_count, job), [&](Range jobs, std::byte* memory) {
    for (Index i = jobs.begin; i < jobs.end && !slab.workspace.is_stopping(); ++i) {
      Arena arena(memory);
      analyse_strips(slab, {i * job, lesser((i + 1) * job, slab.strip_count)}, arena);
    }
  });
}

void PatchAnalysis::analyse(Stream stream, const Slab& slab) const {
  if (slab.has_gaps) clear_on_gpu(stream, slab);
  if (slab.strip_count > 0) analyse_strips(stream, slab);
}

void PatchAnalysis::analyse_strips(const Slab& slab, Range strips, Arena& arena) const {
  const Patches patches = patches_of(arena, slab, plan.stencil, strips);
  for (const Strip& strip : std::span(patches.strips, patches.strip_count)) {
    for (int place = 0; place < Strip::width; ++place) {
      if (strip.has(place)) patches.list(Solo{}, slab, plan, strip, place);
    }
  }
  analyse_patches(slab, patches, arena);
}

void PatchAnalysis::analyse_strips(Stream stream, const Slab& slab) const {
  const Index room = slab.workspace.bytes / (needs().centre_bytes * Strip::width);
  const Index batches = ceil_div(slab.strip_count, room);
  for (Index i = 0; i < batches; ++i) {
    Arena arena(slab.workspace.memory);
    const Patches patches =
        patches_of(arena, slab, plan.stencil,
                   {slab.strip_count * i / batches, slab.strip_count * (i + 1) / batches});
    list_on_gpu(stream, slab, plan, patches);
    analyse_patches(stream, slab, patches, arena);
  }
}

double cpu_seconds_for(double operations) {
  constexpr double slowdown[] = {5, 2, 1};  // by SimdLevel
  return operations * slowdown[static_cast<int>(simd_level())] / 15e9;
}

}  // namespace plait::local
