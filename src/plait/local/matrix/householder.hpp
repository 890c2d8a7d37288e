// Householder's reduction of a Hermitian matrix A to a real tridiagonal one, T = Q* A Q.
//
// Row i of the triangle holds column i of A, down to the diagonal. Rows are eliminated from the
// last, whose axis Q therefore keeps. Each then holds its reflection I - tau v v*: the elements of
// v, with tau in place of the last, which is 1.
#pragma once

#include "plait/kernel/crew.hpp"
#include "plait/runtime/box.hpp"

namespace plait::local {

/// The vectors of a step, each as long as a row and 0 beyond its end. The change of the step before
/// is made in the same pass over the matrix as the product of this one.
template <class E>
struct StepVectors {
  PLAIT_INLINE StepVectors(Arena& arena, int side)
      : v(arena.take<E>(side)),
        w(arena.take<E>(side)),
        next(arena.take<E>(side)),
        product(arena.take<E>(side)),
        row(arena.take<E>(side)) {}

  template <class Crew>
  PLAIT_INLINE void clear(const Crew& crew, int side) const {
    for (int j = crew.rank; j < side; j += Crew::size)
      v[j] = w[j] = next[j] = product[j] = row[j] = E{};
  }

  PLAIT_INLINE void advance() {
    E* const spare = v;
    v = next;
    next = spare;
  }

  E *v, *w;    // the change: A -= v w* + w v*
  E* next;     // this step's v
  E* product;  // A next
  E* row;      // the last of the rows that the pass covered
};

template <class E>
PLAIT_INLINE E changed(const E& entry, const E& v_row, const E& w_row, const E& v_column,
                       const E& w_column) {
  return entry - v_column * conjugate(w_row) - w_column * conjugate(v_row);
}

/// What lies between two passes, for one warp or one CPU thread. If `turns` is not 0, the crew goes
/// so many times along the vectors whatever the row's length, which lets it keep them in registers.
template <int turns, class E, class Crew, class Emit>
PLAIT_INLINE void eliminate_row(const Crew& crew, int i, const StepVectors<E>& vectors, E& tau,
                                E* stored, const Emit& emit) {
  using V = RealOf<E>;
  const E* __restrict__ const v = vectors.v, * __restrict__ const product = vectors.product;
  E* __restrict__ const w = vectors.w, * __restrict__ const next = vectors.next;
  const E* __restrict__ const row = vectors.row;
  const auto each = [&](const auto& function) {
    if constexpr (turns > 0) {
      PLAIT_UNROLL
      for (int k = 0; k < turns; ++k) function(crew.rank + k * Crew::size);
    } else {
      for (int j = crew.rank; j <= i + 1; j += Crew::size) function(j);
    }
  };
  E overlap{};
  each([&](int j) { overlap = overlap + conjugate(product[j]) * v[j]; });
  const V shift = part_of(crew.sum(overlap), 0) * (squared(tau) * all_lanes<V>(0.5));
  const E old_tau = tau;
  const auto w_at = [&](int j) { return old_tau * product[j] - v[j] * shift; };
  const E v_own = v[i], w_own = w_at(i);
  const auto entry = [&](int j) { return changed(row[j], v_own, w_own, v[j], w_at(j)); };
  V squares{};
  each([&](int j) { squares += j < i ? squared(entry(j)) : V{}; });
  squares = crew.sum(squares);

  // What is this small would soon be denormal, and so neither accurate nor fast.
  const auto counts = squares > all_lanes<V>(sizeof(NumberOf<V>) == 4 ? 1e-24 : 1e-120);
  const V one = all_lanes<V>(1), inverse_length = inverse_root(counts ? squares : one);
  const E last = entry(i > 0 ? i - 1 : 0);
  const V inverse_beta = counts ? (part_of(last, 0) < V{} ? inverse_length : -inverse_length) : V{};
  const V beta = squares * inverse_beta;
  const E gap = last - from_real<E>(beta);
  const V inverse = counts ? one / (parts_in<E> == 1 ? part_of(gap, 0) : squared(gap)) : V{};
  const E scale = parts_in<E> == 1 ? from_real<E>(inverse) : conjugate(gap) * inverse;
  tau = gap * -inverse_beta;
  const V diagonal = part_of(entry(i), 0);
  each([&](int j) {
    const E element = entry(j) * scale;
    w[j] = j <= i ? w_at(j) : E{};
    next[j] = j < i - 1 ? element : j == i - 1 ? from_real<E>(one) : E{};
    if (j < i) stored[j] = j == i - 1 ? tau : element;
  });
  if (crew.rank == 0) emit(i, diagonal, beta);
}

/// Eliminates `rows`, and calls `emit(i, T(i, i), T(i, i - 1))` for each. Before the matrix's last
/// row, `tau` and the vectors, which have room for one more element than it, must be 0.
///
/// `pass(count, vectors)`, which the whole crew calls, makes the change in the first `count` rows
/// and sets `product` and `row`. Only the first members work between passes, as a `Lead`.
template <class Lead, int turns, class E, class Crew, class Pass, class Emit>
PLAIT_INLINE void tridiagonalise(const Crew& crew, E* matrix, Range rows, StepVectors<E>& vectors,
                                 E& tau, const Pass& pass, const Emit& emit) {
  for (int i = static_cast<int>(rows.end) - 1; i >= static_cast<int>(rows.begin); --i) {
    pass(i + 1, vectors);
    vectors.advance();
    crew.sync();
    if (crew.rank < Lead::size) {
      eliminate_row<turns>(Lead{}, i, vectors, tau, matrix + triangle(i), emit);
    }
    crew.sync();
  }
}

enum class Towards : std::uint8_t { tridiagonal, original };

/// Multiplies `vector` by Q* or by Q, as far as they come from `rows`, less the first. Element j is
/// only touched by member j of the crew, in turn.
template <class E, class Crew>
PLAIT_INLINE void reflect(const Crew& crew, const E* matrix, Range rows, Towards towards,
                          E* vector) {
  for (int step = 1; step < rows.size(); ++step) {
    const int i =
        static_cast<int>(towards == Towards::original ? rows.begin + step : rows.end - step);
    const E* v = matrix + triangle(i);
    const bool has_last = (i - 1) % Crew::size == crew.rank;
    const E tau = towards == Towards::original ? v[i - 1] : conjugate(v[i - 1]);
    E overlap = has_last ? vector[i - 1] : E{};
    for (int j = crew.rank; j < i - 1; j += Crew::size) {
      overlap = overlap + conjugate(v[j]) * vector[j];
    }
    const E amount = tau * crew.sum(overlap);
    for (int j = crew.rank; j < i - 1; j += Crew::size) vector[j] = vector[j] - amount * v[j];
    if (has_last) vector[i - 1] = vector[i - 1] - amount;
  }
}

}  // namespace plait::local
