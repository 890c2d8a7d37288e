#pragma once

#include "plait/local/design/design.hpp"
#include "plait/local/sweep/sweep.hpp"

namespace plait {

struct RsaOptions {
  static constexpr int most_classes = 256;

  bool z_score = true;  // each series, within each run
  /// Gets a frame for each pair of classes, in the model's order.
  Sink dissimilarities;
};

struct RsaResult : Maps {
  using Maps::Maps;

  /// Spearman's rho with the model; 0 with fewer than three neighbours, or if it is not defined.
  std::span<const float> rho() const { return map(1); }
};

/// Representational similarity analysis. Two classes' dissimilarity is 1 - Pearson's r of their
/// mean patterns. `model` has one for each pair: (0, 1), (0, 2), ..., (1, 2), ...
RsaResult rsa(Context& ctx, const Source& source, const Design& design,
              std::span<const double> model, const Scope& scope = {},
              const RsaOptions& options = {});

/// Throws std::invalid_argument if `rsa` would refuse these.
void check_rsa(const Design& design, Index length, std::span<const double> model, bool z_score);

}  // namespace plait
