// Householder's passes on the GPU, a block for each matrix. A step takes about as long whatever
// the size, so a matrix moves on, as it shrinks, to kernels that hold more of them at once.
#pragma once

#include <functional>

#include "plait/kernel/warp.cuh"
#include "plait/local/matrix/householder.hpp"
#include "plait/local/matrix/spectrum.hpp"

namespace plait::local {

inline constexpr int widest_in_registers = 11 * 12;
/// What one kernel leaves to the next: three vectors and tau.
inline constexpr int carried_elements = 3 * widest_in_registers + 1;

/// Matrices that follow one another, and where their tridiagonal forms go: row i of matrix m is
/// at i * count + m.
template <class E>
struct MatrixBatch {
  __device__ E* matrix(int number) const { return matrices + number * Index{triangle(side)}; }

  /// Eliminates this kernel's rows. `vectors` have `room` elements.
  template <int turns, class Crew, class Pass>
  __device__ __forceinline__ void reduce(const Crew& crew, StepVectors<E> vectors, int room,
                                         const Pass& pass) const {
    E* const state = carried + Index{blockIdx.x} * carried_elements;
    vectors.clear(crew, room);
    if (end == side && crew.rank == 0) settled[blockIdx.x] = 0;
    E tau = end < side ? state[0] : E{};
    for (int j = crew.rank; end < side && j < end; j += Crew::size) {
      vectors.v[j] = state[1 + 3 * j], vectors.w[j] = state[2 + 3 * j];
      vectors.next[j] = state[3 + 3 * j];
    }
    crew.sync();
    const auto emit = [this](int i, double own, double link) {
      rows[i * Index{count} + blockIdx.x] = {own, link};
    };
    tridiagonalise<Warp, turns>(crew, matrix(blockIdx.x), {begin, end}, vectors, tau, pass, emit);
    if (crew.rank == 0) state[0] = tau;
    for (int j = crew.rank; j < begin; j += Crew::size) {
      state[1 + 3 * j] = vectors.v[j], state[2 + 3 * j] = vectors.w[j];
      state[3 + 3 * j] = vectors.next[j];
    }
  }

  /// Entry (i, j) as the triangle would hold it, were it a square.
  __device__ __forceinline__ E entry(int i, int j) const {
    if (i >= end || j >= end) return {};
    const E* own = matrix(blockIdx.x);
    return j <= i ? own[triangle(i) + j] : conjugate(own[triangle(j) + i]);
  }
  __device__ __forceinline__ void leave(int i, int j, const E& value) const {
    if (j <= i && i < begin) matrix(blockIdx.x)[triangle(i) + j] = value;
  }

  E* matrices;
  TridiagonalRow<double>* rows;
  int* settled;  // for each matrix, the row at which it needed no more; 0 until then
  int side, count;
  E* carried;              // carried_elements for each matrix
  E* tiles;                // and tile_elements(side)
  int begin = 0, end = 0;  // the rows that a kernel eliminates
};

// In registers. The threads form a square, and each holds every `width`th row and column, so all
// stay busy as the matrix shrinks. Squares on the diagonal are held whole.

template <int width>
using SquareCrew = Warps<(width * width + warp_size - 1) / warp_size>;

template <class E, int width, int depth>
class HeldMatrix {
 public:
  static constexpr int side = width * depth;

  /// Each thread's sums along its rows and down its columns, padded to spread over the banks.
  struct Sums {
    E along[width][round_up(side, 16) + 16 / sizeof(E)];
    E down[width][round_up(side, 16) + width];
  };

  template <class Function>
  __device__ __forceinline__ void each(const Function& function) {
#pragma unroll
    for (int i = 0; i < depth; ++i) {
#pragma unroll
      for (int j = 0; j <= i; ++j) function(i * width + y_, j * width + x_, held_[i][j]);
    }
  }

  /// Code for each number of squares that may be left, so that it has no branches.
  template <int fewest, int left = depth>
  __device__ __forceinline__ void pass(int count, const StepVectors<E>& step, Sums& sums) {
    if constexpr (left > fewest) {
      if (count <= (left - 1) * width) return pass<fewest, left - 1>(count, step, sums);
    }
    change<left>(count, step);
    multiply<left>(step.next, sums);
  }

  /// Spare threads shadow the last, but write nothing.
  __device__ static bool holds() {
    return width * width % warp_size == 0 || threadIdx.x < width * width;
  }

 private:
  template <int left>
  __device__ __forceinline__ void change(int count, const StepVectors<E>& step) {
    E v[left], w[left];
#pragma unroll
    for (int i = 0; i < left; ++i) {
      v[i] = step.v[i * width + x_], w[i] = step.w[i * width + x_];
      const E own_v = step.v[i * width + y_], own_w = step.w[i * width + y_];
#pragma unroll
      for (int j = 0; j <= i; ++j) held_[i][j] = changed(held_[i][j], own_v, own_w, v[j], w[j]);
    }
    if (!holds() || (left - 1) * width + y_ != count - 1) return;
#pragma unroll
    for (int j = 0; j < left; ++j) step.row[j * width + x_] = held_[left - 1][j];
  }

