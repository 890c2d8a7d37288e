#include "plait/local/jobs/analyses.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "plait/io/file_name.hpp"
#include "plait/local/components/components.hpp"
#include "plait/local/components/pca.hpp"
#include "plait/local/correlation/correlation.hpp"
#include "plait/local/decoding/rsa.hpp"
#include "plait/local/jobs/outputs.hpp"
#include "plait/local/reho/reho.hpp"
#include "plait/local/residuals/residuals.hpp"

namespace plait {
namespace {

using local::cpu_seconds_for;
using local::JobOutputs;
using local::Scan;

/// Several files of several frames each are runs.
std::vector<Index> runs_of(const Scan& scan) {
  const std::vector<Index> frames = scan.frames_per_file();
  return std::ranges::min(frames) > 1 ? frames : std::vector{scan.source().series.length()};
}

/// Cleans each of the design's runs, and leaves in it only the frames that are kept.
void clean_by_design(Scan& scan, const CleaningFiles& cleaning, Design& design) {
  std::vector<Index> lengths;
  for (std::size_t t = 0; t < design.run_of.size(); ++t) {
    if (t == 0 || design.run_of[t] != design.run_of[t - 1]) lengths.push_back(0);
    ++lengths.back();
  }
  scan.clean(cleaning, lengths);
  const Cleaner* cleaner = scan.source().cleaner.get();
  if (cleaner == nullptr) return;
  const auto keep = [&](std::vector<int>& values) {
    std::vector<int> kept;
    for (const int frame : cleaner->kept_frames()) kept.push_back(values[frame]);
    values = kept;
  };
  keep(design.class_of), keep(design.run_of), keep(design.block_of);
  std::map<int, int> numbers;
  for (int& block : design.block_of)
    block = numbers.try_emplace(block, numbers.size()).first->second;
}

void refuse_map_options(const Job& job) {
  const ResultOptions& results = job.results;
  if (results.z_score || results.smooth_mm != 0 || !results.raw_output.empty() ||
      !results.atlas.empty()) {
    throw std::invalid_argument("z-scores, smoothing and regions are for maps, not for a series");
  }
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

RunSummary clean_file(const Job& job, const RunOptions& options) {
  refuse_map_options(job);
  Scan scan(job.input, options);
  JobOutputs outputs(job, scan);
  scan.clean(job.cleaning, runs_of(scan));
  const Index length = scan.series().length();
  Context& ctx = outputs.start(cpu_seconds_for(intake_operations * length), scan.mask());
  const Sink sink = outputs.sink_for(job.output, length);
  const Maps maps = residuals(ctx, scan.source(), sink, scan.scope(Neighbourhood::box(1, 1, 1)));
  return outputs.finish({"The mean image", {{}, {}}, maps});
}

RunSummary reho_file(const RehoJob& job, const RunOptions& options) {
  Scan scan(job.input, options);
  JobOutputs outputs(job, scan);
  const Neighbourhood shape = scan.resolve(job.shape);
  if (job.min_neighbours > shape.size()) {
    throw std::invalid_argument(
        fmt::format("no voxel can have {} neighbours, since the neighbourhood has {}",
                    job.min_neighbours, shape.size()));
  }
  if (!job.input.centres.empty()) throw std::invalid_argument("ReHo takes no mask of centres");
  scan.clean(job.cleaning, runs_of(scan));
  const Index length = scan.series().length();
  Context& ctx = outputs.start(local::reho_seconds_per_value(shape, length) * length, scan.mask());
  const Scope scope = scan.scope(shape);
  const RehoResult result = reho(
      ctx, scan.source(), {shape, scope.mask, job.min_neighbours, scope.memory, scope.progress});
  return outputs.finish({"Regional homogeneity", {job.output, result.w()}, result, shape.size()});
}

RunSummary correlation_file(const CorrelationJob& job, const RunOptions& options) {
  Scan scan(job.input, options);
  JobOutputs outputs(job, scan);
  const Neighbourhood shape = scan.resolve(job.shape);
  const Index n = local::patch_size(scan.series(), shape);
  scan.clean(job.cleaning, runs_of(scan));
  Context& ctx = outputs.start(
      cpu_seconds_for((intake_operations + n / 3.0) * scan.series().length() + 40 * n),
      scan.mask());
  const CorrelationResult result = correlation(ctx, scan.source(), scan.scope(shape));
  return outputs.finish(
      {job.pairwise ? "Mean correlation of pairs" : "Mean correlation with the centre",
       {job.output, job.pairwise ? result.pairwise() : result.with_centre()},
       result,
       shape.size()});
}

RunSummary pca_file(const PcaJob& job, const RunOptions& options) {
  Scan scan(job.input, options);
  JobOutputs outputs(job, scan, {job.component_output});
  const Neighbourhood shape = scan.resolve(job.shape);
  const Index n = local::patch_size(scan.series(), shape);
  scan.clean(job.cleaning, runs_of(scan));
  const Index length = scan.series().length();
  Context& ctx =
      outputs.start(cpu_seconds_for(local::component_operations(n, length) / 6), scan.mask());
  const Sink component = outputs.sink_for(job.component_output, length);
  const PcaResult result = pca(ctx, scan.source(), scan.scope(shape), {job.normalise, component});
  return outputs.finish(
      {"The first component's share", {job.output, result.share()}, result, shape.size()});
}

RunSummary denoise_file(const DenoiseJob& job, const RunOptions& options) {
  if (job.cleaning.cleans()) throw std::invalid_argument(denoise_first);
  if (!job.input.centres.empty()) throw std::invalid_argument("denoising's mask picks its centres");
  refuse_map_options(job);
  Scan scan(job.input, options, io::Complex::accepted);
  JobOutputs outputs(job, scan, {job.noise_output, job.rank_output}, {job.known_noise});
  const Series series = scan.series();
  DenoiseOptions settings{.extent = job.extent, .mask = scan.mask(), .cut = job.cut};
  if (job.shape) settings.neighbourhood = scan.resolve(*job.shape);
  std::vector<float> levels;
  if (!job.known_noise.empty()) {
    std::ranges::copy(scan.read_map(job.known_noise), std::back_inserter(levels));
    settings.cut = KnownNoise{.map = levels};
  }
  const Neighbourhood shape = denoise_patch(series, settings);
  try {
    check_cut(series, settings);
  } catch (const std::invalid_argument& error) {
    if (job.known_noise.empty()) throw;
    throw io::FileError(job.known_noise, error.what(), "give a mask that leaves those voxels out");
  }
  const double operations =
      local::component_operations(local::patch_size(series, shape), series.length());
  Context& ctx = outputs.start(cpu_seconds_for(operations * (series.parts == 1 ? 0.3 : 1.2)),
                               voxels_read(series, settings));
  const Sink denoised = outputs.sink_for(job.output, series.length());
  settings.memory = scan.scope(shape).memory;
  settings.progress = options.progress;
  const DenoiseResult result = denoise(ctx, scan.source(), denoised, settings);

  std::vector<std::string> warnings;
  const Index deficient = std::ranges::count(result.deficient(), 1);
  if (2 * deficient > result.voxels().used && std::holds_alternative<Estimator>(settings.cut)) {
    warnings.push_back(fmt::format(
        "{}% of the patches are rank-deficient, so they have no noise floor to find; denoise "
        "before filtering, regressing or resampling",
        100 * deficient / result.voxels().used));
  }
  return outputs.finish({"The noise level",
                         {job.noise_output, result.noise()},
                         result,
                         shape.size(),
                         {{job.rank_output, result.rank()}},
                         {},
                         warnings});
}

std::filesystem::path p_path(const SearchlightJob& job) {
  if (job.options.permutations == 0 || !job.p_output.empty()) return job.p_output;
  const std::string start = io::without_suffix(job.output);
  return start + "_p" + job.output.string().substr(start.size());
}

RunSummary searchlight_file(const SearchlightJob& job, const RunOptions& options) {
  if (job.options.permutations == 0 && !job.p_output.empty()) {
    throw std::invalid_argument("a map of p needs permutations");
  }
  const SearchlightOptions &given = job.options, usual;
  if (given.classifier != Classifier::ridge && given.alpha != usual.alpha) {
    throw std::invalid_argument("--alpha is ridge's penalty; lda takes --shrinkage");
  }
  if (given.classifier != Classifier::lda && given.shrinkage != usual.shrinkage) {
    throw std::invalid_argument("--shrinkage needs --classifier lda");
  }
  const std::filesystem::path p_output = p_path(job);
  Scan scan(job.input, options);
  JobOutputs outputs(job, scan, {p_output}, {job.labels.path});
  const Neighbourhood shape = scan.resolve(job.shape);
  Design design = read_design(job.labels, scan.frames_per_file());
  clean_by_design(scan, job.cleaning, design);
  try {
    check_folds(design);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", job.labels.path.string(), error.what()));
  }
  check_searchlight(design, scan.series().length(), job.options);
  const Index n = local::patch_size(scan.series(), shape);
  Context& ctx =
      outputs.start(cpu_seconds_for(searchlight_operations(n, design, job.options)), scan.mask());
  const SearchlightResult result =
      searchlight(ctx, scan.source(), design, scan.scope(shape), job.options);

  std::vector notes{
      fmt::format("{}; chance is {:.3g}", describe_classes(design), 1.0 / design.classes.size())};
  if (job.options.permutations > 0) {
    notes.push_back(fmt::format("the lowest corrected p in {} is {:.3g}", p_output.string(),
                                std::ranges::min(result.p)));
  }
  RunSummary summary = outputs.finish({"Balanced accuracy",
                                       {job.output, result.accuracy()},
                                       result,
                                       shape.size(),
                                       {{p_output, result.p}},
                                       notes});
  summary.null_maxima = result.null_maxima;
  return summary;
}

RunSummary rsa_file(const RsaJob& job, const RunOptions& options) {
  Scan scan(job.input, options);
  JobOutputs outputs(job, scan, {job.dissimilarities_output}, {job.labels.path, job.model});
  const Neighbourhood shape = scan.resolve(job.shape);
  Design design = read_design(job.labels, scan.frames_per_file());
  clean_by_design(scan, job.cleaning, design);
  const std::vector<double> model = read_model(job.model, design.classes);
  const Index length = scan.series().length();
  check_rsa(design, length, model, job.z_score);
  const Index n = local::patch_size(scan.series(), shape), pairs = std::ssize(model);
  Context& ctx = outputs.start(cpu_seconds_for(3 * intake_operations * length + pairs * (n + 100) +
                                               30 * n * std::ssize(design.classes)),
                               scan.mask());
  const Sink sink = outputs.sink_for(job.dissimilarities_output, pairs);
  const RsaResult result =
      rsa(ctx, scan.source(), design, model, scan.scope(shape), {job.z_score, sink});
  return outputs.finish({"Similarity to the model",
                         {job.output, result.rho()},
                         result,
                         shape.size(),
                         {},
                         {describe_classes(design)}});
}

}  // namespace plait
