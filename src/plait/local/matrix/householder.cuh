// Householder's passes on the GPU, a block for each matrix: in registers if it fits, else in tiles.
#pragma once

#include "plait/local/matrix/householder.hpp"
#include "plait/local/matrix/warp.cuh"

namespace plait::local {

/// Matrices that follow one another, and where their tridiagonal forms go: entry i of matrix m is
/// at i * count + m.
template <class E>
struct MatrixBatch {
  __device__ E* matrix(int number) const { return matrices + number * Index{triangle(side)}; }

  template <class Crew, class Pass>
  __device__ __forceinline__ void reduce(const Crew& crew, const StepVectors<E>& vectors,
                                         int padded_side, const Pass& pass) const {
    for (int j = crew.rank; j <= padded_side; j += Crew::size) {
      vectors.v[j] = vectors.w[j] = vectors.next[j] = E{};
    }
    crew.sync();
    tridiagonalise<Warp>(crew, matrix(blockIdx.x), side, vectors, pass,
                         [this](int i, double own, double link) {
                           diagonals[i * Index{count} + blockIdx.x] = own;
                           couplings[i * Index{count} + blockIdx.x] = link;
                         });
  }

  /// Entry (i, j) as the triangle would hold it, were it a square.
  __device__ __forceinline__ E entry(int i, int j) const {
    if (i >= side || j >= side) return {};
    const E* own = matrix(blockIdx.x);
    return j <= i ? own[triangle(i) + j] : conjugate(own[triangle(j) + i]);
  }

