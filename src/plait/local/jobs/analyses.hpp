// Each analysis from files to files. Whatever one throws, no output has changed. An output other
// than the first is skipped if its path is empty.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "plait/local/components/denoise.hpp"
#include "plait/local/decoding/searchlight.hpp"
#include "plait/local/jobs/job.hpp"

namespace plait {

/// Writes the cleaned series.
RunSummary clean_file(const Job& job, const RunOptions& options = {});

struct RehoJob : Job {
  Shape shape;
  int min_neighbours = 1;
};
RunSummary reho_file(const RehoJob& job, const RunOptions& options = {});

struct CorrelationJob : Job {
  Shape shape;
  bool pairwise = false;
};
RunSummary correlation_file(const CorrelationJob& job, const RunOptions& options = {});

struct PcaJob : Job {
  std::filesystem::path component_output;
  Shape shape;
  bool normalise = true;
};
RunSummary pca_file(const PcaJob& job, const RunOptions& options = {});

struct DenoiseJob : Job {
  std::filesystem::path noise_output, rank_output;
  std::optional<std::array<Index, 3>> extent;
  std::optional<Shape> shape;  // in place of an extent
  Cut cut = Estimator::exp2;
  std::filesystem::path known_noise;  // a map, in place of `cut`
};
RunSummary denoise_file(const DenoiseJob& job, const RunOptions& options = {});

struct SearchlightJob : Job {
  std::filesystem::path p_output;  // with permutations, `p_path(output)` by default
  DesignTable labels;
  Shape shape;
  SearchlightOptions options;
};
RunSummary searchlight_file(const SearchlightJob& job, const RunOptions& options = {});
/// Where a job's corrected p goes: by default the output's name with `_p` before its suffix.
std::filesystem::path p_path(const SearchlightJob& job);

struct RsaJob : Job {
  std::filesystem::path dissimilarities_output;
  DesignTable labels;
  std::filesystem::path model;
  Shape shape;
  bool z_score = true;
};
RunSummary rsa_file(const RsaJob& job, const RunOptions& options = {});

}  // namespace plait
