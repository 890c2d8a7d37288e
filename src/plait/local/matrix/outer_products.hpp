#pragma once

#include "plait/kernel/crew.hpp"

namespace plait::local {

/// A Gram matrix as a sum of outer products, a few vectors at a time.
template <class E>
class OuterProducts {
 public:
  PLAIT_INLINE OuterProducts(Arena& arena, int side, int most_vectors)
      : side_(side),
        pitch_(round_up(side, tile)),
        at_once_(lesser(greater(staged / pitch_, 1), most_vectors)) {
    vectors_ = arena.take<E>(at_once_ * pitch_);
  }

  /// Sets (i, j) of the triangle to the sum of x[j] * conjugate(x[i]) over `count` vectors. The
  /// crew calls `fill(number, x)` together, to set the elements of each.
  template <class Crew, class Fill>
  PLAIT_INLINE void sum(const Crew& crew, int count, const Fill& fill, E* matrix) const {
    for (int first = 0; first < count; first += at_once_) {
      const int vectors = lesser(at_once_, count - first);
      for (int k = crew.row; k < vectors; k += Crew::rows) {
        fill(first + k, vectors_ + k * pitch_);
        for (int i = side_ + crew.column; i < pitch_; i += Crew::columns) {
          vectors_[k * pitch_ + i] = E{};
        }
      }
      crew.sync();
      share_triangle(crew, pitch_ / tile, [&](int down, int across) {
        add_tile(down * tile, across * tile, vectors, first == 0, matrix);
      });
      crew.sync();
    }
  }

 private:
  static constexpr int tile = 4;
  /// Elements: a GPU block's share of the shared memory, or a part of a core's second cache.
  static constexpr int staged = 4608 / parts_in<E>;

  PLAIT_INLINE void add_tile(int top, int left, int vectors, bool fresh, E* matrix) const {
    E sums[tile][tile] = {};
    for (const E* x = vectors_; x < vectors_ + vectors * pitch_; x += pitch_) {
      PLAIT_UNROLL
      for (int i = 0; i < tile; ++i) {
        PLAIT_UNROLL
        for (int j = 0; j < tile; ++j)
          sums[i][j] = sums[i][j] + x[left + j] * conjugate(x[top + i]);
      }
    }
    PLAIT_UNROLL
    for (int i = 0; i < tile; ++i) {
      E* row = matrix + triangle(top + i) + left;
      PLAIT_UNROLL
      for (int j = 0; j < tile; ++j) {
        if (top + i < side_ && left + j <= top + i)
          row[j] = fresh ? sums[i][j] : row[j] + sums[i][j];
      }
    }
  }

  int side_, pitch_, at_once_;
  E* vectors_;
};

}  // namespace plait::local
