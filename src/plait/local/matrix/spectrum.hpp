// A few eigenvalues of a tridiagonal Gram matrix, and a vector's parts along their eigenvectors.
//
// No eigenvector is formed, so equal eigenvalues need no care. V holds doubles. The trace, without
// the last row, is about 1; the last row may be far larger.
#pragma once

#include "plait/kernel/complex.hpp"

namespace plait::local {

template <class V>
struct alignas(2 * sizeof(V) < 64 ? 2 * sizeof(V) : 64) TridiagonalRow {
  V diagonal;
  V coupling;  // with the row before
};

template <class V>
struct Tridiagonal {
  PLAIT_INLINE V trace_of(int count) const {
    V sum{};
    for (int i = 0; i < count; ++i) sum += rows[i].diagonal;
    return sum;
  }

  Strided<TridiagonalRow<V>> rows;
  int side;
};

/// Eigenvalues below this count as 0.
inline constexpr double least_eigenvalue = 0x1p-64;

/// Replaces each place, 0 for the largest, by the eigenvalue there, which lies in (low, high).
/// A round halves the logarithm's range; it counts the sign changes of Sturm's sequence.
template <int count, class V>
PLAIT_INLINE void bisect(const Tridiagonal<V>& matrix, V low, V high, int rounds,
                         V (&places)[count]) {
  using Bits = std::conditional_t<lanes_in<V> == 1, Index, decltype(V{} < V{})>;
  constexpr int steps_in_range = 8;  // before the sequence must be scaled back
  constexpr Index exponent = Index{0x7ff} << 52;
  using Count = std::conditional_t<lanes_in<V> == 1, int, Bits>;
  Bits starts[count];
  Count wanted[count];
  Bits width = same_bits<Bits>(high) - same_bits<Bits>(low);
  for (int k = 0; k < count; ++k) {
    starts[k] = same_bits<Bits>(low);
    wanted[k] = each_lane<Count>([&](int lane) { return matrix.side - lane_of(places[k], lane); });
  }
  for (int round = 0; round < rounds; ++round) {
    width = (width + 1) >> 1;
    V x[count], now[count], before[count];
    Count below[count] = {};
    PLAIT_UNROLL
    for (int k = 0; k < count; ++k) {
      x[k] = same_bits<V>(starts[k] + width), now[k] = all_lanes<V>(1), before[k] = V{};
    }
    const TridiagonalRow<V>* next = matrix.rows.data;
    const auto step = [&] {
      const TridiagonalRow<V> row = *next;
      next += matrix.rows.stride;
      // Were it 0, a sequence that hit 0 would stay there.
      const V link = row.coupling * row.coupling + 1e-40, own = row.diagonal;
      PLAIT_UNROLL
      for (int k = 0; k < count; ++k) {
        const V after = (own - x[k]) * now[k] - link * before[k];
        below[k] -= static_cast<Count>((same_bits<Bits>(after) ^ same_bits<Bits>(now[k])) >> 63);
        before[k] = now[k], now[k] = after;
      }
    };
    const int odd = matrix.side % steps_in_range;
    for (int i = 0; i < odd; ++i) step();
    for (int first = odd; first < matrix.side; first += steps_in_range) {
      PLAIT_UNROLL
      for (int k = 0; k < count; ++k) {
        const Bits size = greatest<Bits>(same_bits<Bits>(now[k]) & exponent,
                                         same_bits<Bits>(before[k]) & exponent);
        const V scale = same_bits<V>(Bits{} + (exponent - (Index{1} << 52)) - size);
        now[k] *= scale, before[k] *= scale;
      }
      if constexpr (count <= 2) {
        PLAIT_UNROLL
        for (int i = 0; i < steps_in_range; ++i) step();
      } else {
        for (int i = 0; i < steps_in_range; ++i) step();
      }
    }
    PLAIT_UNROLL
    for (int k = 0; k < count; ++k)
      starts[k] = below[k] < wanted[k] ? starts[k] + width : starts[k];
  }
  for (int k = 0; k < count; ++k) places[k] = same_bits<V>(starts[k] + (width >> 1));
}

/// The sum of all eigenvalues but the largest, which may dwarf them if it is the last row's.
template <class V>
PLAIT_INLINE V trace_without(const Tridiagonal<V>& matrix, V largest) {
  const V rest = matrix.trace_of(matrix.side - 1), last = matrix.rows[matrix.side - 1].diagonal;
  const auto dominates = last > 4 * rest;
  // By a continued fraction, the largest eigenvalue less the last diagonal entry.
  const V x = dominates ? largest : largest + 1;
  V excess{};
  for (int i = 1; i < matrix.side; ++i) {
    excess = matrix.rows[i].coupling * matrix.rows[i].coupling /
             (x - matrix.rows[i - 1].diagonal - excess);
  }
  return rest - (dominates ? excess : largest - last);
}

/// Room for `filter`: four vectors.
inline constexpr int filter_vectors = 4;

/// Multiplies the vector's part along each eigenvector by kept + gain / (1 + d^2), where d is the
/// eigenvalue's distance from `centre` in units of `width`. It solves with a complex shift.
template <class V>
PLAIT_INLINE void filter(const Tridiagonal<V>& matrix, V centre, V width, V kept, V gain,
                         Strided<V> vector, Strided<V> room) {
  using C = Complex<V>;
  constexpr int ahead = 4;  // rows that are loaded together, before the stores that may alias them
  const int side = matrix.side;
  C ratio{}, value{};
  V link{};
  for (int first = 0; first < side; first += ahead) {
    V diagonal[ahead], given[ahead], links[ahead];
    PLAIT_UNROLL
    for (int k = 0; k < ahead; ++k) {
      const int i = lesser(first + k, side - 1);
      diagonal[k] = matrix.rows[i].diagonal, given[k] = vector[i];
      links[k] = i + 1 < side ? matrix.rows[i + 1].coupling : V{};
    }
    PLAIT_UNROLL
    for (int k = 0; k < ahead; ++k) {
      if (first + k >= side) break;
      const C pivot = C{diagonal[k] - centre, -width} - ratio * link;
      const C inverse = conjugate(pivot) * (1 / squared(pivot));
      value = inverse * (from_real<C>(given[k]) - value * link);
      link = links[k];
      ratio = inverse * link;
      const Strided<V> own = room.from(filter_vectors * (first + k));
      own[0] = value.re, own[1] = value.im, own[2] = ratio.re, own[3] = ratio.im;
    }
  }
  const V factor = gain * width;
  for (int first = side - 1; first >= 0; first -= ahead) {
    C values[ahead], ratios[ahead];
    V given[ahead];
    PLAIT_UNROLL
    for (int k = 0; k < ahead; ++k) {
      const int i = greater(first - k, 0);
      const Strided<V> own = room.from(filter_vectors * i);
      values[k] = {own[0], own[1]}, ratios[k] = {own[2], own[3]}, given[k] = vector[i];
    }
    PLAIT_UNROLL
    for (int k = 0; k < ahead; ++k) {
      if (first - k < 0) break;
      value = values[k] - ratios[k] * value;
      vector[first - k] = kept * given[k] + factor * value.im;
    }
  }
}

}  // namespace plait::local
