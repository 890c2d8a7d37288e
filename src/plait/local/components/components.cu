// PCA and denoising on the GPU. Each stage is a kernel, with as many threads for a patch as suit
// it.
#include "plait/local/components/stages.hpp"
#include "plait/local/matrix/householder.cuh"
#include "plait/local/patch/strip_sums.cuh"

namespace plait::local {
namespace {

template <class E>
struct Batch {
  Batch(Arena& arena, const Slab& whole, const ComponentPlan& what, const Patches& listed)
      : slab(whole), plan(what), patches(listed), mixtures(arena, what, listed.size) {
    const Index count = listed.size;
    const int side = plan.side();
    spectra = arena.take<double>(count * Spectrum<double>::elements(plan));
    sums = arena.take<MatrixSums<double>>(count);
    matrices = {arena.take<E>(count * triangle(side)),
                arena.take<TridiagonalRow<double>>(count * side),
                arena.take<int>(count),
                side,
                listed.size,
                arena.take<E>(count * carried_elements),
                arena.take<E>(count * tile_elements<E>(side))};
  }

  PLAIT_HD Spectrum<double> spectrum(int number) const {
    return {plan, {matrices.rows + number, patches.size}, {spectra + number, patches.size}};
  }
  __device__ PatchMatrix<E> patch(int number) const { return {slab, plan, patches, number}; }

  /// Once the block's matrix is formed.
  template <class Crew>
  __device__ __forceinline__ void complete(const Crew& crew) const {
    if constexpr (std::is_same_v<E, float>) {
      const auto [trace, squares] = patch(blockIdx.x).border(crew, matrices.matrix(blockIdx.x));
      if (crew.rank == 0) sums[blockIdx.x] = {trace, squares};
    }
  }

  Slab slab;
  ComponentPlan plan;
  Patches patches;
  Mixtures mixtures;
  double* spectra;
  MatrixSums<double>* sums;
  MatrixBatch<E> matrices;
};

using FormingCrew = Warps<4>;
using MultiplyingCrew = Warps<8>;

template <class E>
__global__ void __launch_bounds__(FormingCrew::size)
    gather(const __grid_constant__ Batch<E> batch) {
  extern __shared__ __align__(64) std::byte memory[];
  Arena arena(memory);
  const PairSources<RealOf<E>> sources(arena, batch.plan.size());
  batch.patch(blockIdx.x)
      .gather(FormingCrew{}, sources, arena.take<RealOf<E>>(0), batch.matrices.matrix(blockIdx.x));
  batch.complete(FormingCrew{});
}

template <class E>
__global__ void __launch_bounds__(MultiplyingCrew::size)
    multiply(const __grid_constant__ Batch<E> batch) {
  extern __shared__ __align__(64) std::byte memory[];
  Arena arena(memory);
  batch.patch(blockIdx.x)
      .multiply(MultiplyingCrew{}, {arena, batch.plan.side(), batch.patches.pitch},
                batch.matrices.matrix(blockIdx.x));
  batch.complete(MultiplyingCrew{});
}

/// A warp for each patch, with two vectors.
template <class E, Towards towards>
__global__ void turn(const __grid_constant__ Batch<E> batch) {
  extern __shared__ __align__(64) std::byte memory[];
  const int warp = threadIdx.x / warp_size, number = blockIdx.x * (blockDim.x / warp_size) + warp;
  if (number >= batch.patches.size) return;
  const int side = batch.plan.side();
  E* const vector = reinterpret_cast<E*>(memory) + 2 * warp * side;
  const E* const matrix = batch.matrices.matrix(number);
  const Strided<double> filtered = batch.spectrum(number).vector;
  if constexpr (towards == Towards::tridiagonal) {
    batch.patch(number).start(Warp{}, matrix, vector, filtered);
  } else {
    const auto element = [&](int i) { return static_cast<RealOf<E>>(filtered[i]); };
    batch.patch(number).finish(Warp{}, matrix, batch.matrices.settled[number], element, vector,
                               vector + side, batch.mixtures);
  }
}

/// Threads that each find two of a patch's eigenvalues, and so share every load.
struct Quartet {
  static constexpr int each = 2, size = Spectrum<double>::found_together / each;

