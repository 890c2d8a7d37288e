// Stands in for the .cu files in a build without CUDA, where no context has a GPU to call them for.
#include <cstdlib>

#include "plait/local/cleaning/steps.hpp"
#include "plait/local/components/plan.hpp"
#include "plait/local/correlation/kernels.hpp"
#include "plait/local/decoding/decoding.hpp"
#include "plait/local/ranks/ranks.hpp"
#include "plait/local/reho/kernels.hpp"

namespace plait::local {

Index rank_scratch_bytes(io::DataType, Index, Index) { std::abort(); }
void rank_on_gpu(Stream, const Intake&) { std::abort(); }
void concordance_on_gpu(Stream, const Slab&, int) { std::abort(); }

void prepare_rows_on_gpu(Stream, const Intake&, const RowFormat&) { std::abort(); }
void clean_on_gpu(Stream, const Intake&, const CleaningPlan&, const Cleaned&) { std::abort(); }
void write_strips_on_gpu(Stream, const Slab&, const RowFormat&) { std::abort(); }
void clear_on_gpu(Stream, const Slab&) { std::abort(); }
void list_on_gpu(Stream, const Slab&, const PatchPlan&, const Patches&) { std::abort(); }
void multiply_pairs_on_gpu(Stream, const Slab&, const PairPlan&) { std::abort(); }
void correlate_on_gpu(Stream, const Slab&, const PatchPlan&) { std::abort(); }

void find_components_on_gpu(Stream, const Slab&, const ComponentPlan&, const Patches&, Arena&) {
  std::abort();
}
Index component_centre_bytes(const ComponentPlan&) { std::abort(); }

template <class Plan>
void GpuDecoding<Plan>::extend_rows(Stream, const Intake&, const Plan&) {
  std::abort();
}
template <class Plan>
void GpuDecoding<Plan>::analyse(Stream, const Slab&, const Plan&, const Patches&, Arena&) {
  std::abort();
}
template <class Plan>
Index GpuDecoding<Plan>::centre_bytes(const Plan&) {
  std::abort();
}
template struct GpuDecoding<SearchlightPlan>;
template struct GpuDecoding<SimilarityPlan>;

}  // namespace plait::local
