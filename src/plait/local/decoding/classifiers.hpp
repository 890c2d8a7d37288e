// Training and testing in one pack of patches, on either device.
//
// Training has a patch in each lane of V. Testing takes one patch at a time, with samples or
// labellings across the lanes and the crew.
#pragma once

#include "plait/local/decoding/fold_tables.hpp"
#include "plait/local/matrix/cholesky.hpp"
#include "plait/patterns/atomic.hpp"

namespace plait::local {

enum class Fitting : std::uint8_t { any, ridge, ridge_permuted, each_labelling };

PLAIT_INLINE Fitting fitting_of(const SearchlightPlan& plan) {
  if (plan.classifier != Classifier::ridge) return Fitting::each_labelling;
  return plan.permuted ? Fitting::ridge_permuted : Fitting::ridge;
}

/// A member of the crew factorises `rows` rows at a time, and tests `tests` samples.
template <class V, int rows, int tests>
class PatchClassifier {
 public:
  using Plan = SearchlightPlan;

  PLAIT_INLINE PatchClassifier(Arena& arena, const Plan& plan)
      : plan_(plan),
        size_(plan.patch.stencil.size()),
        side_(round_up(size_, Cholesky<V>::panel)),
        pitch_(fitting_of(plan) == Fitting::ridge_permuted ? solved_at_once : plan.fitted()),
        matrix_(arena, plan.classifier == Classifier::bayes ? 0 : side_),
        series_(arena.take<const float*>(lanes_in<V> * side_)),
        sources_(arena, size_),
        present_(arena.take<V>(side_)),
        means_(arena.take<V>(side_)),
        weights_(arena.take<V>(side_ * pitch_)),
        shifts_(arena.take<V>(plan.classifier == Classifier::ridge ? 0 : side_ * pitch_)),
        biases_(arena.take<V>(plan.classes)),
        accuracies_(arena.take<double>(lanes_in<V> * plan.pitch())) {}

  /// If the kind is `given`, only its code is compiled, which then needs fewer registers.
  template <Fitting given = Fitting::any, class Crew>
  PLAIT_INLINE void run(const Crew& crew, const Slab& slab, const Patches& patches,
                        int first) const {
    for (int j = crew.rank; j < side_; j += Crew::size) {
      present_[j] =
          j < size_ ? of_neighbour<V>(patches, first, j, [](int, auto) { return 1; }) : V{};
      for (int lane = 0; lane < lanes_in<V>; ++lane) {
        const int row = lane_of(present_[j], lane) != 0 ? patches.rows_of(first + lane)[j]
                                                        : patches.centre(first + lane).row;
        series_[lane * side_ + j] = plan_.samples.samples(slab.ring, row);
      }
    }
    if (plan_.classifier != Classifier::bayes) sources_.find(crew, slab, patches, first);
    for (int i = crew.rank; i < lanes_in<V> * plan_.pitch(); i += Crew::size) accuracies_[i] = 0;
    Fitting kind = given;
    if constexpr (given == Fitting::any) kind = fitting_of(plan_);
    for (int f = 0; f < plan_.samples.folds.size; ++f) {
      const Round<Crew> round{crew, slab, patches, first, f, slab.tables[plan_.samples.folds][f]};
      crew.sync();
      for (int j = crew.rank; j < side_; j += Crew::size) means_[j] = entry(f, j, Plan::mean_at);
      kind == Fitting::ridge ? load_shifts(round, 0, weights_) : crew.sync();
      if (kind != Fitting::each_labelling) {
        ridge(round, kind == Fitting::ridge_permuted);
        continue;
      }
      for (int labelling = 0; labelling < plan_.labellings; ++labelling) {
        load_shifts(round, labelling, shifts_);
        plan_.classifier == Classifier::lda ? lda(round, labelling) : bayes(round, labelling);
        crew.sync();
      }
    }
    crew.sync();
    each_centre<V>(patches, first, [&](int lane, const Centre& centre) {
      const double* own = accuracies_ + lane * plan_.pitch();
      if (!plan_.permuted && crew.rank == 0) {
        slab.output(accuracy_map, centre.x, centre.y, centre.z) = centre.count > 0 ? own[0] : 0;
      }
      for (int i = crew.rank; plan_.permuted && centre.count > 0 && i < plan_.labellings;
           i += Crew::size) {
        atomic_max(slab.tallies[i], static_cast<float>(own[i]));
      }
    });
  }

