#include "plait/local/results/mean_image.hpp"

#include <limits>

#include "plait/local/patch/patch_analysis.hpp"

namespace plait {
namespace local {
namespace {

class MeanImage final : public PatchAnalysis {
 public:
  MeanImage(const Series& series, const Neighbourhood& shape) : PatchAnalysis(series, shape) {}

 private:
  void add_needs(Needs& needs) const override {
    needs.maps = 2;
    needs.has_gpu_code = false;
  }
  void analyse_patches(const Slab& slab, const Patches& patches, Arena& /*arena*/) const override {
    for (const Centre& centre : std::span(patches.centres, patches.size)) {
      const auto [length, mean] = plan.format.scale(slab.ring, centre.row);
      const bool finite = centre.count > 0 || length == 0;
      slab.output(1, centre.x, centre.y, centre.z) =
          !finite                  ? std::numeric_limits<double>::quiet_NaN()
          : plan.format.parts == 1 ? mean[0]
                                   : std::hypot(mean[0], mean[1]);
    }
  }
};

}  // namespace
}  // namespace local

std::vector<float> mean_image(Context& ctx, Source source, Index memory) {
  source.cleaner = nullptr;
  const Scope scope{.neighbourhood = Neighbourhood::box(1, 1, 1), .memory = memory};
  const auto maps =
      local::sweep(ctx, source, local::MeanImage(source.series, scope.neighbourhood), scope).maps;
  const Index voxels = source.series.voxels();
  return {maps.get() + voxels, maps.get() + 2 * voxels};
}

}  // namespace plait
