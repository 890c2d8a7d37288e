#include "plait/local/decoding/searchlight.hpp"

#include <algorithm>
#include <cmath>

#include "local/algebra.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

constexpr Classifier classifiers[] = {Classifier::ridge, Classifier::lda, Classifier::bayes};

/// A sample's score for a class.
using Model = std::function<double(const Row& sample, int k)>;
/// The training samples of each class.
using Training = std::vector<Rows>;

Row mean_of(const Rows& samples) {
  Row sum(samples[0].size());
  for (const Row& sample : samples) add(sum, 1.0 / samples.size(), sample);
  return sum;
}

Rows joined(const Training& training) {
  Rows samples;
  for (const Rows& own : training) samples.insert(samples.end(), own.begin(), own.end());
  return samples;
}

Rows around_mean(Rows samples) {
  const Row centre = mean_of(samples);
  for (Row& sample : samples) add(sample, -1, centre);
  return samples;
}

Row variances_of(const Rows& samples) {
  Row variances;
  for (const Row& feature : transposed(around_mean(samples))) {
    variances.push_back(dot(feature, feature) / samples.size());
  }
  return variances;
}

Model fit_ridge(const Training& training, double alpha) {
  const Rows samples = joined(training);
  const Row centre = mean_of(samples);
  Rows scatter = gram(transposed(around_mean(samples))), sides;
  for (std::size_t j = 0; j < scatter.size(); ++j) scatter[j][j] += alpha;
  Row intercepts;
  for (const Rows& own : training) {
    Row& side = sides.emplace_back(centre.size());
    add(side, 2.0 * own.size(), mean_of(own));
    add(side, -2.0 * own.size(), centre);
    intercepts.push_back(2.0 * own.size() / samples.size() - 1);
  }
  return [=, weights = solve(scatter, sides)](const Row& sample, int k) {
    return dot(sample, weights[k]) - dot(centre, weights[k]) + intercepts[k];
  };
}

Model fit_lda(const Training& training, double shrinkage) {
  Training residuals;
  Rows means;
  for (const Rows& own : training) {
    residuals.push_back(around_mean(own));
    means.push_back(mean_of(own));
  }
  const Rows samples = joined(residuals);
  const double variance = mean(variances_of(samples));
  Rows covariance = gram(transposed(samples));
  for (std::size_t j = 0; j < covariance.size(); ++j) {
    for (double& value : covariance[j]) value *= (1 - shrinkage) / samples.size();
    covariance[j][j] += shrinkage * variance;
  }
  return [=, weights = solve(covariance, means)](const Row& sample, int k) {
    return dot(sample, weights[k]) - dot(means[k], weights[k]) / 2 + std::log(training[k].size());
  };
}

Model fit_bayes(const Training& training) {
  const double least = 1e-9 * std::ranges::max(variances_of(joined(training)));
  Rows means, variances;
  for (const Rows& own : training) {
    means.push_back(mean_of(own));
    variances.push_back(variances_of(own));
  }
  return [=](const Row& sample, int k) {
    double score = std::log(training[k].size());
    for (std::size_t j = 0; j < sample.size(); ++j) {
      const double variance = variances[k][j] + least;
      score -= (std::pow(sample[j] - means[k][j], 2) / variance + std::log(variance)) / 2;
    }
    return score;
  };
}

double balanced_accuracy(const Rows& patch, const Design& design,
                         const SearchlightOptions& options) {
  const Rows samples = transposed(patch);
  const int classes = std::ssize(design.classes);
  Row folds;
  for (int run = 0; run < std::ssize(design.runs); ++run) {
    Training training(classes), held_out(classes);
    for (std::size_t t = 0; t < samples.size(); ++t) {
      const int k = design.class_of[t];
      if (k >= 0) (design.run_of[t] == run ? held_out : training)[k].push_back(samples[t]);
    }
    const Model model = options.classifier == Classifier::ridge ? fit_ridge(training, options.alpha)
                        : options.classifier == Classifier::lda
                            ? fit_lda(training, options.shrinkage)
                            : fit_bayes(training);
    Row recalls, scores(classes);
    for (int truth = 0; truth < classes; ++truth) {
      Row right;
      for (const Row& sample : held_out[truth]) {
        for (int k = 0; k < classes; ++k) scores[k] = model(sample, k);
        right.push_back(std::ranges::max_element(scores) - scores.begin() == truth ? 1 : 0);
      }
      if (!right.empty()) recalls.push_back(mean(right));
    }
    if (!recalls.empty()) folds.push_back(mean(recalls));
  }
  return mean(folds);
}

class Searchlight : public DeviceTest {
 protected:
  static void check(const Volume& volume, const Design& design, const Form& form,
                    SearchlightOptions options = {}) {
    Context ctx = context();
    const Stored stored(volume);
    const Volume scaled = options.z_score ? scaled_within_runs(volume, design) : volume;
    for (const Classifier classifier : classifiers) {
      SCOPED_TRACE(testing::Message() << "classifier " << static_cast<int>(classifier));
      options.classifier = classifier;
      const auto result = searchlight(ctx, stored.series, design, stored.scope(form), options);
      for (Index voxel = 0; voxel < volume.voxels(); ++voxel) {
        const Rows rows = scaled.patch(voxel, form);
        ASSERT_EQ(result.count()[voxel], rows.size()) << "voxel " << voxel;
        ASSERT_NEAR(result.accuracy()[voxel],
                    rows.empty() ? 0 : balanced_accuracy(rows, design, options), 1e-6)
            << "voxel " << voxel;
      }
    }
  }

