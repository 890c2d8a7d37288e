// Householder's reduction of a Hermitian matrix A to a real tridiagonal one, T = Q* A Q.
//
// Row i of the triangle holds column i of A, down to the diagonal. Rows are eliminated from the
// last, whose axis Q therefore keeps. Each then holds its reflection I - tau v v*: the elements of
// v, with tau in place of the last, which is 1.
#pragma once

#include "plait/local/matrix/crew.hpp"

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

/// What lies between two passes, for one warp or one CPU thread.
template <class E, class Crew, class Emit>
PLAIT_INLINE void eliminate_row(const Crew& crew, int i, const StepVectors<E>& vectors, E& tau,
                                E* stored, const Emit& emit) {
  using V = RealOf<E>;
  const auto [v, w, next, product, row] = vectors;
  E overlap{};
  for (int j = crew.rank; j <= i; j += Crew::size) overlap = overlap + conjugate(product[j]) * v[j];
  const V shift = part_of(crew.sum(overlap), 0) * squared(tau) * all_lanes<V>(0.5);
  const auto w_at = [&](int j) { return tau * product[j] - v[j] * shift; };
  const E v_own = v[i], w_own = w_at(i);
  V squares{};
  for (int j = crew.rank; j <= i; j += Crew::size) {
    w[j] = w_at(j);
    const E entry = row[j] = changed(row[j], v_own, w_own, v[j], w[j]);
    if (j < i) squares += squared(entry);
  }
  squares = crew.sum(squares);
  crew.sync();

  // What is this small would soon be denormal, and so neither accurate nor fast.
  const auto counts = squares > all_lanes<V>(sizeof(NumberOf<V>) == 4 ? 1e-24 : 1e-120);
  const V one = all_lanes<V>(1), length = root(counts ? squares : one);
  const E last = row[i > 0 ? i - 1 : 0];
  const V beta = part_of(last, 0) < V{} ? length : -length;
  const E gap = last - from_real<E>(beta);
  const V inverse = counts ? one / (parts_in<E> == 1 ? part_of(gap, 0) : squared(gap)) : V{};
  const E scale = parts_in<E> == 1 ? from_real<E>(inverse) : conjugate(gap) * inverse;
  tau = gap * (counts ? -one / beta : V{});
  for (int j = crew.rank; j <= i; j += Crew::size) {
    const E element = j == i - 1 ? from_real<E>(one) : j == i ? E{} : row[j] * scale;
    next[j] = element;
    stored[j] = j == i - 1 ? tau : element;
  }
  if (crew.rank != 0) return;
  next[i + 1] = E{};  // it last held the vector of two steps ago
  emit(i, part_of(row[i], 0), counts ? beta : V{});
}

/// Calls `emit(i, T(i, i), T(i, i - 1))` for each row. `vectors` have room for side + 1, and are 0.
///
/// `pass(count, vectors)`, which the whole crew calls, makes the change in the first `count` rows
/// and sets `product` and `row`. Only `leads` work between passes, as `Lead`.
template <class Lead, class E, class Crew, class Pass, class Emit>
PLAIT_INLINE void tridiagonalise(const Crew& crew, E* matrix, int side, StepVectors<E> vectors,
                                 const Pass& pass, const Emit& emit) {
  E tau{};
  for (int i = side - 1; i >= 0; --i) {
    pass(i + 1, vectors);
    vectors.advance();
    crew.sync();
    if (crew.rank < Lead::size) eliminate_row(Lead{}, i, vectors, tau, matrix + triangle(i), emit);
    crew.sync();
  }
}

enum class Towards : std::uint8_t { tridiagonal, original };

/// Multiplies `vector` by Q* or by Q. Element j is only touched by member j of the crew, in turn.
template <class E, class Crew>
PLAIT_INLINE void reflect(const Crew& crew, const E* matrix, int side, Towards towards, E* vector) {
  for (int step = 1; step < side; ++step) {
    const int i = towards == Towards::original ? step : side - step;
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
