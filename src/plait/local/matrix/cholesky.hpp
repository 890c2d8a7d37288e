// Cholesky's factorisation of a triangle, and solving with it, four columns at a time.
#pragma once

#include "plait/kernel/crew.hpp"

namespace plait::local {

template <class V>
class Cholesky {
 public:
  static constexpr int panel = 4;

  /// `side` is a multiple of `panel`.
  PLAIT_INLINE Cholesky(Arena& arena, int side)
      : side_(side),
        matrix_(arena.take<V>(triangle(side))),
        corners_(arena.take<Corner>(side / panel)) {}

  PLAIT_INLINE V& operator()(int i, int j) const { return matrix_[triangle(i) + j]; }

  /// No eigenvalue is below `floor`, which is above 0. A member takes `rows` rows at a time.
  template <int rows, class Crew>
  PLAIT_INLINE void factorise(const Crew& crew, V floor) const {
    for (int left = 0; left < side_; left += panel) {
#if __CUDA_ARCH__ >= 900
      for (int top = left + crew.row * 16; top < side_; top += Crew::rows * 16) {
        subtract_by_warp(top, left, crew.column);
      }
#else
      for (int top = left + crew.rank * rows; top < side_; top += Crew::size * rows) {
        subtract_earlier<rows>(top, left);
      }
#endif
      crew.sync();
      if (left + panel + crew.rank < side_ || crew.rank == 0) {
        const Corner corner = factorise_corner(left, floor);
        if (crew.rank == 0) corners_[left / panel] = corner;
        for (int i = left + panel + crew.rank; i < side_; i += Crew::size) {
          corner.template solve<false>(&(*this)(i, left), 1);
        }
      }
      crew.sync();
    }
  }

  /// Replaces `count` columns, whose rows are `pitch` apart, by the solutions. Members go across
  /// the columns if those are `wide`, and down the rows if not.
  template <bool wide, class Crew>
  PLAIT_INLINE void solve(const Crew& crew, V* columns, int count, int pitch) const {
    for (int top = 0; top < side_; top += panel) {
      substitute<false, wide>(crew, top, top + panel, side_, columns, count, pitch);
    }
    for (int top = side_ - panel; top >= 0; top -= panel) {
      substitute<true, wide>(crew, top, 0, top, columns, count, pitch);
    }
  }

 private:
  /// A panel's part of the diagonal, with the inverses of the diagonal's own entries.
  struct Corner {
    template <bool transposed>
    PLAIT_INLINE void solve(V* values, int stride) const {
      V x[panel];
      PLAIT_UNROLL
      for (int step = 0; step < panel; ++step) {
        const int i = transposed ? panel - 1 - step : step;
        V value = values[i * stride];
        PLAIT_UNROLL
        for (int k = 0; k < panel; ++k) {
          if (transposed ? k > i : k < i) {
            value -= entries[transposed ? triangle(k) + i : triangle(i) + k] * x[k];
          }
        }
        values[i * stride] = x[i] = value * entries[triangle(i) + i];
      }
    }

    V entries[triangle(panel)];
  };

  template <int rows>
  PLAIT_INLINE void subtract_earlier(int top, int left) const {
    V sums[rows][panel] = {};
    for (int k = 0; k < left; ++k) {
      PLAIT_UNROLL
      for (int r = 0; r < rows; ++r) {
        PLAIT_UNROLL
        for (int c = 0; c < panel; ++c) sums[r][c] += (*this)(top + r, k) * (*this)(left + c, k);
      }
    }
    PLAIT_UNROLL
    for (int r = 0; r < rows; ++r) {
      PLAIT_UNROLL
      for (int c = 0; c < panel; ++c) {
        if (left + c <= top + r) (*this)(top + r, left + c) -= sums[r][c];
      }
    }
  }

#if __CUDA_ARCH__ >= 900
  __device__ __forceinline__ void subtract_by_warp(int top, int left, int lane) const {
    const int g = lane / 4, c = lane % 4;
    V* const rows[] = {&(*this)(min(top + g, side_ - 1), 0),
                       &(*this)(min(top + g + 8, side_ - 1), 0)};
    const V* const pivots = &(*this)(left + g % panel, 0);
    double sums[2][2] = {};
#pragma unroll 2
    for (int k = c; k < left; k += 4) add_matrix_product(sums, rows[0][k], rows[1][k], pivots[k]);
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int i = top + g + k / 2 * 8, j = left + 2 * c + k % 2;
      if (2 * c < panel && i < side_ && j <= i) rows[k / 2][j] -= sums[k / 2][k % 2];
    }
  }
#endif

  PLAIT_INLINE Corner factorise_corner(int left, V floor) const {
    Corner corner;
    V* const l = corner.entries;
    PLAIT_UNROLL
    for (int i = 0; i < panel; ++i) {
      PLAIT_UNROLL
      for (int j = 0; j <= i; ++j) {
        V value = (*this)(left + i, left + j);
        PLAIT_UNROLL
        for (int k = 0; k < j; ++k) value -= l[triangle(i) + k] * l[triangle(j) + k];
        l[triangle(i) + j] =
            j < i ? value * l[triangle(j) + j] : inverse_root(greatest(value, floor));
      }
    }
    return corner;
  }

  /// Solves for the panel at `top`, and takes it from the rows from `begin` to `end`.
  template <bool transposed, bool wide, class Crew>
  PLAIT_INLINE void substitute(const Crew& crew, int top, int begin, int end, V* columns, int count,
                               int pitch) const {
    for (int c = crew.rank; c < count; c += Crew::size) {
      corners_[top / panel].template solve<transposed>(columns + top * pitch + c, pitch);
    }
    crew.sync();
    constexpr int across = wide ? Crew::columns : 1;
    for (int c = crew.rank % across; c < count; c += across) {
      V solved[panel];
      PLAIT_UNROLL
      for (int k = 0; k < panel; ++k) solved[k] = columns[(top + k) * pitch + c];
      for (int i = begin + crew.rank / across; i < end; i += Crew::size / across) {
        V value = columns[i * pitch + c];
        PLAIT_UNROLL
        for (int k = 0; k < panel; ++k) {
          value -= (transposed ? (*this)(top + k, i) : (*this)(i, top + k)) * solved[k];
        }
        columns[i * pitch + c] = value;
      }
    }
    crew.sync();
  }

  int side_;
  V* matrix_;
  Corner* corners_;
};

}  // namespace plait::local
