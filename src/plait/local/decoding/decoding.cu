// A block for each patch, which works in shared memory if that is large enough.
#include "plait/kernel/warp.cuh"
#include "plait/local/decoding/classifiers.hpp"
#include "plait/local/decoding/decoding.hpp"

namespace plait::local {
namespace {

using Crew = Warps<4>;
constexpr Index surely_shared = 47 << 10;

template <class Plan>
using Work = std::conditional_t<std::is_same_v<Plan, SimilarityPlan>, PatchSimilarity<double>,
                                PatchClassifier<double, 1, 16>>;

template <class Plan>
Index bytes_for(const Plan& plan) {
  Arena arena;
  const Work<Plan> work(arena, plan);
  return arena.used();
}

template <class Plan>
__global__ void extend(const __grid_constant__ Intake intake, const __grid_constant__ Plan plan) {
  const Index slot = intake.slots.begin + Index{blockIdx.x} * Crew::rows + threadIdx.x / warp_size;
  if (slot < intake.slots.end) {
    plan.template extend_row<double>(Warp{}, intake, intake.ring.row_of(slot));
  }
}

template <class Plan, bool in_shared, Fitting kind = Fitting::any>
__global__ void __launch_bounds__(Crew::size, kind == Fitting::ridge            ? 6
                                              : kind == Fitting::each_labelling ? 5
                                                                                : 3)
    decode(const __grid_constant__ Slab slab, const __grid_constant__ Plan plan,
           const __grid_constant__ Patches patches, std::byte* workspace, Index bytes) {
  extern __shared__ __align__(64) std::byte memory[];
  Arena arena(in_shared ? memory : workspace + blockIdx.x * bytes);
  const Work<Plan> work(arena, plan);
  if constexpr (kind == Fitting::any) {
    work.run(Crew{}, slab, patches, blockIdx.x);
  } else {
    work.template run<kind>(Crew{}, slab, patches, blockIdx.x);
  }
}

auto kernel_in_shared(const SimilarityPlan& /*plan*/) { return decode<SimilarityPlan, true>; }

auto kernel_in_shared(const SearchlightPlan& plan) {
  const Fitting kind = fitting_of(plan);
  return kind == Fitting::ridge            ? decode<SearchlightPlan, true, Fitting::ridge>
         : kind == Fitting::ridge_permuted ? decode<SearchlightPlan, true, Fitting::ridge_permuted>
                                           : decode<SearchlightPlan, true, Fitting::each_labelling>;
}

}  // namespace

template <class Plan>
void GpuDecoding<Plan>::extend_rows(Stream stream, const Intake& intake, const Plan& plan) {
  extend<<<ceil_div(intake.slots.size(), Crew::rows), Crew::size, 0, stream>>>(intake, plan);
}

template <class Plan>
void GpuDecoding<Plan>::analyse(Stream stream, const Slab& slab, const Plan& plan,
                                const Patches& patches, Arena& arena) {
  const Index bytes = bytes_for(plan);
  auto kernel = kernel_in_shared(plan);
  const bool fits = bytes <= allow_all_shared_memory(kernel);
  if (!fits) kernel = decode<Plan, false>;
  kernel<<<patches.size, Crew::size, fits ? bytes : 0, stream>>>(slab, plan, patches,
                                                                 arena.take<std::byte>(0), bytes);
}

template <class Plan>
Index GpuDecoding<Plan>::centre_bytes(const Plan& plan) {
  return bytes_for(plan) <= surely_shared ? 0 : bytes_for(plan);
}

template struct GpuDecoding<SearchlightPlan>;
template struct GpuDecoding<SimilarityPlan>;

}  // namespace plait::local
