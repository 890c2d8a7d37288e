#include "plait/local/components/pca.hpp"

#include "plait/local/components/components.hpp"

namespace plait {

PcaResult pca(Context& ctx, const Source& source, const Scope& scope, const PcaOptions& options) {
  static_assert(local::share_map == 1);
  local::check_input(source, scope);
  local::Components analysis(ctx, source.analysed(), scope.neighbourhood, false,
                             local::Keep::largest);
  analysis.settings().normalises = options.normalise;
  return {local::sweep(ctx, source, analysis, scope, options.component).maps,
          source.series.voxels(), scope};
}

}  // namespace plait
