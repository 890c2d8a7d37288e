// What a searchlight needs to know of each voxel alone: for each fold, the mean and variance of its
// training samples, and those of each class under each labelling.
#pragma once

#include "plait/local/decoding/samples.hpp"
#include "plait/local/decoding/searchlight.hpp"

namespace plait::local {

inline constexpr int accuracy_map = 1;

struct SearchlightPlan {
  /// Labellings lie side by side in every table, in rows of a multiple of this.
  static constexpr int labelling_granule = 8;

  /// Ridge's last class follows from the others.
  PLAIT_HD int fitted() const { return classifier == Classifier::ridge ? classes - 1 : classes; }
  PLAIT_HD int pitch() const { return round_up(labellings, labelling_granule); }

  // A fold's table, in doubles. A class's shift is from the mean to its own, and for ridge is times
  // the class's size.
  static constexpr int mean_at = 0, variance_at = 1;
  PLAIT_HD int shifts_at(int k) const { return labelling_granule + k * pitch(); }
  PLAIT_HD int variances_at(int k) const { return shifts_at(classes + k); }
  PLAIT_HD int table_size() const {
    return classifier == Classifier::bayes ? variances_at(classes) : shifts_at(fitted());
  }

  /// For each labelling, the training samples of a class.
  PLAIT_HD const double* sizes_of(const Tables& tables, int fold, int k) const {
    return tables[class_sizes] + (Index{fold} * classes + k) * pitch();
  }

  /// W has a labelling in each lane.
  template <class W, class Crew>
  PLAIT_INLINE void extend_row(const Crew& crew, const Intake& intake, int row) const {
    samples.take(crew, intake, row);
    const SamplePlan::Sums* sums = samples.block_sums(intake.ring, row);
    const Fold* folds = intake.tables[samples.folds];
    double* const table = samples.rest_of(intake.ring, row);
    // The sums over the blocks of each fold's training set for which `counts(block)` holds. Less
    // than `rounding` of the squares is lost in taking the fold from the whole.
    const auto each_fold = [&]<class V>(V, const auto& counts, const auto& function) {
      const auto add = [&](Segment blocks, V& values, V& squares) {
        for (int b = blocks.begin; b < blocks.end; ++b) {
          const auto in = counts(b);
          values += in ? all_lanes<V>(sums[b].values) : V{};
          squares += in ? all_lanes<V>(sums[b].squares) : V{};
        }
      };
      V all_values{}, all_squares{};
      add({0, samples.blocks.size}, all_values, all_squares);
      for (int f = 0; f < samples.folds.size; ++f) {
        V values{}, squares{};
        add(folds[f].blocks, values, squares);
        function(f, table + Index{f} * table_size(), all_values - values, all_squares - squares,
                 1e-13 * all_squares);
      }
    };
    if (crew.rank == 0) {
      each_fold(
          0.0, [](int) { return true; },
          [&](int f, double* own, double values, double squares, double /*rounding*/) {
            own[mean_at] = values / folds[f].training_size;
            own[variance_at] = squares / folds[f].training_size - squared(own[mean_at]);
          });
    }
    crew.sync();
    const int packs = ceil_div(labellings, lanes_in<W>);
    for (int item = crew.rank; item < fitted() * packs; item += Crew::size) {
      const int k = item / packs, first = item % packs * lanes_in<W>;
      const double* labels = intake.tables[truths] + first;
      each_fold(
          W{}, [&](int b) { return load_lanes<W>(labels + Index{b} * pitch()) == all_lanes<W>(k); },
          [&](int f, double* own, W values, W squares, W rounding) {
            const W size = load_lanes<W>(sizes_of(intake.tables, f, k) + first);
            const W excess = values - size * own[mean_at];
            store_lanes(own + shifts_at(k) + first,
                        classifier == Classifier::ridge ? excess : excess / size);
            if (classifier != Classifier::bayes) return;
            const W scatter = squares - values * values / size;
            store_lanes(own + variances_at(k) + first, scatter > rounding ? scatter / size : W{});
          });
    }
  }

  PatchPlan patch;
  SamplePlan samples;
  PairPlan pairs;
  Classifier classifier;
  double penalty;  // alpha, or the shrinkage
  int classes;
  int labellings;
  bool permuted;          // then the results are each labelling's maximum, not a map
  Table<double> truths;   // each block's class
  Table<double> credits;  // what one of its samples adds to the accuracy if it is predicted right
  Table<double> class_sizes;
};

}  // namespace plait::local
