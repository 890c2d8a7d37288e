// From a patch's tridiagonal matrix to its maps and its filtered vector. V holds doubles.
#pragma once

#include "plait/local/components/marchenko_pastur.hpp"
#include "plait/local/components/plan.hpp"
#include "plait/local/matrix/spectrum.hpp"

namespace plait::local {

/// The vectors of one patch, each with an element for every row of its matrix.
template <class V>
struct Spectrum {
  static constexpr int found_together = 8;  // eigenvalues, at most

  /// Of `memory`.
  PLAIT_INLINE static Index elements(const ComponentPlan& plan) {
    return (1 + filter_vectors + plan.patch.format.parts) * plan.side() + found_together + 2;
  }

  PLAIT_INLINE Spectrum(const ComponentPlan& plan, Strided<TridiagonalRow<V>> rows,
                        Strided<V> memory)
      : matrix{rows, plan.by_time && plan.denoises() ? plan.side() : plan.size()},
        room(memory),
        eigenvalues(room.from(filter_vectors * plan.side())),
        cut(eigenvalues.from(plan.side() + found_together)),
        vector(cut.from(2)) {}

  Tridiagonal<V> matrix;
  Strided<V> room;
  Strided<V> eigenvalues;  // the largest first, as far as they are known
  Strided<V> cut;          // the rank, and the noise's largest eigenvalue
  Strided<V> vector;       // the real parts, then any imaginary ones
};

/// Of a patch's matrix, without its last row.
template <class V>
struct MatrixSums {
  V trace;
  V squares;  // of all entries
};

/// A vector with no pattern, so that it has a part along any eigenvector.
PLAIT_INLINE double patternless(int i) { return 1 + (i * 40503U & 0xffff) * 0x1p-16; }

/// Makes the vector the first eigenvector, scaled so that the component has unit length, from the
/// rows of the tridiagonal matrix that are known: those from `known` on. Returns false, having
/// written no map, if it takes more of them.
///
/// One row stands for the rest. Its entry is at least their largest eigenvalue, so the result can
/// only be too large; and if the eigenvector has no part in that row, it is right.
template <class V>
PLAIT_INLINE bool find_largest(const Slab& slab, const ComponentPlan& plan, const Patches& patches,
                               int first, const Spectrum<V>& spectrum, int known,
                               const MatrixSums<V>& sums) {
  const V one = all_lanes<V>(1);
  const int start = greater(known - 1, 0);
  const Tridiagonal<V> matrix{spectrum.matrix.rows.from(start), plan.size() - start};
  if (known > 0) {
    V squares = sums.squares * (1 + 1e-4);  // for rounding
    for (int i = 1; i < matrix.side; ++i) {
      squares -= squared(matrix.rows[i].diagonal) + 2 * squared(matrix.rows[i].coupling);
    }
    matrix.rows[0] = {root(greatest(squares, V{})), V{}};
  }
  const V trace = greatest(sums.trace, all_lanes<V>(least_eigenvalue));
  V largest[] = {V{}};
  bisect(matrix, trace / (2.0 * plan.size()), 2 * trace, 28, largest);

  if (known > 0 || slab.out.data != nullptr) {
    const Strided<V> vector = spectrum.vector.from(start);
    for (int i = 0; i < matrix.side; ++i) vector[i] = all_lanes<V>(patternless(i));
    for (int pass = 0; pass < 2; ++pass) {
      filter(matrix, largest[0], largest[0] * 1e-7, V{}, one, vector, spectrum.room);
    }
    V squares = all_lanes<V>(1e-300);
    for (int i = 0; i < matrix.side; ++i) squares += vector[i] * vector[i];
    if (known > 0 && any_lane(sums.trace > 0 && squared(vector[0]) > 1e-13 * squares)) return false;
    const V scale = inverse_root(squares) * (plan.by_time ? one : inverse_root(largest[0]));
    for (int i = 0; i < matrix.side; ++i) vector[i] *= scale;
  }
  each_centre<V>(patches, first, [&](int lane, const Centre& centre) {
    slab.output(share_map, centre.x, centre.y, centre.z) =
        centre.count > 0 ? lane_of(least(largest[0] / trace, one), lane) : 0;
  });
  return true;
}

/// With voxels as rows, the row of means has only served to turn them onto the axis before it.
template <class V>
PLAIT_INLINE void add_means(const ComponentPlan& plan, const Spectrum<V>& spectrum) {
  if (plan.by_time) return;
  const V mean = spectrum.matrix.rows[plan.size()].coupling;
  spectrum.matrix.rows[plan.size() - 1].diagonal +=
      mean * mean * all_lanes<V>(plan.patch.format.length);
}

/// Takes the signal from the vector: a notch at each of its eigenvalues, far narrower than their
/// distance from the noise's.
template <class V>
PLAIT_INLINE void leave_noise(const ComponentPlan& plan, const Spectrum<V>& spectrum) {
  const V rank = spectrum.cut[0], first_noise = spectrum.cut[1];
  for (int k = 0; any_lane(k < rank); ++k) {
    const V eigenvalue = spectrum.eigenvalues[k];
    const V width = greatest(1e-4 * (eigenvalue - first_noise), 1e-11 * eigenvalue);
    for (int part = 0; part < plan.patch.format.parts; ++part) {
      filter(spectrum.matrix, eigenvalue, width, all_lanes<V>(1), k < rank ? all_lanes<V>(-1) : V{},
             spectrum.vector.from(part * plan.side()), spectrum.room);
    }
  }
}

/// Finds where the signal's eigenvalues end, `together` at a time. `Finder::find` does as `bisect`.
/// Several threads may share that, and then all do the rest alike.
template <class V, class Finder, int together = Spectrum<V>::found_together>
class NoiseCut {
  static_assert(together <= Spectrum<V>::found_together);

