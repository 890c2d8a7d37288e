#include "plait/local/residuals/residuals.hpp"

#include "plait/local/patch/patch_analysis.hpp"

namespace plait {
namespace local {
namespace {

class Residuals final : public PatchAnalysis {
 public:
  Residuals(const Series& series, const Neighbourhood& shape, bool raw)
      : PatchAnalysis(series, shape, false, raw) {}

 private:
  void add_needs(Needs& needs) const override {
    needs.frames = plan.format.length;
    needs.centre_bytes = 0;
  }
  void analyse_strips(const Slab& slab, Range strips, Arena& /*arena*/) const override {
    with_simd(level, [&](auto is) { write_strips<is()>(slab, plan.format, strips); });
  }
  void analyse_strips(Stream stream, const Slab& slab) const override {
    write_strips_on_gpu(stream, slab, plan.format);
  }
};

}  // namespace
}  // namespace local

Maps residuals(Context& ctx, const Source& source, const Sink& sink, Scope scope) {
  local::check_input(source, scope);
  if (!sink) throw std::invalid_argument("the residuals' sink is empty");
  scope.neighbourhood = Neighbourhood::box(1, 1, 1);
  const bool is_copy = !source.cleaner && !sink.wide;
  const local::Residuals analysis(source.analysed(), scope.neighbourhood, is_copy);
  return {local::sweep(ctx, source, analysis, scope, sink).maps, source.series.voxels(), scope};
}

}  // namespace plait
