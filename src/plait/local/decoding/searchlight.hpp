#pragma once

#include <vector>

#include "plait/local/design/design.hpp"
#include "plait/local/sweep/sweep.hpp"

namespace plait {

enum class Classifier : std::uint8_t {
  ridge,  // regression onto +1 for the class and -1 for the rest
  lda,    // with the pooled covariance shrunk towards its mean variance
  bayes,  // Gaussian naive Bayes
};

struct SearchlightOptions {
  static constexpr int most_classes = 256;
  static constexpr int most_permutations = 1'000'000;

  Classifier classifier = Classifier::ridge;
  double alpha = 1;        // ridge's penalty
  double shrinkage = 0.1;  // LDA's
  bool z_score = true;     // each series, within each run
  int permutations = 0;
  std::uint64_t seed = 1;
};

struct SearchlightResult : Maps {
  using Maps::Maps;

  /// The mean over folds of the mean recall of a class.
  std::span<const float> accuracy() const { return map(1); }

  /// With permutations: the highest accuracy in each,
  std::vector<float> null_maxima;
  /// and a map of p, corrected for the family of all centres. It is 1 where there is no centre.
  std::vector<float> p;
};

/// How well each neighbourhood tells the classes apart, leaving one run out at a time.
SearchlightResult searchlight(Context& ctx, const Source& source, const Design& design,
                              const Scope& scope = {}, const SearchlightOptions& options = {});

/// (1 + b) / (1 + N), where b of the N permutations' maxima reach the accuracy.
std::vector<float> corrected_p(std::span<const float> accuracy, std::vector<float> maxima);

/// Throws std::invalid_argument if `searchlight` would refuse these.
void check_searchlight(const Design& design, Index length, const SearchlightOptions& options);

}  // namespace plait
