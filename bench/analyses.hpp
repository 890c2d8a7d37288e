// The analyses that are timed on both devices.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "plait/local/sweep/sweep.hpp"

namespace plait::bench {

struct AnalysisCase {
  std::string name;
  std::function<void(Context&, const Series&, const Sink&)> run;
};

AnalysisCase correlation_case(double radius);
AnalysisCase pca_case(double radius);
/// A sphere, or with an `extent` a box; with `masked`, in a ball of a fifth of the volume.
AnalysisCase denoise_case(double radius, Index extent = 0, bool masked = false);
/// Two classes in ten runs, with blocks of ten volumes.
AnalysisCase searchlight_case(double radius, int permutations = 0);
AnalysisCase rsa_case(double radius);

}  // namespace plait::bench