 private:
  static constexpr int solved_at_once = 32;

  template <class Crew>
  struct Round {
    const Crew& crew;
    const Slab& slab;
    const Patches& patches;
    int first;
    int number;
    Fold fold;
  };

  PLAIT_INLINE const double* table_of(int lane, int f, int j) const {
    const Index gap = plan_.samples.bytes() - plan_.samples.format.bytes();
    return reinterpret_cast<const double*>(series_[lane * side_ + j] + gap / sizeof(float)) +
           Index{f} * plan_.table_size();
  }
  PLAIT_INLINE V entry(int f, int j, int place) const {
    return present_[j] * each_lane<V>([&](int lane) { return table_of(lane, f, j)[place]; });
  }
  template <class Crew>
  PLAIT_INLINE double class_size(const Round<Crew>& round, int k, int labelling) const {
    return plan_.sizes_of(round.slab.tables, round.number, k)[labelling];
  }

  template <class Crew>
  PLAIT_INLINE void load_shifts(const Round<Crew>& round, int labelling, V* columns) const {
    for (int j = round.crew.rank; j < side_; j += Crew::size) {
      for (int k = 0; k < pitch_; ++k) {
        columns[j * pitch_ + k] = entry(round.number, j, plan_.shifts_at(k) + labelling);
      }
    }
    round.crew.sync();
  }

  /// Sets the matrix to `adjust(i, j, scatter)`, from the training samples' scatter about their
  /// mean.
  template <class Crew, class Adjust>
  PLAIT_INLINE void gather(const Round<Crew>& round, const Adjust& adjust) const {
    const double count = round.fold.training_size;
    const Cholesky<V> matrix = matrix_;
    const V* const means = means_;
    sources_.template gather<V>(
        round.crew, round.slab, plan_.pairs, round.number, present_, [&](int i, int j, V product) {
          matrix(i, j) = adjust(i, j, product - count * means[i] * means[j]);
        });
    for (int i = size_; i < side_; ++i) {
      for (int j = round.crew.rank; j <= i; j += Crew::size) matrix(i, j) = V{};
    }
    round.crew.sync();
  }

  template <class Crew>
  PLAIT_INLINE void factorise(const Crew& crew, V ridge) const {
    for (int j = crew.rank; j < side_; j += Crew::size) matrix_(j, j) += ridge;
    crew.sync();
    matrix_.template factorise<rows>(crew, ridge);
  }

  /// Factorises, and replaces the weights by the solutions for them.
  template <class Crew>
  PLAIT_INLINE void solve_weights(const Crew& crew, V ridge) const {
    // As rows of the matrix's padding, they come out of the factorisation half solved.
    const bool as_rows = size_ + pitch_ <= side_;
    for (int j = crew.rank; as_rows && j < size_ + pitch_; j += Crew::size) {
      for (int k = 0; j < size_ && k < pitch_; ++k)
        matrix_(size_ + k, j) = weights_[j * pitch_ + k];
      if (j >= size_) matrix_(j, j) = all_lanes<V>(1e250);
    }
    factorise(crew, ridge);
    if (!as_rows) return matrix_.template solve<false>(crew, weights_, pitch_, pitch_);
    for (int j = crew.rank; j < size_; j += Crew::size) {
      for (int k = 0; k < pitch_; ++k) weights_[j * pitch_ + k] = matrix_.factor(size_ + k, j);
    }
    crew.sync();
    matrix_.template solve_backwards<false>(crew, weights_, pitch_, pitch_);
  }

  /// Scores are scaled to add up to 1, which changes no prediction.
  template <class Crew>
  PLAIT_INLINE void ridge(const Round<Crew>& round, bool permuted) const {
    gather(round, [](int, int, V scatter) { return scatter; });
    if (permuted) {
      factorise(round.crew, all_lanes<V>(plan_.penalty));
      return test_all_labellings(round);
    }
    for (int k = round.crew.rank; k < pitch_; k += Crew::size) {
      biases_[k] = all_lanes<V>(class_size(round, k, 0) / round.fold.training_size);
    }
    solve_weights(round.crew, all_lanes<V>(plan_.penalty));
    test<false>(round, 0);
  }