  /// Against plain runs on the permuted labels, for every `step`th.
  static void check_permutations(const Volume& volume, const Design& design, const Form& form,
                                 int count, int step = 1) {
    Context ctx = context();
    const Stored stored(volume);
    for (const Classifier classifier : classifiers) {
      SCOPED_TRACE(testing::Message() << "classifier " << static_cast<int>(classifier));
      const auto result = searchlight(ctx, stored.series, design, stored.scope(form),
                                      {.classifier = classifier, .permutations = count, .seed = 7});
      ASSERT_EQ(result.null_maxima.size(), count);
      for (int i = count - 1; i >= 0; i -= step) {
        Design permuted = design;
        permuted.class_of = permuted_classes(design, 7, i);
        const auto plain =
            searchlight(ctx, stored.series, permuted, stored.scope(form), {classifier});
        ASSERT_NEAR(result.null_maxima[i], std::ranges::max(plain.accuracy()), 1e-6) << i;
      }
      for (Index voxel = 0; voxel < volume.voxels(); ++voxel) {
        const auto as_high = std::ranges::count_if(result.null_maxima, [&](float maximum) {
          return maximum > result.accuracy()[voxel] - 5e-7;
        });
        ASSERT_FLOAT_EQ(result.p[voxel], (1.0 + as_high) / (1 + count)) << "voxel " << voxel;
      }
    }
  }

  static Volume ragged_volume(const Design& design) {
    Volume volume = volume_for(design, {9, 3, 3}, 1);
    volume.spoil(2);
    volume.mask = random_mask(volume.voxels(), 0.85, 3);
    volume.centres = random_mask(volume.voxels(), 0.25, 4);
    return volume;
  }

  static Volume one_whole_patch(const Design& design, Index side) {
    Volume volume = volume_for(design, {side, side, side}, side);
    volume.choose_centres({0, volume.middle()});
    return volume;
  }
};
PLAIT_TEST_ON_EVERY_DEVICE(Searchlight);

TEST_P(Searchlight, EqualsPlainClassifiersOnUnbalancedClassesAndRaggedPatches) {
  for (const int classes : {2, 3, 9}) {
    SCOPED_TRACE(classes);
    const Design design = random_design(classes, 3, classes < 9 ? 3 : 2, 3, classes);
    check(ragged_volume(design), design, Form::sphere(1.8));
  }
}

TEST_P(Searchlight, TakesUnscaledSeriesAndOtherPenalties) {
  const Design design = random_design(2, 4, 2, 4, 1);
  check(ragged_volume(design), design, Form::sphere(1.8), {.z_score = false});
  check(ragged_volume(design), design, Form::sphere(1.5), {.alpha = 30, .shrinkage = 1});
}

TEST_P(Searchlight, ARunMayLackAClassOrHaveNoChosenVolume) {
  Design design = random_design(3, 5, 2, 3, 1);
  for (std::size_t t = 0; t < design.class_of.size(); ++t) {
    const int run = design.run_of[t];
    if (run == 1 || (run == 3 && design.class_of[t] == 0)) design.class_of[t] = -1;
  }
  check(ragged_volume(design), design, Form::sphere(1.5));
}

TEST_P(Searchlight, RunsMayBeInterleavedAndASeriesConstantInOne) {
  Design design = random_design(2, 3, 6, 1, 1);
  for (std::size_t t = 0; t < design.run_of.size(); ++t) design.run_of[t] = t % 3;
  Volume volume = ragged_volume(design);
  for (std::size_t t = 0; t < design.run_of.size(); t += 3) volume.series[volume.middle()][t] = 900;
  check(volume, design, Form::sphere(1.8));
}

TEST_P(Searchlight, TakesMoreNeighboursThanSamples) {
  const Design design = random_design(2, 2, 4, 4, 1);
  for (const Index side : {5, 7}) {
    SCOPED_TRACE(side);
    check(one_whole_patch(design, side), design, Form::box(side, side, side));
  }
}

TEST_P(Searchlight, EachPermutationsMaximumIsThatOfAPlainRunOnItsLabels) {
  for (const int classes : {2, 3}) {
    SCOPED_TRACE(classes);
    const Design design = random_design(classes, 3, 3, 3, 1);
    check_permutations(ragged_volume(design), design, Form::sphere(1.8), 5);
  }
}

TEST_P(Searchlight, PermutationsKeepTheirNumbersOverSeveralSweeps) {
  const Design design = random_design(4, 8, 2, 2, 1);
  check_permutations(one_whole_patch(design, 3), design, Form::sphere(1), 701, 100);
}

TEST_P(Searchlight, PermutesLargePatches) {
  const Design design = random_design(2, 2, 4, 4, 1);
  for (const Index side : {5, 7}) {
    SCOPED_TRACE(side);
    check_permutations(one_whole_patch(design, side), design, Form::box(side, side, side), 2, 2);
  }
}

}  // namespace
}  // namespace plait::test
