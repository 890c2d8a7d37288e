// The analyses that are timed on both devices.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "plait/local/sweep/sweep.hpp"

namespace plait::bench {

using Mask = std::span<const std::uint8_t>;

struct AnalysisCase {
  std::string name;
  /// The same as a command, but for its files.
  std::vector<std::string> words;
  std::function<void(Context&, const Series&, const Sink&, Mask)> run;
};

AnalysisCase reho_case(double radius);
AnalysisCase correlation_case(double radius);
/// With its component, if it is given a sink.
AnalysisCase pca_case(double radius);
/// A sphere, or with an `extent` a box.
AnalysisCase denoise_case(double radius, Index extent = 0);
/// Two classes.
AnalysisCase searchlight_case(double radius, int permutations = 0);
/// Eight classes, whose model is the difference of their numbers.
AnalysisCase rsa_case(double radius);
/// A trend and, if it `filters`, a band-pass.
AnalysisCase clean_case(bool filters);

/// Ten runs, with blocks of up to ten volumes.
struct Labels {
  Labels(Index length, int classes);
  std::vector<std::string> labels, runs;
};

/// With a copy of `from`, unless that is null. Only builds with CUDA have it.
std::shared_ptr<void> gpu_memory(Index bytes, const void* from);

/// An ellipsoid in the middle, with a fifth of the voxels.
std::vector<std::uint8_t> mask_of_a_fifth(const std::array<Index, 4>& shape);

}  // namespace plait::bench