  E* matrices;
  double *diagonals, *couplings;
  int side, count;
  E* tiles;  // tile_elements(side) for each matrix
};

// In registers. The threads form a square, and each holds every `width`th row and column, so all
// stay busy as the matrix shrinks. Squares on the diagonal are held whole.

inline constexpr int widest_in_registers = 11 * 12;

template <int width>
using SquareCrew = Warps<(width * width + warp_size - 1) / warp_size>;

template <class E, int width, int depth, int blocks>
__global__ void __launch_bounds__(SquareCrew<width>::size, blocks)
    reduce_in_registers(const __grid_constant__ MatrixBatch<E> batch) {
  using Crew = SquareCrew<width>;
  constexpr int side = width * depth;
  __shared__ __align__(64) std::byte memory[5 * round_up((side + 1) * sizeof(E), 64)];
  // Each thread's sums along its rows and down its columns, padded to spread over the banks.
  __shared__ E along[width][round_up(side, 16) + 16 / sizeof(E)];
  __shared__ E down[width][round_up(side, 16) + width];
  const Crew crew;
  // Spare threads shadow the last, but write nothing.
  const bool holds = crew.rank < width * width;
  const int place = lesser(crew.rank, width * width - 1), y = place / width, x = place % width;
  E held[depth][depth];
#pragma unroll
  for (int i = 0; i < depth; ++i) {
#pragma unroll
    for (int j = 0; j <= i; ++j) held[i][j] = batch.entry(i * width + y, j * width + x);
  }
  const auto pass = [&](int count, const StepVectors<E>& step) {
    const int last = (count - 1) / width;
    E v[depth], w[depth];
#pragma unroll
    for (int i = 0; i < depth; ++i) {
      if (i > last) break;
      v[i] = step.v[i * width + x], w[i] = step.w[i * width + x];
      const E own_v = step.v[i * width + y], own_w = step.w[i * width + y];
#pragma unroll
      for (int j = 0; j <= i; ++j) held[i][j] = changed(held[i][j], own_v, own_w, v[j], w[j]);
      if (i != last || !holds || i * width + y != count - 1) continue;
#pragma unroll
      for (int j = 0; j <= i; ++j) step.row[j * width + x] = held[i][j];
    }
    E next[depth], sums[depth];
#pragma unroll
    for (int i = 0; i < depth; ++i) {
      if (i > last) break;
      next[i] = step.next[i * width + x], sums[i] = E{};
      const E own_next = step.next[i * width + y];
      E sum = conjugate(held[i][i]) * next[i];
#pragma unroll
      for (int j = 0; j < i; ++j) {
        sum = sum + conjugate(held[i][j]) * next[j];
        sums[j] = sums[j] + held[i][j] * own_next;
      }
      if (holds) along[x][i * width + y] = sum;
    }
#pragma unroll
    for (int j = 0; j < depth; ++j) {
      if (j <= last && holds) down[y][j * width + x] = sums[j];
    }
    crew.sync();
    for (int j = crew.rank; j < count; j += Crew::size) {
      E first{}, second{};
#pragma unroll
      for (int k = 0; k < width; ++k) first = first + along[k][j], second = second + down[k][j];
      step.product[j] = first + second;
    }
  };
  Arena arena(memory);
  batch.reduce(crew, StepVectors<E>(arena, side + 1), side, pass);
}

// In tiles of 32 x 32, a warp for each. The first lie in shared memory, and they are the last to
// be needed. Each tile's sums are kept apart, so that their total is the same on every run.

using TileCrew = Warps<16>;
inline constexpr int tile_size = warp_size * warp_size;

template <class E>
constexpr Index tile_elements(int side) {
  if (parts_in<E> == 1 && side <= widest_in_registers) return 0;
  const int tiles = ceil_div(side, warp_size);
  return triangle(tiles) * tile_size + tiles * tiles * warp_size;
}

template <class E>
__global__ void __launch_bounds__(TileCrew::size)
    reduce_in_tiles(const __grid_constant__ MatrixBatch<E> batch, int shared_tiles) {
  constexpr int rows = 8, columns = 4;  // of a lane
  extern __shared__ __align__(64) std::byte memory[];
  const TileCrew crew;
  const int tiles = ceil_div(batch.side, warp_size), side = tiles * warp_size;
  Arena arena(memory);
  const StepVectors<E> vectors(arena, side + 1);
  E* const near = arena.take<E>(0);
  E* const far = batch.tiles + blockIdx.x * tile_elements<E>(batch.side);
  E* const partial = far + triangle(tiles) * tile_size;
  const int lane = crew.column, y = lane / rows, x = lane % rows;
  const auto each_tile = [&](int count, const auto& function) {
    struct {
      int rank;
      enum { size = TileCrew::rows };
    } const warps{crew.row};
    share_triangle(warps, count, [&](int down, int across) {
      const int number = triangle(down) + across;
      function(down, across, (number < shared_tiles ? near : far) + number * tile_size + lane);
    });
  };
  each_tile(tiles, [&](int down, int across, E* tile) {
    for (int k = 0; k < rows * columns; ++k) {
      tile[k * warp_size] = batch.entry(down * warp_size + k / columns * columns + y,
                                        across * warp_size + k % columns * rows + x);
    }
  });
  const auto pass = [&](int count, const StepVectors<E>& step) {
    const int active = ceil_div(count, warp_size);
    each_tile(active, [&](int down, int across, E* tile) {
      E v[columns], w[columns], next[columns], column_sums[columns] = {}, row_sums[rows] = {};
      // Loaded a few rows at a time, ahead of the stores that they might alias.
      constexpr int at_once = rows / 2 / parts_in<E>;
      const int left = across * warp_size + x;
#pragma unroll
      for (int c = 0; c < columns; ++c) {
        v[c] = step.v[left + c * rows], w[c] = step.w[left + c * rows];
        next[c] = step.next[left + c * rows];
      }
#pragma unroll
      for (int first = 0; first < rows; first += at_once) {
        E entries[at_once * columns];
#pragma unroll
        for (int k = 0; k < at_once * columns; ++k) {
          entries[k] = tile[(first * columns + k) * warp_size];
        }
#pragma unroll
        for (int r = first; r < first + at_once; ++r) {
          const int i = down * warp_size + r * columns + y;
          const E own_v = step.v[i], own_w = step.w[i], own_next = step.next[i];
#pragma unroll
          for (int c = 0; c < columns; ++c) {
            const E entry = changed(entries[(r - first) * columns + c], own_v, own_w, v[c], w[c]);
            tile[(r * columns + c) * warp_size] = entry;
            row_sums[r] = row_sums[r] + conjugate(entry) * next[c];
            column_sums[c] = column_sums[c] + entry * own_next;
            if (i == count - 1) step.row[left + c * rows] = entry;
          }
        }
      }
      partial[across * side + down * warp_size + x * columns + y] = scatter_sums(row_sums, lane, 1);
      if (down == across) return;
      partial[down * side + across * warp_size + lane] = scatter_sums(column_sums, lane, rows);
    });
    crew.sync();
    for (int j = crew.rank; j < count; j += TileCrew::size) {
      E sum{};
      for (int k = 0; k < active; ++k) sum = sum + partial[k * side + j];
      step.product[j] = sum;
    }
  };
  batch.reduce(crew, vectors, side, pass);
}

template <class E>
void tridiagonalise_on_gpu(Stream stream, const MatrixBatch<E>& batch) {
  const auto in_registers = [&]<int width, int depth, int blocks>() {
    if (batch.side > width * depth) return false;
    reduce_in_registers<E, width, depth, blocks>
        <<<batch.count, SquareCrew<width>::size, 0, stream>>>(batch);
    return true;
  };
  if constexpr (parts_in<E> == 1) {
    constexpr bool narrow = sizeof(E) == 4;
    if (in_registers.template operator()<8, 4, 12>() ||
        in_registers.template operator()<8, 8, narrow ? 10 : 6>() ||
        in_registers.template operator()<8, 11, narrow ? 8 : 4>() ||
        in_registers.template operator()<11, 10, narrow ? 4 : 2>() ||
        in_registers.template operator()<11, 12, narrow ? 3 : 2>()) {
      return;
    }
  }
  const int tiles = ceil_div(batch.side, warp_size);
  Arena arena;
  const StepVectors<E> vectors(arena, tiles * warp_size + 1);
  const Index room = allow_all_shared_memory(reduce_in_tiles<E>) - arena.used();
  const int shared_tiles = lesser(triangle(tiles), greater(room, 0) / (tile_size * sizeof(E)));
  reduce_in_tiles<E>
      <<<batch.count, TileCrew::size, arena.used() + shared_tiles * tile_size * sizeof(E),
         stream>>>(batch, shared_tiles);
}

}  // namespace plait::local
