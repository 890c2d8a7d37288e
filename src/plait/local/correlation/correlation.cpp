#include "plait/local/correlation/correlation.hpp"

#include "plait/local/correlation/kernels.hpp"
#include "plait/local/patch/patch_analysis.hpp"

namespace plait {
namespace local {
namespace {

class Correlation final : public PatchAnalysis {
 public:
  Correlation(const Series& series, const Neighbourhood& shape) : PatchAnalysis(series, shape) {}

 private:
  void add_needs(Needs& needs) const override {
    needs.maps = pairwise_map + 1;
    needs.centre_bytes = 0;
    needs.thread_bytes = cpu_addend_count(plan) * Index{sizeof(Addend)};
  }
  void analyse_strips(const Slab& slab, Range strips, Arena& arena) const override {
    with_simd(level, [&](auto is) {
      correlate_strips<is()>(slab, plan, strips, arena.take<Addend>(cpu_addend_count(plan)));
    });
  }
  void analyse_strips(Stream stream, const Slab& slab) const override {
    correlate_on_gpu(stream, slab, plan);
  }
};

}  // namespace
}  // namespace local

CorrelationResult correlation(Context& ctx, const Source& source, const Scope& scope) {
  static_assert(local::with_centre_map == 1 && local::pairwise_map == 2);
  local::check_input(source, scope);
  const local::Correlation analysis(source.analysed(), scope.neighbourhood);
  return {local::sweep(ctx, source, analysis, scope).maps, source.series.voxels(), scope};
}

}  // namespace plait
