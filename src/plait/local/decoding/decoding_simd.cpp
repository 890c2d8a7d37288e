#include "plait/kernel/pack.hpp"
#include "plait/local/decoding/classifiers.hpp"
#include "plait/local/decoding/decoding.hpp"

namespace plait::local {
namespace {

template <class Plan>
using Work =
    std::conditional_t<std::is_same_v<Plan, SimilarityPlan>, PatchSimilarity<Doubles>,
                       PatchClassifier<Doubles, vector_registers / 8, vector_registers / 2>>;

}  // namespace

template <SimdLevel level, class Plan>
void CpuDecoding<level, Plan>::extend_rows(const Intake& intake, const Plan& plan, Range slots) {
  for (Index slot = slots.begin; slot < slots.end; ++slot) {
    plan.template extend_row<Doubles>(Solo{}, intake, intake.ring.row_of(slot));
  }
}

template <SimdLevel level, class Plan>
void CpuDecoding<level, Plan>::analyse(const Slab& slab, const Plan& plan, const Patches& patches,
                                       Arena& arena) {
  const Plan copy = plan;  // which the stores below cannot alias
  const Work<Plan> work(arena, copy);
  for (int first = 0; first < patches.size && !slab.workspace.is_stopping();
       first += lanes_in<Doubles>) {
    work.run(Solo{}, slab, patches, first);
  }
}

template <SimdLevel level, class Plan>
Index CpuDecoding<level, Plan>::thread_bytes(const Plan& plan) {
  Arena arena;
  const Work<Plan> work(arena, plan);
  return arena.used();
}

template struct CpuDecoding<this_level, SearchlightPlan>;
template struct CpuDecoding<this_level, SimilarityPlan>;

}  // namespace plait::local