  template <int count>
  __device__ __forceinline__ static void find(const Tridiagonal<double>& matrix, double low,
                                              double high, int rounds, double (&places)[count]) {
    const int member = threadIdx.x % size;
    const unsigned members = ((1U << size) - 1) << (threadIdx.x % warp_size - member);
    double own[each] = {};
#pragma unroll
    for (int k = 0; k < count; ++k) own[k % each] = k / each == member ? places[k] : own[k % each];
    bisect(matrix, low, high, rounds, own);
#pragma unroll
    for (int k = 0; k < count; ++k) places[k] = __shfl_sync(members, own[k % each], k / each, size);
  }
};

constexpr int cutting_threads = 128;

template <class E>
__global__ void __launch_bounds__(cutting_threads)
    prepare_cut(const __grid_constant__ Batch<E> batch) {
  const int number = blockIdx.x * cutting_threads + threadIdx.x;
  if (number < batch.patches.size) add_means(batch.plan, batch.spectrum(number));
}

template <class E>
__global__ void __launch_bounds__(cutting_threads, 5) cut(const __grid_constant__ Batch<E> batch) {
  const int number = (blockIdx.x * cutting_threads + threadIdx.x) / Quartet::size;
  if (number >= batch.patches.size) return;
  NoiseCut<double, Quartet>(batch.slab, batch.plan, batch.patches, number, batch.spectrum(number))
      .apply();
}

template <class E>
__global__ void __launch_bounds__(cutting_threads) sift(const __grid_constant__ Batch<E> batch) {
  const int number = blockIdx.x * cutting_threads + threadIdx.x;
  if (number < batch.patches.size) leave_noise(batch.plan, batch.spectrum(number));
}

__global__ void __launch_bounds__(cutting_threads)
    settle(const __grid_constant__ Batch<float> batch, int known) {
  const int number = blockIdx.x * cutting_threads + threadIdx.x;
  if (number < batch.patches.size && batch.matrices.settled[number] == 0 &&
      find_largest(batch.slab, batch.plan, batch.patches, number, batch.spectrum(number), known,
                   batch.sums[number])) {
    batch.matrices.settled[number] = known;
  }
}

__global__ void __launch_bounds__(block_strips* warp_size)
    mix(const __grid_constant__ Slab slab, const __grid_constant__ ComponentPlan plan,
        const __grid_constant__ Patches patches, Mixtures mixtures, int capacity) {
  constexpr int turned = warp_size, pitch = turned + 4;  // floats of each sum at a time
  __shared__ __align__(16) float tiles[block_strips][Strip::width][pitch];
  __shared__ StripTarget targets[block_strips];
  const Warp crew;
  const int warp = threadIdx.x / warp_size, number = blockIdx.x * block_strips + warp;
  if (number >= patches.strip_count) return;
  const Strip strip = patches.strips[number];
  if (crew.rank == 0) targets[warp].aim(slab, plan, patches, mixtures, strip);
  const auto write = [&](int first, const auto& sums) {
#pragma unroll
    for (int p = 0; p < stretch_pieces; ++p) {
      for (int start = 0; start < piece_floats; start += turned) {
        const int at = 4 * crew.rank - start;
        crew.sync();
#pragma unroll
        for (int place = 0; place < Strip::width; ++place) {
          const float* sum = sums[place] + 4 * p;
          if (at < 0 || at >= turned) continue;
          *reinterpret_cast<float4*>(&tiles[warp][place][at]) = {sum[0], sum[1], sum[2], sum[3]};
        }
        crew.sync();
        targets[warp].write(crew, slab.out, plan.patch.format, first + p * piece_floats + start,
                            turned, tiles[warp][0], pitch);
      }
    }
  };
  sum_strip<true>(slab, plan.patch, strip, {mixtures.weights, patches.first_number}, capacity,
                  write);
}

template <class E>
void find_all(Stream stream, const Batch<E>& batch) {
  const ComponentPlan& plan = batch.plan;
  const int count = batch.patches.size;
  if (plan.by_time) {
    Arena arena;
    const OuterProducts<E> products(arena, plan.side(), batch.patches.pitch);
    multiply<E><<<count, MultiplyingCrew::size, arena.used(), stream>>>(batch);
  } else {
    gather<E><<<count, FormingCrew::size, 2 * round_up(plan.size() * sizeof(double), 64), stream>>>(
        batch);
  }
  const int cutting_blocks = ceil_div(count, cutting_threads);
  tridiagonalise_on_gpu(stream, batch.matrices, [&]([[maybe_unused]] int known) {
    if constexpr (std::is_same_v<E, float>) {
      constexpr int fewest_rows = 8;  // that are worth a look
      if (known > 0 && known + fewest_rows > plan.size()) return;
      settle<<<cutting_blocks, cutting_threads, 0, stream>>>(batch, known);
    }
  });

  const bool rebuilds = batch.slab.out.data != nullptr;
  const Index warp_bytes = 2 * plan.side() * Index{sizeof(E)};
  const int warps = warp_bytes <= 12'000 ? 4 : 1, blocks = ceil_div(count, warps);
  if constexpr (!std::is_same_v<E, float>) {
    prepare_cut<E><<<cutting_blocks, cutting_threads, 0, stream>>>(batch);
    cut<E><<<ceil_div(count * Quartet::size, cutting_threads), cutting_threads, 0, stream>>>(batch);
    if (!rebuilds) return;
    turn<E, Towards::tridiagonal><<<blocks, warps * warp_size, warps * warp_bytes, stream>>>(batch);
    sift<E><<<cutting_blocks, cutting_threads, 0, stream>>>(batch);
  }
  if (!rebuilds) return;
  turn<E, Towards::original><<<blocks, warps * warp_size, warps * warp_bytes, stream>>>(batch);
  if (plan.by_time) return;
  const int capacity = AddendList<true>::capacity_for(mix, plan.patch);
  mix<<<ceil_div(batch.patches.strip_count, block_strips), block_strips * warp_size,
        AddendList<true>::block_bytes(capacity), stream>>>(batch.slab, plan, batch.patches,
                                                           batch.mixtures, capacity);
}

}  // namespace

void find_components_on_gpu(Stream stream, const Slab& slab, const ComponentPlan& plan,
                            const Patches& patches, Arena& arena) {
  with_entry_type<float, double>(
      plan, [&]<class E>(E) { find_all(stream, Batch<E>(arena, slab, plan, patches)); });
}

Index component_centre_bytes(const ComponentPlan& plan) {
  Arena unused, arena;
  const Patches one(unused, plan.patch.stencil.size(), 1);
  with_entry_type<float, double>(plan, [&]<class E>(E) { Batch<E>(arena, {}, plan, one); });
  return arena.used();
}

}  // namespace plait::local