  template <int left>
  __device__ __forceinline__ void multiply(const E* __restrict__ vector, Sums& __restrict__ sums) {
    E next[left], down[left] = {};
#pragma unroll
    for (int i = 0; i < left; ++i) {
      next[i] = vector[i * width + x_];
      const E own_next = vector[i * width + y_];
      E along = held_[i][i] * next[i];
#pragma unroll
      for (int j = 0; j < i; ++j) along += held_[i][j] * next[j], down[j] += held_[i][j] * own_next;
      if (holds()) sums.along[x_][i * width + y_] = along;
    }
#pragma unroll
    for (int j = 0; j < left; ++j) {
      if (holds()) sums.down[y_][j * width + x_] = down[j];
    }
  }

  const int place_ = min(threadIdx.x, width* width - 1), y_ = place_ / width, x_ = place_ % width;
  E held_[depth][depth];
};

template <class E, int width, int depth, int until, int blocks>
__global__ void __launch_bounds__(SquareCrew<width>::size, blocks)
    reduce_in_registers(const __grid_constant__ MatrixBatch<E> batch) {
  using Crew = SquareCrew<width>;
  using Matrix = HeldMatrix<E, width, depth>;
  constexpr int turns = ceil_div(Matrix::side, warp_size), room = turns * warp_size;
  __shared__ __align__(64) std::byte memory[5 * room * sizeof(E)];
  __shared__ typename Matrix::Sums sums;
  if (batch.end < batch.side && batch.settled[blockIdx.x] > 0) return;
  const Crew crew;
  Matrix matrix;
  matrix.each([&](int i, int j, E& held) { held = batch.entry(i, j); });
  const auto pass = [&](int count, const StepVectors<E>& step) {
    matrix.template pass<until / width + 1>(count, step, sums);
    crew.sync();
    for (int j = crew.rank; j < count; j += Crew::size) {
      E along{}, down{};
#pragma unroll
      for (int k = 0; k < width; ++k) along += sums.along[k][j], down += sums.down[k][j];
      step.product[j] = along + down;
    }
  };
  Arena arena(memory);
  batch.template reduce<turns>(crew, {arena, room}, room, pass);
  matrix.each([&](int i, int j, E held) {
    if (until > 0 && Matrix::holds()) batch.leave(i, j, held);
  });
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
  const auto each_entry = [&](int count, const auto& function) {
    each_tile(count, [&](int down, int across, E* tile) {
      for (int k = 0; k < rows * columns; ++k) {
        function(down * warp_size + k / columns * columns + y,
                 across * warp_size + k % columns * rows + x, tile[k * warp_size]);
      }
    });
  };
  each_entry(tiles, [&](int i, int j, E& held) { held = batch.entry(i, j); });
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
  batch.template reduce<0>(crew, vectors, side + 1, pass);
  each_entry(ceil_div(batch.begin, warp_size),
             [&](int i, int j, E held) { batch.leave(i, j, held); });
}

template <class E, int width, int depth, int until, int blocks>
void reduce_held(Stream stream, MatrixBatch<E>& batch, const std::function<void(int)>& after) {
  if (batch.end <= until) return;
  batch.begin = until;
  reduce_in_registers<E, width, depth, until, blocks>
      <<<batch.count, SquareCrew<width>::size, 0, stream>>>(batch);
  after(batch.end = until);
}

/// Calls `after(first row)` each time that more rows are on their way, lastly with 0.
template <class E>
void tridiagonalise_on_gpu(Stream stream, MatrixBatch<E> batch,
                           const std::function<void(int)>& after) {
  batch.end = batch.side;
  if (tile_elements<E>(batch.side) > 0) {
    batch.begin = parts_in<E> == 1 ? widest_in_registers : 0;
    const int tiles = ceil_div(batch.side, warp_size);
    Arena arena;
    const StepVectors<E> vectors(arena, tiles * warp_size + 1);
    const Index room = allow_all_shared_memory(reduce_in_tiles<E>) - arena.used();
    const int shared_tiles = lesser(triangle(tiles), greater(room, 0) / (tile_size * sizeof(E)));
    reduce_in_tiles<E>
        <<<batch.count, TileCrew::size, arena.used() + shared_tiles * tile_size * sizeof(E),
           stream>>>(batch, shared_tiles);
    after(batch.end = batch.begin);
  }
  if constexpr (parts_in<E> == 1) {
    // The last argument is the blocks that an H100's multiprocessor has registers for.
    constexpr bool narrow = sizeof(E) == 4;
    reduce_held<E, 11, 12, 110, narrow ? 3 : 2>(stream, batch, after);
    reduce_held<E, 11, 10, 88, narrow ? 4 : 3>(stream, batch, after);
    reduce_held<E, 8, 11, 64, narrow ? 8 : 4>(stream, batch, after);
    reduce_held<E, 8, 8, 40, narrow ? 12 : 8>(stream, batch, after);
    reduce_held<E, 5, 8, 0, narrow ? 24 : 16>(stream, batch, after);
  }
}

}  // namespace plait::local