  template <class Crew>
  PLAIT_INLINE void lda(const Round<Crew>& round, int labelling) const {
    const Crew& crew = round.crew;
    const double share = 1.0 / round.fold.training_size, kept = 1 - plan_.penalty;
    V trace{}, total{};
    gather(round, [&](int i, int j, V scatter) {
      if (i == j) total += scatter * share;
      for (int k = 0; k < pitch_; ++k) {
        scatter -=
            class_size(round, k, labelling) * shifts_[i * pitch_ + k] * shifts_[j * pitch_ + k];
      }
      if (i == j) trace += scatter * share;
      return scatter * (share * kept);
    });
    const V count = each_lane<V>(
        [&](int lane) { return greater(round.patches.centre(round.first + lane).count, 1); });
    // Classes with no spread leave only rounding errors, which the ridge must outweigh.
    const V spread = greatest(plan_.penalty * crew.sum(trace), 1e-11 * crew.sum(total));
    for (int i = crew.rank; i < side_ * pitch_; i += Crew::size) weights_[i] = shifts_[i];
    crew.sync();
    solve_weights(crew, greatest(spread / count, all_lanes<V>(1e-100)));
    for (int k = crew.rank; k < pitch_; k += Crew::size) {
      V distance{};
      for (int j = 0; j < side_; ++j)
        distance += shifts_[j * pitch_ + k] * weights_[j * pitch_ + k];
      biases_[k] = std::log(class_size(round, k, labelling)) - distance / 2;
    }
    crew.sync();
    test<false>(round, labelling);
  }

  template <class Crew>
  PLAIT_INLINE void bayes(const Round<Crew>& round, int labelling) const {
    const Crew& crew = round.crew;
    for (int j = crew.rank; j < side_; j += Crew::size) {
      weights_[j * pitch_] = entry(round.number, j, Plan::variance_at);
    }
    crew.sync();
    V largest = all_lanes<V>(1e-100);
    for (int j = 0; j < side_; ++j) largest = greatest(largest, weights_[j * pitch_]);
    crew.sync();
    for (int j = crew.rank; j < side_; j += Crew::size) {
      for (int k = 0; k < pitch_; ++k) {
        const V variance =
            entry(round.number, j, plan_.variances_at(k) + labelling) + 1e-9 * largest;
        weights_[j * pitch_ + k] = present_[j] / (-2 * variance);
      }
    }
    crew.sync();
    for (int k = crew.rank; k < pitch_; k += Crew::size) {
      V bias = all_lanes<V>(std::log(class_size(round, k, labelling)));
      // One logarithm serves as many factors, each within 1e9 or so of 1, as cannot overflow.
      constexpr int factors = 24;
      for (int first = 0; first < side_; first += factors) {
        V product = all_lanes<V>(1);
        for (int j = first; j < lesser(first + factors, side_); ++j) {
          product *= present_[j] != 0 ? -2 * largest * weights_[j * pitch_ + k] : all_lanes<V>(1);
        }
        bias += each_lane<V>([&](int lane) { return std::log(lane_of(product, lane)); }) / 2;
      }
      biases_[k] = bias;
    }
    crew.sync();
    test<true>(round, labelling);
  }

  /// Equal scores go to the class that comes first.
  struct Election {
    PLAIT_INLINE void count(int k, V score) {
      const auto leads = score > best;
      winner = leads ? all_lanes<V>(k) : winner;
      best = leads ? score : best;
      rest -= score;
    }

    V best = all_lanes<V>(-1e300), winner{}, rest = all_lanes<V>(1);
  };

  /// A class's score is its bias plus a sum over neighbours: of weight times the sample, or times
  /// its squared distance from the class's mean.
  template <bool quadratic, class Crew>
  PLAIT_INLINE void test(const Round<Crew>& round, int labelling) const {
    constexpr int chains = Cholesky<V>::panel;
    const Tables& tables = round.slab.tables;
    each_centre<V>(round.patches, round.first, [&](int lane, const Centre&) {
      const float* const* series = series_ + lane * side_;
      double earned = 0;
      for (int t = round.fold.samples.begin + round.crew.rank * lanes_in<V>;
           t < round.fold.samples.end; t += Crew::size * lanes_in<V>) {
        Election election;
        for (int k = 0; k < pitch_; ++k) {
          V sums[chains] = {};
          for (int top = 0; top < side_; top += chains) {
            PLAIT_UNROLL
            for (int c = 0; c < chains; ++c) {
              const int j = top + c;
              V value = load_lanes<V>(series[j] + t) - lane_of(means_[j], lane);
              if constexpr (quadratic)
                value = squared<V>(value - lane_of(shifts_[j * pitch_ + k], lane));
              sums[c] += value * lane_of(weights_[j * pitch_ + k], lane);
            }
          }
          election.count(k, sums[0] + sums[1] + sums[2] + sums[3] + lane_of(biases_[k], lane));
        }
        if (pitch_ < plan_.classes) election.count(pitch_, election.rest);
        for (int i = 0; i < lanes_in<V>; ++i) {
          const Index at =
              Index{tables[plan_.samples.block_of_sample][t + i]} * plan_.pitch() + labelling;
          earned += lane_of(election.winner, i) == tables[plan_.truths][at]
                        ? tables[plan_.credits][at]
                        : 0;
        }
      }
      earned = round.crew.sum(earned);
      if (round.crew.rank == 0) accuracies_[lane * plan_.pitch() + labelling] += earned;
    });
  }

