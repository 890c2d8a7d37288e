// How the searchlight and RSA run on each device. `Plan` is a SearchlightPlan or a SimilarityPlan.
#pragma once

#include "plait/local/decoding/fold_tables.hpp"
#include "plait/local/decoding/similarity.hpp"
#include "plait/local/patch/patch_analysis.hpp"

namespace plait::local {

template <SimdLevel level, class Plan>
struct CpuDecoding {
  static void extend_rows(const Intake& intake, const Plan& plan, Range slots);
  static void analyse(const Slab& slab, const Plan& plan, const Patches& patches, Arena& arena);
  static Index thread_bytes(const Plan& plan);
};

template <class Plan>
struct GpuDecoding {
  static void extend_rows(Stream stream, const Intake& intake, const Plan& plan);
  static void analyse(Stream stream, const Slab& slab, const Plan& plan, const Patches& patches,
                      Arena& arena);
  static Index centre_bytes(const Plan& plan);
};

template <class Plan>
class Decoding : public PatchAnalysis {
 protected:
  Decoding(const Context& ctx, const Series& series, const Neighbourhood& shape,
           const Design& design, bool z_score)
      : PatchAnalysis(series, shape),
        on_gpu(ctx.has_gpu()),
        settings{plan, {design, plan.format, z_score, order, store}} {}

  void add_needs(Needs& needs) const override {
    needs.row_bytes = settings.samples.bytes();
    if (on_gpu) needs.centre_bytes += GpuDecoding<Plan>::centre_bytes(settings);
    with_simd(level, [&](auto is) {
      needs.thread_bytes += CpuDecoding<is(), Plan>::thread_bytes(settings);
    });
  }
  void extend_rows(const Intake& intake, Range slots) const final {
    with_simd(level,
              [&](auto is) { CpuDecoding<is(), Plan>::extend_rows(intake, settings, slots); });
  }
  void extend_rows(Stream stream, const Intake& intake) const final {
    GpuDecoding<Plan>::extend_rows(stream, intake, settings);
  }
  void analyse_patches(const Slab& slab, const Patches& patches, Arena& arena) const final {
    with_simd(level,
              [&](auto is) { CpuDecoding<is(), Plan>::analyse(slab, settings, patches, arena); });
  }
  void analyse_patches(Stream stream, const Slab& slab, const Patches& patches,
                       Arena& arena) const final {
    GpuDecoding<Plan>::analyse(stream, slab, settings, patches, arena);
  }

  const bool on_gpu;
  SamplePlan::Order order;
  Plan settings;
};

}  // namespace plait::local
