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
    E* const triangles = arena.take<E>(count * triangle(side));
    matrices = {triangles, nullptr,     nullptr,
                side,      listed.size, arena.take<E>(count * carried_elements), arena.take<E>(count * tile_elements<E>(side))};
    if (spectra == nullptr) return;
    matrices.diagonals = spectrum(0).matrix.diagonal.data;
    matrices.couplings = spectrum(0).matrix.coupling.data;
  }

  PLAIT_HD Spectrum<double> spectrum(int number) const {
    return {plan, {spectra + number, patches.size}};
  }
  __device__ PatchMatrix<E> patch(int number) const { return {slab, plan, patches, number}; }

  Slab slab;
  ComponentPlan plan;
  Patches patches;
  Mixtures mixtures;
  double* spectra;
  MatrixBatch<E> matrices;
};

using FormingCrew = Warps<4>;
using MultiplyingCrew = Warps<8>;

template <class E>
__global__ void __launch_bounds__(FormingCrew::size)
    gather(const __grid_constant__ Batch<E> batch) {
  extern __shared__ __align__(64) std::byte memory[];
  batch.patch(blockIdx.x)
      .gather(FormingCrew{}, reinterpret_cast<RealOf<E>*>(memory),
              batch.matrices.matrix(blockIdx.x));
}

template <class E>
__global__ void __launch_bounds__(MultiplyingCrew::size)
    multiply(const __grid_constant__ Batch<E> batch) {
  extern __shared__ __align__(64) std::byte memory[];
  Arena arena(memory);
  batch.patch(blockIdx.x)
      .multiply(MultiplyingCrew{}, {arena, batch.plan.side(), batch.patches.pitch},
                batch.matrices.matrix(blockIdx.x));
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
    batch.patch(number).finish(Warp{}, matrix, element, vector, vector + side, batch.mixtures);
  }
}

/// Threads that each find one of a patch's eigenvalues, and so share every load.
struct Octet {
  static constexpr int size = Spectrum<double>::found_together;

  template <int count>
  __device__ __forceinline__ static void find(const Tridiagonal<double>& matrix, double low,
                                              double high, int rounds, double (&places)[count]) {
    const int member = threadIdx.x % size;
    const unsigned members = ((1U << size) - 1) << (threadIdx.x % warp_size - member);
    double own[] = {places[0]};
#pragma unroll
    for (int k = 1; k < count; ++k) own[0] = k == member ? places[k] : own[0];
    bisect(matrix, low, high, rounds, own);
#pragma unroll
    for (int k = 0; k < count; ++k) places[k] = __shfl_sync(members, own[0], k, size);
  }
};

constexpr int cutting_threads = 128;

template <class E>
__global__ void __launch_bounds__(cutting_threads) prepare_cut(const __grid_constant__ Batch<E> batch) {
  const int number = blockIdx.x * cutting_threads + threadIdx.x;
  if (number < batch.patches.size) add_means(batch.plan, batch.spectrum(number));
}

template <class E>
__global__ void __launch_bounds__(cutting_threads, 6) cut(const __grid_constant__ Batch<E> batch) {
  const int number = (blockIdx.x * cutting_threads + threadIdx.x) / Octet::size;
  if (number >= batch.patches.size) return;
  NoiseCut<double, Octet>(batch.slab, batch.plan, batch.patches, number, batch.spectrum(number)).apply();
}

template <class E>
__global__ void __launch_bounds__(cutting_threads) sift(const __grid_constant__ Batch<E> batch) {
  const int number = blockIdx.x * cutting_threads + threadIdx.x;
  if (number >= batch.patches.size) return;
  if constexpr (std::is_same_v<E, float>) {
    find_largest(batch.slab, batch.plan, batch.patches, number, batch.spectrum(number));
  } else {
    leave_noise(batch.plan, batch.spectrum(number));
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
  sum_strip<true>(slab, plan.patch, strip, {mixtures.weights, patches.first_number}, capacity, write);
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
    gather<E><<<count, FormingCrew::size, plan.size() * sizeof(double), stream>>>(batch);
  }
  tridiagonalise_on_gpu(stream, batch.matrices);

  const bool rebuilds = batch.slab.out.data != nullptr;
  const Index warp_bytes = 2 * plan.side() * Index{sizeof(E)};
  const int warps = warp_bytes <= 12'000 ? 4 : 1, blocks = ceil_div(count, warps);
  const int cutting_blocks = ceil_div(count, cutting_threads);
  if constexpr (!std::is_same_v<E, float>) {
    prepare_cut<E><<<cutting_blocks, cutting_threads, 0, stream>>>(batch);
    cut<E><<<ceil_div(count * Octet::size, cutting_threads), cutting_threads, 0, stream>>>(batch);
    if (!rebuilds) return;
    turn<E, Towards::tridiagonal><<<blocks, warps * warp_size, warps * warp_bytes, stream>>>(batch);
  }
  sift<E><<<cutting_blocks, cutting_threads, 0, stream>>>(batch);
  if (!rebuilds) return;
  turn<E, Towards::original><<<blocks, warps * warp_size, warps * warp_bytes, stream>>>(batch);
  if (plan.by_time) return;
  const int capacity = AddendList<true>::capacity_for(mix, plan.patch);
  mix<<<ceil_div(batch.patches.strip_count, block_strips), block_strips * warp_size,
        AddendList<true>::block_bytes(capacity), stream>>>(batch.slab, plan, batch.patches, batch.mixtures, capacity);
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