 public:
  PLAIT_INLINE NoiseCut(const Slab& slab, const ComponentPlan& plan, const Patches& patches,
                        int first, const Spectrum<V>& spectrum)
      : slab_(slab), plan_(plan), patches_(patches), first_(first), spectrum_(spectrum) {
    const V count =
        of_centres<V>(patches_, first_, [&](const Centre& centre) { return centre.count; });
    const V length = all_lanes<V>(plan.patch.format.length);
    short_side_ = count < plan.fewest_neighbours ? V{} : least(count, length);
    long_side_ = greatest(count, length);
    unit_ = of_centres<V>(patches_, first_,
                          [](const Centre& centre) { return centre.count > 0 ? centre.unit : 1; });
    const Tridiagonal<V>& matrix = spectrum_.matrix;
    high_ = 2 * greatest(matrix.trace_of(matrix.side), all_lanes<V>(least_eigenvalue));
  }

  PLAIT_INLINE void apply() {
    // The noise's eigenvalues are what the others leave of the trace. If that is little, they must
    // be found again with all the digits that there are.
    const V varying = spectrum_.matrix.trace_of(spectrum_.matrix.side - 1);
    for (rounds_ = 38;; rounds_ = 54, known_ = 0) {
      find_rank();
      const V left = variance_ * long_side_ * (short_side_ - rank_);
      if (rounds_ == 54 || !any_lane(short_side_ > 0 && left < 1e-4 * varying)) break;
    }
    const Tridiagonal<V>& matrix = spectrum_.matrix;
    const V rounded =
        greatest(matrix.trace_of(matrix.side - (plan_.rounds_mean ? 0 : 1)), 1 / long_side_);
    const auto deficient = short_side_ > 0 && smallest_ * short_side_ < 1e-13 * rounded;
    const V noise = root(variance_) * unit_;
    each_centre<V>(patches_, first_, [&](int lane, const Centre& centre) {
      const auto write = [&](int map, double value) {
        slab_.output(map, centre.x, centre.y, centre.z) = plan_.rebuilds(centre) ? value : 0;
      };
      write(noise_map, lane_of(noise, lane));
      write(rank_map, lane_of(rank_, lane));
      write(deficient_map, lane_of(deficient, lane) != 0 ? 1 : 0);
    });
    spectrum_.cut[0] = rank_, spectrum_.cut[1] = first_noise_;
  }

