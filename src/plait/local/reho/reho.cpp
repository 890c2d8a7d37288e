#include "plait/local/reho/reho.hpp"

#include "plait/local/ranks/ranks.hpp"
#include "plait/local/reho/kernels.hpp"

namespace plait {
namespace local {
namespace {

/// A CPU thread takes a patch of neighbouring lines, whose shared rows then come from its cache.
constexpr Index patch_width = 32;

Range part_of(Range whole, Index part, Index parts) {
  return {whole.begin + whole.size() * part / parts,
          whole.begin + whole.size() * (part + 1) / parts};
}

class Reho final : public Analysis {
 public:
  Reho(const Series& series, int min_neighbours)
      : series_(series), min_neighbours_(min_neighbours) {}

  Needs needs() const override {
    const Index length = series_.length();
    return {.maps = 2,
            .row_bytes = length * (has_short_ranks(length) ? 2 : 4),
            .thread_bytes = rank_thread_bytes(length, level_)};
  }
  Index gpu_intake_bytes(Index voxels) const override {
    return rank_scratch_bytes(series_.type, series_.length(), voxels);
  }

  void prepare(const Intake& intake) const override { rank_on_cpu(intake, level_); }
  void prepare(Stream stream, const Intake& intake) const override { rank_on_gpu(stream, intake); }

  void analyse(const Slab& slab) const override {
    const Range zs = slab.planes();
    // A large shape's list of rows would outgrow the cache.
    const Index side = slab.run_count <= 64 ? cpu_patch_planes : slab.run_count <= 256 ? 2 : 1;
    const Index deep = ceil_div(zs.size(), side);
    const Index counts[] = {ceil_div(slab.xs.size(), patch_width),
                            ceil_div(slab.ys.size(), side * side / ceil_div(zs.size(), deep)),
                            deep};
    parallel_for({0, counts[0] * counts[1] * counts[2]}, [&](Range patches) {
      for (Index i = patches.begin; i < patches.end; ++i) {
        const Box patch{{part_of(slab.xs, i / counts[1] % counts[0], counts[0]),
                         part_of(slab.ys, i % counts[1], counts[1]),
                         part_of(zs, i / counts[1] / counts[0], counts[2]),
                         {0, 1}}};
        with_simd(level_,
                  [&](auto level) { concordance_of_patch<level()>(slab, min_neighbours_, patch); });
      }
    });
  }
  void analyse(Stream stream, const Slab& slab) const override {
    concordance_on_gpu(stream, slab, min_neighbours_);
  }

 private:
  const Series series_;
  const int min_neighbours_;
  const SimdLevel level_ = simd_level();
};

}  // namespace

double reho_seconds_per_value(const Neighbourhood& neighbourhood, Index length) {
  constexpr Index any = Neighbourhood::most_voxels;
  constexpr double slowdown[] = {4, 1.6, 1};  // by SimdLevel
  const double runs = neighbourhood.runs({any, any, any}, false).size();
  const double in_packs = (2 + 0.06 * runs) * slowdown[static_cast<int>(simd_level())];
  const double by_comparison = has_short_ranks(length) ? 0 : 70;
  const double for_each_voxel = 4.0 * neighbourhood.size();
  return (in_packs + by_comparison + for_each_voxel / length) * 1e-9;
}

}  // namespace local

RehoResult reho(Context& ctx, const Source& source, const RehoOptions& options) {
  static_assert(local::w_map == 1);
  const Scope scope{options.neighbourhood, options.mask, {}, options.memory, options.progress};
  local::check_input(source, scope);
  const local::Reho analysis(source.analysed(), options.min_neighbours);
  return {local::sweep(ctx, source, analysis, scope).maps, source.series.voxels(), scope,
          options.min_neighbours};
}

}  // namespace plait