  /// Ridge's matrix does not depend on the labels. Solving with the test samples in their place
  /// leaves one product for each labelling.
  template <class Crew>
  PLAIT_INLINE void test_all_labellings(const Round<Crew>& round) const {
    const Crew& crew = round.crew;
    const Segment samples = round.fold.samples;
    for (int begin = samples.begin; begin < samples.end; begin += solved_at_once) {
      const int count = lesser(solved_at_once, samples.end - begin);
      for (int j = crew.row; j < side_; j += Crew::rows) {
        for (int t = crew.column; t < count; t += Crew::columns) {
          const V sample =
              each_lane<V>([&](int lane) { return series_[lane * side_ + j][begin + t]; });
          weights_[j * solved_at_once + t] = present_[j] * (sample - means_[j]);
        }
      }
      crew.sync();
      matrix_.template solve<true>(crew, weights_, count, solved_at_once);
      each_centre<V>(round.patches, round.first, [&](int lane, const Centre&) {
        for (int first = crew.rank * lanes_in<V>; first < plan_.labellings;
             first += Crew::size * lanes_in<V>) {
          double* const accuracies = accuracies_ + lane * plan_.pitch() + first;
          V earned = load_lanes<V>(accuracies);
          for (int t = 0; t < count; t += tests) {
            earned += test_labellings(round, lane, first, weights_ + t, begin + t);
          }
          store_lanes(accuracies, earned);
        }
      });
      crew.sync();
    }
  }

  template <class Crew>
  PLAIT_INLINE V test_labellings(const Round<Crew>& round, int lane, int first, const V* solved,
                                 int sample) const {
    const Tables& tables = round.slab.tables;
    Election elections[tests];
    for (int k = 0; k < plan_.fitted(); ++k) {
      const V bias = load_lanes<V>(plan_.sizes_of(tables, round.number, k) + first) /
                     double(round.fold.training_size);
      const Index place = table_of(lane, round.number, 0) -
                          reinterpret_cast<const double*>(series_[lane * side_]) +
                          plan_.shifts_at(k) + first;
      V scores[tests] = {};
      for (int j = 0; j < size_; ++j) {
        const V shift =
            load_lanes<V>(reinterpret_cast<const double*>(series_[lane * side_ + j]) + place);
        PLAIT_UNROLL
        for (int t = 0; t < tests; ++t)
          scores[t] += shift * lane_of(solved[j * solved_at_once + t], lane);
      }
      PLAIT_UNROLL
      for (int t = 0; t < tests; ++t) elections[t].count(k, scores[t] + bias);
    }
    V earned{};
    PLAIT_UNROLL
    for (int t = 0; t < tests; ++t) {
      elections[t].count(plan_.fitted(), elections[t].rest);
      const Index at =
          Index{tables[plan_.samples.block_of_sample][sample + t]} * plan_.pitch() + first;
      earned += elections[t].winner == load_lanes<V>(tables[plan_.truths] + at)
                    ? load_lanes<V>(tables[plan_.credits] + at)
                    : V{};
    }
    return earned;
  }

  const Plan& plan_;
  const int size_, side_;  // neighbours, and with padding
  const int pitch_;        // of the weights and shifts, which have a row for each neighbour
  const Cholesky<V> matrix_;
  const float**
      series_;  // each lane's samples; the centre's stand for a neighbour that is not usable
  const PairSources<V> sources_;
  V *present_, *means_, *weights_, *shifts_, *biases_;
  double* accuracies_;
};

}  // namespace plait::local