 private:
  template <int count>
  PLAIT_INLINE void find(V (&places)[count]) const {
    Finder::find(spectrum_.matrix, all_lanes<V>(least_eigenvalue), high_, rounds_, places);
  }

  /// The first few come with the smallest.
  PLAIT_INLINE void find_more() {
    V places[together];
    for (int k = 0; k < together; ++k) places[k] = all_lanes<V>(known_ + k);
    if (known_ == 0) places[together - 1] = short_side_ - 1;
    find(places);
    for (int k = 0; k < together; ++k) spectrum_.eigenvalues[known_ + k] = places[k];
    if (known_ == 0) smallest_ = places[together - 1];
    known_ += known_ == 0 ? together - 1 : together;
  }

  /// If it is given or comes from the median.
  PLAIT_INLINE V variance_beforehand() const {
    if (plan_.keep == Keep::above_known_noise) {
      const V level = of_centres<V>(patches_, first_, [&](const Centre& centre) -> double {
        if (plan_.noise_map.size == 0) return plan_.noise;
        return slab_.tables[plan_.noise_map][slab_.voxel_at(centre.x, centre.y, centre.z)];
      });
      return level * level / (unit_ * unit_);
    }
    if (plan_.keep != Keep::median) return V{};
    const auto middle = [&](int less) {
      return each_lane<V>(
          [&](int lane) { return (static_cast<int>(lane_of(short_side_, lane)) - less) / 2; });
    };
    V places[] = {middle(0), middle(1)};
    find(places);
    const V median = (root(places[0]) + root(places[1])) / 2;
    const V expected = of_centres<V>(patches_, first_, [&](const Centre& centre) {
      return slab_.tables[plan_.medians][centre.count];
    });
    return median * median / (long_side_ * expected);
  }

  PLAIT_INLINE void find_rank() {
    variance_ = variance_beforehand();
    const bool thresholds = plan_.keep == Keep::median || plan_.keep == Keep::above_known_noise;
    // Gavish and Donoho 2014, IEEE Trans Inf Theory 60:5040.
    const V aspect = short_side_ / long_side_;
    const V threshold =
        variance_ * long_side_ *
        (2 * (aspect + 1) + 8 * aspect / (aspect + 1 + root(aspect * aspect + 14 * aspect + 1)));
    V rest = high_ / 2;
    auto open = short_side_ >= 0;
    for (int k = 0; any_lane(open); ++k) {
      if (k == known_) find_more();
      const V eigenvalue = spectrum_.eigenvalues[k], left = short_side_ - k;
      const V mean = left > 0 ? greatest(least(rest / left, eigenvalue), smallest_) : V{};
      const auto is_noise = thresholds ? eigenvalue <= threshold
                            : plan_.keep == Keep::fixed_count
                                ? all_lanes<V>(k) >= plan_.count
                                : looks_like_noise(plan_.keep == Keep::exp2, k, left, long_side_,
                                                   eigenvalue - smallest_, mean);
      rank_ = open ? all_lanes<V>(k) : rank_;
      first_noise_ = open ? (left > 0 ? eigenvalue : V{}) : first_noise_;
      if (!thresholds) variance_ = open ? mean / long_side_ : variance_;
      open = open && !is_noise && left > 0;
      rest = k == 0 ? trace_without(spectrum_.matrix, eigenvalue) : rest - eigenvalue;
    }
  }

  const Slab& slab_;
  const ComponentPlan& plan_;
  const Patches& patches_;
  const int first_;
  Spectrum<V> spectrum_;
  V short_side_, long_side_, unit_, high_;
  V smallest_{}, rank_{}, first_noise_{}, variance_{};
  int known_ = 0;
  int rounds_ = 0;  // 38 give about 1e-10, and 54 about 1e-15
};

}  // namespace plait::local
