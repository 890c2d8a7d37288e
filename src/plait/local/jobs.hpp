// Each analysis from files to files. Whatever one throws, no output has changed. An output other
// than the first is skipped if its path is empty.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "plait/local/components/denoise.hpp"
#include "plait/local/decoding/searchlight.hpp"
#include "plait/local/scan.hpp"

namespace plait {

/// A neighbourhood, or a radius in millimetres that becomes one once the voxel size is known.
struct Shape {
  Neighbourhood in_voxels = Neighbourhood::touching(27);
  std::optional<double> radius_mm;
};

struct RunSummary {
  VoxelCounts voxels;
  Index neighbours = 0;
  std::string device;
  std::vector<std::string> notes;  // what the user should know, a sentence each
};

struct RehoJob {
  ScanFiles input;
  std::filesystem::path output;
  std::filesystem::path count_output;
  Shape shape;
  int min_neighbours = 1;
};
RunSummary reho_file(const RehoJob& job, const RunOptions& options = {});

struct CorrelationJob {
  ScanFiles input;
  std::filesystem::path output;
  Shape shape;
  bool pairwise = false;
};
RunSummary correlation_file(const CorrelationJob& job, const RunOptions& options = {});

struct PcaJob {
  ScanFiles input;
  std::filesystem::path output;
  std::filesystem::path component_output;
  Shape shape;
  bool normalise = true;
};
RunSummary pca_file(const PcaJob& job, const RunOptions& options = {});

struct DenoiseJob {
  ScanFiles input;
  std::filesystem::path output;
  std::filesystem::path noise_output, rank_output;
  std::optional<std::array<Index, 3>> extent;
  std::optional<Shape> shape;  // in place of an extent
  Cut cut = Estimator::exp2;
  std::filesystem::path known_noise;  // a map, in place of `cut`
};
RunSummary denoise_file(const DenoiseJob& job, const RunOptions& options = {});

struct SearchlightJob {
  ScanFiles input;
  std::filesystem::path output;
  std::filesystem::path p_output;  // with permutations, `p_path(output)` by default
  DesignTable labels;
  Shape shape;
  SearchlightOptions options;
};
RunSummary searchlight_file(const SearchlightJob& job, const RunOptions& options = {});
/// Where a job's corrected p goes: by default the output's name with `_p` before its suffix.
std::filesystem::path p_path(const SearchlightJob& job);

struct RsaJob {
  ScanFiles input;
  std::filesystem::path output;
  std::filesystem::path dissimilarities_output;
  DesignTable labels;
  std::filesystem::path model;
  Shape shape;
  bool z_score = true;
};
RunSummary rsa_file(const RsaJob& job, const RunOptions& options = {});

}  // namespace plait
