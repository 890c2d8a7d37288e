#include "plait/local/jobs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "plait/io/file_name.hpp"
#include "plait/local/components/components.hpp"
#include "plait/local/components/pca.hpp"
#include "plait/local/correlation/correlation.hpp"
#include "plait/local/decoding/rsa.hpp"
#include "plait/local/reho/reho.hpp"

namespace plait {
namespace {

using local::cpu_seconds_for;
using local::Scan;

Neighbourhood resolve(const Shape& shape, const Scan& scan) {
  return shape.radius_mm ? Neighbourhood::sphere(*shape.radius_mm, scan.voxel_size_mm())
                         : shape.in_voxels;
}

/// In multiplications and additions: reading a value and making it part of a row.
constexpr double intake_operations = 20;

std::string describe_classes(const Design& design) {
  std::vector<std::string> counts;
  counts.reserve(design.classes.size());
  for (int k = 0; k < std::ssize(design.classes); ++k) {
    counts.push_back(
        fmt::format("{} {}", design.classes[k], std::ranges::count(design.class_of, k)));
  }
  return fmt::format("volumes of each class: {}", fmt::join(counts, ", "));
}

double searchlight_operations(double n, const Design& design, const SearchlightOptions& options) {
  const double folds = design.runs.size();
  const double samples = std::ssize(design.class_of) - std::ranges::count(design.class_of, -1);
  const double training =
      options.classifier == Classifier::bayes ? 0 : folds * n * n * (n / 6 + 10);
  const double testing = 2 * n * samples * design.classes.size();
  const double again = options.classifier == Classifier::ridge ? testing / 4 : training + testing;
  return training + testing + 8 * n * samples + options.permutations * again;
}

}  // namespace

RunSummary reho_file(const RehoJob& job, const RunOptions& options) {
  Scan scan(job.input, {job.output, job.count_output}, options);
  const Neighbourhood shape = resolve(job.shape, scan);
  if (job.min_neighbours > shape.size()) {
    throw std::invalid_argument(
        fmt::format("no voxel can have {} neighbours, since the neighbourhood has {}",
                    job.min_neighbours, shape.size()));
  }
  if (!job.input.centres.empty()) throw std::invalid_argument("ReHo takes no mask of centres");
  Context& ctx = scan.start(local::reho_seconds_per_value(shape, scan.length()) * scan.length());
  const Scope scope = scan.scope(shape);
  const RehoResult result = reho(
      ctx, scan.source(), {shape, scope.mask, job.min_neighbours, scope.memory, scope.progress});
  scan.write({{job.output, result.w()}, {job.count_output, result.count()}});
  return {result.voxels(), shape.size(), scan.device_description()};
}

RunSummary correlation_file(const CorrelationJob& job, const RunOptions& options) {
  Scan scan(job.input, {job.output}, options);
  const Neighbourhood shape = resolve(job.shape, scan);
  const Index n = local::patch_size(scan.series(), shape);
  Context& ctx =
      scan.start(cpu_seconds_for((intake_operations + n / 3.0) * scan.length() + 40 * n));
  const CorrelationResult result = correlation(ctx, scan.source(), scan.scope(shape));
  scan.write({{job.output, job.pairwise ? result.pairwise() : result.with_centre()}});
  return {result.voxels(), shape.size(), scan.device_description()};
}

RunSummary pca_file(const PcaJob& job, const RunOptions& options) {
  Scan scan(job.input, {job.output, job.component_output}, options);
  const Neighbourhood shape = resolve(job.shape, scan);
  const Index n = local::patch_size(scan.series(), shape);
  Context& ctx = scan.start(cpu_seconds_for(local::component_operations(n, scan.length()) / 4));
  const Sink component = scan.sink_for(job.component_output, scan.length());
  const PcaResult result = pca(ctx, scan.source(), scan.scope(shape), {job.normalise, component});
  scan.write({{job.output, result.share()}});
  return {result.voxels(), shape.size(), scan.device_description()};
}

RunSummary denoise_file(const DenoiseJob& job, const RunOptions& options) {
  Scan scan(job.input, {job.output, job.noise_output, job.rank_output}, options, {job.known_noise},
            io::Complex::accepted);
  if (!job.input.centres.empty()) throw std::invalid_argument("denoising's mask picks its centres");
  DenoiseOptions settings{.extent = job.extent, .mask = scan.mask(), .cut = job.cut};
  if (job.shape) settings.neighbourhood = resolve(*job.shape, scan);
  std::vector<float> levels;
  if (!job.known_noise.empty()) {
    levels = scan.read_map(job.known_noise);
    settings.cut = KnownNoise{.map = levels};
  }
  const Neighbourhood shape = denoise_patch(scan.series(), settings);
  try {
    check_cut(scan.series(), settings);
  } catch (const std::invalid_argument& error) {
    if (job.known_noise.empty()) throw;
    throw io::FileError(job.known_noise, error.what(), "give a mask that leaves those voxels out");
  }
  const double operations =
      local::component_operations(local::patch_size(scan.series(), shape), scan.length());
  Context& ctx = scan.start(cpu_seconds_for(operations * (scan.series().parts == 1 ? 0.5 : 2)));
  const Sink denoised = scan.sink_for(job.output, scan.length());
  settings.memory = scan.scope(shape).memory;
  settings.progress = options.progress;
  const DenoiseResult result = denoise(ctx, scan.source(), denoised, settings);
  scan.write({{job.noise_output, result.noise()}, {job.rank_output, result.rank()}});

  RunSummary summary{result.voxels(), shape.size(), scan.device_description()};
  const Index deficient = std::ranges::count(result.deficient(), 1);
  if (2 * deficient > result.voxels().used && std::holds_alternative<Estimator>(settings.cut)) {
    summary.notes.push_back(fmt::format(
        "{}% of the patches are rank-deficient, so they have no noise floor to find; denoise "
        "before filtering, regressing or resampling",
        100 * deficient / result.voxels().used));
  }
  return summary;
}

std::filesystem::path p_path(const SearchlightJob& job) {
  if (job.options.permutations == 0 || !job.p_output.empty()) return job.p_output;
  std::filesystem::path stem = job.output;
  if (io::FileName(stem).gz) stem.replace_extension();
  const std::string start = stem.replace_extension().string();
  return start + "_p" + job.output.string().substr(start.size());
}

RunSummary searchlight_file(const SearchlightJob& job, const RunOptions& options) {
  if (job.options.permutations == 0 && !job.p_output.empty()) {
    throw std::invalid_argument("a map of p needs permutations");
  }
  const std::filesystem::path p_output = p_path(job);
  Scan scan(job.input, {job.output, p_output}, options, {job.labels.path});
  const Neighbourhood shape = resolve(job.shape, scan);
  const Design design = read_design(job.labels, scan.frames_per_file());
  try {
    check_folds(design);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", job.labels.path.string(), error.what()));
  }
  check_searchlight(design, scan.length(), job.options);
  const Index n = local::patch_size(scan.series(), shape);
  Context& ctx = scan.start(cpu_seconds_for(searchlight_operations(n, design, job.options)));
  const SearchlightResult result =
      searchlight(ctx, scan.source(), design, scan.scope(shape), job.options);
  scan.write({{job.output, result.accuracy()}, {p_output, result.p}});

  RunSummary summary{result.voxels(), shape.size(), scan.device_description()};
  summary.notes.push_back(
      fmt::format("{}; chance is {:.3g}", describe_classes(design), 1.0 / design.classes.size()));
  if (job.options.permutations > 0) {
    summary.notes.push_back(fmt::format("corrected p is in {}; the lowest is {:.3g}",
                                        p_output.string(), std::ranges::min(result.p)));
  }
  return summary;
}

RunSummary rsa_file(const RsaJob& job, const RunOptions& options) {
  Scan scan(job.input, {job.output, job.dissimilarities_output}, options,
            {job.labels.path, job.model});
  const Neighbourhood shape = resolve(job.shape, scan);
  const Design design = read_design(job.labels, scan.frames_per_file());
  const std::vector<double> model = read_model(job.model, design.classes);
  check_rsa(design, scan.length(), model);
  const Index n = local::patch_size(scan.series(), shape), pairs = std::ssize(model);
  Context& ctx =
      scan.start(cpu_seconds_for(3 * intake_operations * scan.length() + pairs * (n + 100) +
                                 30 * n * std::ssize(design.classes)));
  const Sink sink = scan.sink_for(job.dissimilarities_output, pairs);
  const RsaResult result =
      rsa(ctx, scan.source(), design, model, scan.scope(shape), {job.z_score, sink});
  scan.write({{job.output, result.rho()}});
  return {result.voxels(), shape.size(), scan.device_description(), {describe_classes(design)}};
}

}  // namespace plait
