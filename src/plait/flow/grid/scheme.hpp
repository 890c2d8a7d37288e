// An equation, compiled for the adaptive grid. docs/flow.md lists what an equation has.
#pragma once

#include <memory>

#include "plait/flow/grid/stages.hpp"
#include "plait/kernel/level.hpp"
#include "plait/runtime/context.hpp"

#ifdef __CUDACC__
#include "plait/kernel/warp.cuh"
#endif

namespace plait::flow {

template <class Equation>
class SchemeOf : public Scheme {
 protected:
  explicit SchemeOf(const Equation& given) : equation(given) {
    axes = Equation::axes, fields = Equation::fields, value_bytes = sizeof(typename Equation::Real);
  }

  Equation equation;
};

/// V is the equation's Real, or a pack of them.
template <class Equation, class V, class Crew = Solo>
class CpuScheme final : public SchemeOf<Equation> {
 public:
  explicit CpuScheme(const Equation& given) : SchemeOf<Equation>(given) {}

  void run(Stage stage, const Grid& grid, const Pool& pool, Stream /*stream*/) const override {
    using Work = LeafWork<Equation, V, Crew>;
    with_stage(stage, [&](auto is) {
      parallel_for({0, pool.is_running() ? pool.clock->leaves : 0}, [&](Range some) {
        std::byte* const memory = thread_scratch(Work::bytes(is()));
        const Equation own = this->equation;  // a copy, which no store can alias
        for (Index i = some.begin; i < some.end; ++i) {
          Work(own, grid, pool, pool.leaves[i]).template run<is()>(memory);
        }
      });
    });
  }
};

#ifdef __CUDACC__
/// In `advance`, a thread for each face across one axis.
template <int axes, Stage stage>
using LeafCrew = Warps<stage != Stage::advance ? 8
                       : axes == 3             ? 18
                                               : 9>;

/// On a multiprocessor. A tile in 3D leaves room for one block, or two that do not advance.
template <int axes, Stage stage>
inline constexpr int least_blocks =
    axes == 2 || stage == Stage::reflux || stage == Stage::survey ? 4
    : stage == Stage::advance                                     ? 1
                                                                  : 2;

template <class Equation, Stage stage, bool in_shared>
__global__ void __launch_bounds__(LeafCrew<Equation::axes, stage>::size,
                                  least_blocks<Equation::axes, stage>)
    leaf_kernel(const __grid_constant__ Equation equation, const __grid_constant__ Grid grid,
                const __grid_constant__ Pool pool, Index bytes) {
  extern __shared__ __align__(64) std::byte memory[];
  using Work = LeafWork<Equation, typename Equation::Real, LeafCrew<Equation::axes, stage>>;
  const int count = pool.is_running() ? pool.clock->leaves : 0;
  for (int i = blockIdx.x; i < count; i += gridDim.x) {
    Work(equation, grid, pool, pool.leaves[i])
        .template run<stage>(in_shared ? memory : pool.workspace + blockIdx.x * bytes);
  }
}

/// Only the device knows the number of leaves, so as many blocks as fit share them.
template <class Equation>
class GpuScheme final : public SchemeOf<Equation> {
 public:
  explicit GpuScheme(const Equation& given) : SchemeOf<Equation>(given) {
    this->on_gpu = true;
    int device = 0, multiprocessors = 0;
    detail::check(cudaGetDevice(&device));
    detail::check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device));
    for (int stage = 0; stage < stage_count; ++stage) {
      with_stage(static_cast<Stage>(stage), [&](auto is) { plan<is()>(multiprocessors); });
    }
  }

  void run(Stage stage, const Grid& grid, const Pool& pool, Stream stream) const override {
    const Launch& launch = launches_[static_cast<int>(stage)];
    launch.kernel<<<launch.blocks, launch.threads, launch.shared_bytes, stream>>>(
        this->equation, grid, pool, launch.bytes);
  }

 private:
  static constexpr int stage_count = static_cast<int>(Stage::prolong) + 1;

  struct Launch {
    void (*kernel)(Equation, Grid, Pool, Index);
    int blocks, threads;
    Index bytes, shared_bytes;
  };

  template <Stage stage>
  void plan(int multiprocessors) {
    using Crew = LeafCrew<Equation::axes, stage>;
    const Index bytes = LeafWork<Equation, typename Equation::Real, Crew>::bytes(stage);
    Launch& launch = launches_[static_cast<int>(stage)];
    launch = {leaf_kernel<Equation, stage, true>, 0, Crew::size, bytes, bytes};
    if constexpr (stage != Stage::reflux && stage != Stage::survey) {
      if (bytes > allow_all_shared_memory(launch.kernel)) {
        launch.kernel = leaf_kernel<Equation, stage, false>, launch.shared_bytes = 0;
      }
    }
    detail::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&launch.blocks, launch.kernel,
                                                                Crew::size, launch.shared_bytes));
    launch.blocks *= multiprocessors;
    this->workspace_bytes =
        greater(this->workspace_bytes, launch.blocks * (bytes - launch.shared_bytes));
  }

  Launch launches_[stage_count];
};
#endif

/// For the context's GPU if it has one and nvcc compiles the call, else for the CPU, cell by cell.
template <class Equation, class Compiler = detail::Compiler>
std::shared_ptr<const Scheme> scheme_for([[maybe_unused]] const Context& ctx,
                                         const Equation& equation) {
#ifdef __CUDACC__
  if (ctx.has_gpu()) return std::make_shared<GpuScheme<Equation>>(equation);
#endif
  return std::make_shared<CpuScheme<Equation, typename Equation::Real>>(equation);
}

}  // namespace plait::flow
