// Your own analysis of each voxel's neighbourhood.
#pragma once

#include <stdexcept>

#include "plait/local/patch/patch_analysis.hpp"

namespace plait {

/// The series of a voxel's usable neighbours, as floats. Number 0 is the voxel itself.
class Neighbours {
 public:
  /// Packs the centre's list of rows. `numbers` has room for every neighbour.
  PLAIT_HD Neighbours(const local::Slab& slab, const local::PatchPlan& plan,
                      const local::Patches& patches, int centre, int* numbers, bool reversed)
      : ring_(slab.ring),
        offsets_(slab.tables[plan.stencil.neighbours]),
        rows_(patches.rows_of(centre)),
        numbers_(numbers),
        length_(plan.format.length),
        reversed_(reversed) {
    const local::Centre& own = patches.centre(centre);
    voxel_ = slab.voxel_at(own.x, own.y, own.z);
    numbers[0] = own.own;
    for (int j = 0; j < patches.pitch; ++j) {
      if (j != own.own && rows_[j] != local::TileGrid::absent) numbers[size_++] = j;
    }
  }

  PLAIT_HD int size() const { return size_; }
  /// Time points.
  PLAIT_HD int length() const { return length_; }
  PLAIT_HD const float* series(int neighbour) const {
    return ring_.series<float>(rows_[numbers_[neighbour]]);
  }
  PLAIT_HD float operator()(int neighbour, int time) const { return series(neighbour)[time]; }
  /// Where a neighbour lies from the voxel, in voxels along x, y and z.
  PLAIT_HD local::Offset offset(int neighbour) const {
    const local::Offset stored = offsets_[numbers_[neighbour]];
    return reversed_ ? local::Offset{stored.z, stored.y, stored.x} : stored;
  }
  /// The voxel's number in the series' order.
  PLAIT_HD Index voxel() const { return voxel_; }

 private:
  const local::Ring& ring_;
  const local::Offset* offsets_;
  const int *rows_, *numbers_;
  int size_ = 1, length_;
  bool reversed_;
  Index voxel_ = 0;
};

/// A voxel's results, by `[i]`. They start from 0.
using Outputs = kernel::Strided<float>;

class CustomResult : public Maps {
 public:
  CustomResult(Maps maps, int outputs) : Maps(std::move(maps)), outputs_(outputs) {}

  std::span<const float> output(int number) const {
    if (number < 0 || number >= outputs_) throw std::out_of_range("there is no such output");
    return map(1 + number);
  }

 private:
  int outputs_;
};

namespace local {

template <class Function>
struct CustomCall {
  PLAIT_HD void operator()(const Slab& slab, const Patches& patches, int* numbers, int i) const {
    const Centre& centre = patches.centre(i);
    const Outputs outputs{&slab.output(count_map + 1, centre.x, centre.y, centre.z),
                          slab.map_stride};
    for (int k = 0; k + 1 < slab.map_count; ++k) outputs[k] = 0;
    if (centre.count == 0) return;
    function(Neighbours(slab, plan, patches, i, numbers + Index{i} * patches.pitch, reversed),
             outputs);
  }

  Function function;
  PatchPlan plan;
  bool reversed;
};

#ifdef __CUDACC__
template <class Function>
__global__ void call_custom(const __grid_constant__ CustomCall<Function> call,
                            const __grid_constant__ Slab slab,
                            const __grid_constant__ Patches patches, int* numbers) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < patches.size) call(slab, patches, numbers, i);
}
#endif

template <class CompiledForGpu, class Function>
class CustomAnalysis final : public PatchAnalysis {
 public:
  CustomAnalysis(const Series& series, const Neighbourhood& shape, int outputs, Function function)
      : PatchAnalysis(series, shape, false, true),
        outputs_(outputs),
        call_{std::move(function), plan, series.order == Order::time_fastest} {}

 private:
  void add_needs(Needs& needs) const override {
    needs.maps += outputs_;
    needs.centre_bytes *= 2;  // a second list of the neighbours
    needs.thread_bytes *= 2;
    needs.has_gpu_code = CompiledForGpu::value;
  }
  void analyse_patches(const Slab& slab, const Patches& patches, Arena& arena) const override {
    int* const numbers = arena.take<int>(Index{patches.size} * patches.pitch);
    for (int i = 0; i < patches.size; ++i) call_(slab, patches, numbers, i);
  }
  void analyse_patches([[maybe_unused]] Stream stream, [[maybe_unused]] const Slab& slab,
                       [[maybe_unused]] const Patches& patches,
                       [[maybe_unused]] Arena& arena) const override {
#ifdef __CUDACC__
    constexpr int threads = 64;
    call_custom<<<ceil_div(patches.size, threads), threads, 0, stream>>>(
        call_, slab, patches, arena.take<int>(Index{patches.size} * patches.pitch));
#endif
  }

  int outputs_;
  CustomCall<Function> call_;
};

}  // namespace local

/// Calls `function(const Neighbours&, Outputs)` for each usable centre, from many threads. It runs
/// on the GPU if there is one and nvcc compiled the call.
template <class Function, class Compiler = detail::Compiler>
CustomResult for_each_neighbourhood(Context& ctx, const Source& source, int outputs,
                                    Function function, const Scope& scope = {}) {
  if (outputs < 1) throw std::invalid_argument("an analysis needs 1 or more outputs");
  local::check_input(source, scope);
  const local::CustomAnalysis<Compiler, Function> analysis(source.analysed(), scope.neighbourhood,
                                                           outputs, std::move(function));
  return {{local::sweep(ctx, source, analysis, scope).maps, source.series.voxels(), scope},
          outputs};
}

}  // namespace plait
