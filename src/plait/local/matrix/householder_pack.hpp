// Householder's pass on the CPU, over a triangle of packs.
#pragma once

#include "plait/kernel/pack.hpp"
#include "plait/local/matrix/householder.hpp"

namespace plait::local {
namespace {

template <int rows, class E>
[[gnu::always_inline]] inline void pass_rows(E* matrix, int top, const StepVectors<E>& vectors) {
  const auto [v, w, next, product, last_row] = vectors;
  E* row[rows];
  E own_v[rows], own_w[rows], own_next[rows], sums[rows] = {};
  PLAIT_UNROLL
  for (int r = 0; r < rows; ++r) {
    row[r] = matrix + triangle(top + r);
    own_v[r] = v[top + r], own_w[r] = w[top + r], own_next[r] = next[top + r];
  }
  const auto pass_column = [&](int j, int first) __attribute__((always_inline)) {
    const E v_column = v[j], w_column = w[j], next_column = next[j];
    E sum = j < top ? product[j] : E{};
    PLAIT_UNROLL
    for (int r = first; r < rows; ++r) {
      const E entry = row[r][j] = changed(row[r][j], own_v[r], own_w[r], v_column, w_column);
      sum = sum + entry * own_next[r];
      if (j < top || top + r != j) sums[r] = sums[r] + conjugate(entry) * next_column;
    }
    return sum;
  };
  for (int j = 0; j < top; ++j) product[j] = pass_column(j, 0);
  PLAIT_UNROLL
  for (int r = 0; r < rows; ++r) product[top + r] = pass_column(top + r, r) + sums[r];
}

template <class E, class Emit>
void tridiagonalise_packs(E* matrix, Range eliminated, StepVectors<E>& vectors, E& tau,
                          const Emit& emit) {
  const auto pass = [matrix](int count, const StepVectors<E>& step) {
    constexpr int rows = vector_registers / 8 / parts_in<E>;
    int top = 0;
    for (; top < count % rows; ++top) pass_rows<1>(matrix, top, step);
    for (; top < count; top += rows) pass_rows<rows>(matrix, top, step);
    for (int j = 0; j < count; ++j) step.row[j] = matrix[triangle(count - 1) + j];
  };
  tridiagonalise<Solo, 0>(Solo{}, matrix, eliminated, vectors, tau, pass, emit);
}

}  // namespace
}  // namespace plait::local
