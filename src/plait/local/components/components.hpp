#pragma once

#include "plait/local/components/plan.hpp"
#include "plait/local/patch/patch_analysis.hpp"

namespace plait::local {

/// PCA, or denoising by any rule but `Keep::largest`.
class Components : public PatchAnalysis {
 public:
  Components(const Context& ctx, const Series& series, const Neighbourhood& shape, bool slides,
             Keep keep);

  /// For the caller to complete.
  ComponentPlan& settings() { return settings_; }
  TableStore& tables() { return store; }

 private:
  void add_needs(Needs& needs) const override;
  void analyse_patches(const Slab& slab, const Patches& patches, Arena& arena) const override;
  void analyse_patches(Stream stream, const Slab& slab, const Patches& patches,
                       Arena& arena) const override;

  const bool on_gpu_;
  ComponentPlan settings_;
};

/// About how many multiplications and additions a voxel takes.
double component_operations(Index neighbours, Index length);

}  // namespace plait::local
