// Cholesky's factorisation of a triangle, and solving with it, four columns at a time. It lies in
// squares of that side, each of which spans all banks of shared memory once.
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
        matrix_(arena.take<V>(triangle(side / panel) * square)),
        corners_(arena.take<Corner>(side / panel)) {}

  PLAIT_INLINE V& operator()(int i, int j) const {
    const unsigned row = i, column = j;
    return matrix_[(triangle(row / panel) + column / panel) * square + row % panel * panel +
                   column % panel];
  }
  /// Once it is factorised, for j below i.
  PLAIT_INLINE V factor(int i, int j) const {
    return i / panel == j / panel ? corners_[i / panel].entries[triangle(i % panel) + j % panel]
                                  : (*this)(i, j);
  }

  /// No eigenvalue is below `floor`, which is above 0. A member takes `rows` rows at a time.
  template <int rows, class Crew>
  PLAIT_INLINE void factorise(const Crew& crew, V floor) const {
    for (int left = 0; left < side_; left += panel) {
#if __CUDA_ARCH__ >= 900
      // A matrix instruction covers two panels, which leaves the second to lose only the first.
      PLAIT_ROLLED
      for (int top = left + crew.row * 16; left > 0 && top < side_; top += Crew::rows * 16) {
        subtract_by_warp(top, left, crew.column);
      }
      crew.sync();
      finish_panel<false>(crew, left, floor);
      if (left += panel; left < side_) finish_panel<true>(crew, left, floor);
#else
      for (int top = left + crew.rank * rows; top < side_; top += Crew::size * rows) {
        subtract_earlier<rows>(top, left);
      }
      crew.sync();
      finish_panel<false>(crew, left, floor);
#endif
    }
  }

  /// Replaces `count` columns, whose rows are `pitch` apart, by the solutions. Members go across
  /// the columns if those are `wide`, and down the rows if not.
  template <bool wide, class Crew>
  PLAIT_INLINE void solve(const Crew& crew, V* columns, int count, int pitch) const {
    for (int top = 0; top < side_; top += panel) {
      substitute<false, wide>(crew, top, top + panel, side_, columns, count, pitch);
    }
    solve_corners<false>(crew, columns, count, pitch);
    solve_backwards<wide>(crew, columns, count, pitch);
  }

  /// The second half of that.
  template <bool wide, class Crew>
  PLAIT_INLINE void solve_backwards(const Crew& crew, V* columns, int count, int pitch) const {
    for (int top = side_ - panel; top >= 0; top -= panel) {
      substitute<true, wide>(crew, top, 0, top, columns, count, pitch);
    }
    solve_corners<true>(crew, columns, count, pitch);
  }

 private:
  static constexpr int square = panel * panel;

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
    const V *own = &(*this)(top, 0), *pivots = &(*this)(left, 0);
    for (int done = 0; done < left; done += panel, own += square, pivots += square) {
      PLAIT_UNROLL
      for (int k = 0; k < panel; ++k) {
        PLAIT_UNROLL
        for (int r = 0; r < rows; ++r) {
          PLAIT_UNROLL
          for (int c = 0; c < panel; ++c) sums[r][c] += own[r * panel + k] * pivots[c * panel + k];
        }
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
    const auto row = [&](int i) { return &(*this)(min(i, side_ - 1), 0); };
    V* const rows[] = {row(top + g), row(top + g + 8)};
    const V* const pivots = row(left + g);
    double even[2][2] = {}, odd[2][2] = {};
    PLAIT_ROLLED
    for (int k = c; k < left * panel; k += 2 * square) {
      add_matrix_product(even, rows[0][k], rows[1][k], pivots[k]);
      add_matrix_product(odd, rows[0][k + square], rows[1][k + square], pivots[k + square]);
    }
    const int j = left + 2 * c;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (const int i = top + g + 8 * half; i >= side_ || j > i) continue;
      auto& pair = reinterpret_cast<double2&>(rows[half][j / panel * square + j % panel]);
      pair = {pair.x - even[half][0] - odd[half][0], pair.y - even[half][1] - odd[half][1]};
    }
  }
#endif

  /// Of a row's part in the panel at `left`, the first `count` entries. If they are `behind`, the
  /// panel before has yet to be taken from them.
  template <bool behind>
  PLAIT_INLINE void load_row(int i, int left, int count, V* values) const {
    const V *own = &(*this)(i, left), *pivots = &(*this)(left, left);
    PLAIT_UNROLL
    for (int j = 0; j < count; ++j) {
      values[j] = own[j];
      PLAIT_UNROLL
      for (int k = 0; behind && k < panel; ++k)
        values[j] -= own[k - square] * pivots[j * panel + k - square];
    }
  }

  template <bool behind, class Crew>
  PLAIT_INLINE void finish_panel(const Crew& crew, int left, V floor) const {
    if (left + panel + crew.rank < side_ || crew.rank == 0) {
      Corner corner;
      V* const l = corner.entries;
      PLAIT_UNROLL
      for (int i = 0; i < panel; ++i) {
        load_row<behind>(left + i, left, i + 1, l + triangle(i));
        PLAIT_UNROLL
        for (int j = 0; j <= i; ++j) {
          V& value = l[triangle(i) + j];
          PLAIT_UNROLL
          for (int k = 0; k < j; ++k) value -= l[triangle(i) + k] * l[triangle(j) + k];
          value = j < i ? value * l[triangle(j) + j] : inverse_root(greatest(value, floor));
        }
      }
      if (crew.rank == 0) corners_[left / panel] = corner;
      PLAIT_ROLLED
      for (int i = left + panel + crew.rank; i < side_; i += Crew::size) {
        V values[panel];
        load_row<behind>(i, left, panel, values);
        corner.template solve<false>(values, 1);
        PLAIT_UNROLL
        for (int j = 0; j < panel; ++j) (&(*this)(i, left))[j] = values[j];
      }
    }
    crew.sync();
  }

  /// Takes the solution for the panel at `top` from the rows from `begin` to `end`. Each member
  /// finds it for itself, which saves a barrier, and `solve_corners` stores it.
  template <bool transposed, bool wide, class Crew>
  PLAIT_INLINE void substitute(const Crew& crew, int top, int begin, int end, V* columns, int count,
                               int pitch) const {
    constexpr int across = wide ? Crew::columns : 1;
    const int first = begin + crew.rank / across;
    PLAIT_ROLLED
    for (int c = crew.rank % across; c < count && first < end; c += across) {
      V solved[panel];
      PLAIT_UNROLL
      for (int k = 0; k < panel; ++k) solved[k] = columns[(top + k) * pitch + c];
      corners_[top / panel].template solve<transposed>(solved, 1);
      PLAIT_ROLLED
      for (int i = first; i < end; i += Crew::size / across) {
        const V* const factors = transposed ? &(*this)(top, i) : &(*this)(i, top);
        V value = columns[i * pitch + c];
        PLAIT_UNROLL
        for (int k = 0; k < panel; ++k) value -= factors[transposed ? k * panel : k] * solved[k];
        columns[i * pitch + c] = value;
      }
    }
    crew.sync();
  }

  template <bool transposed, class Crew>
  PLAIT_INLINE void solve_corners(const Crew& crew, V* columns, int count, int pitch) const {
    for (int k = crew.rank; k < side_ / panel * count; k += Crew::size) {
      corners_[k / count].template solve<transposed>(
          columns + k / count * panel * pitch + k % count, pitch);
    }
    crew.sync();
  }

  int side_;
  V* matrix_;
  Corner* corners_;
};

}  // namespace plait::local
