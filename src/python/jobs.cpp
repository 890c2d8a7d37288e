#include "python/jobs.hpp"

namespace plait::python {
namespace {

namespace fs = std::filesystem;

/// Names an output if its keyword is true.
void take_output(Keywords& keywords, const char* name, fs::path& output) {
  if (keywords.get<bool>(name).value_or(false)) output = name;
}

void take_cleaning(Keywords& keywords, CleaningFiles& cleaning) {
  keywords.take("detrend", cleaning.detrend);
  if (const auto band = keywords.get<std::array<std::optional<double>, 2>>("band")) {
    cleaning.band = {(*band)[0].value_or(0), (*band)[1].value_or(0)};
  }
  keywords.take("tr", cleaning.repetition_seconds);
  keywords.take("confounds", cleaning.confounds);
  if (keywords.take("columns", cleaning.columns) && cleaning.columns.empty())
    cleaning.columns = {"none"};
  keywords.take("fd_threshold", cleaning.fd_threshold);
  keywords.take("keep_frames", cleaning.keep_frames);
  keywords.take("drop_frames", cleaning.drop_frames);
  if (keywords.take("dummy_scans", cleaning.dummy_scans) && cleaning.dummy_scans < 0) {
    throw std::invalid_argument("dummy_scans cannot be negative");
  }
  if (keywords.get<bool>("find_dummy_scans")) cleaning.dummy_scans = CleaningFiles::automatic;
  keywords.take("min_time", cleaning.min_seconds);
  keywords.take("run_lengths", cleaning.run_lengths);
}

template <class Own>
Own take_common(Keywords& keywords) {
  Own job;
  job.output = "main";
  if (const auto paths = keywords.get<std::vector<fs::path>>("paths"); paths && !paths->empty()) {
    job.input.series = paths->front();
    job.input.more_series.assign(paths->begin() + 1, paths->end());
  }
  keywords.take("mask", job.input.mask);
  keywords.take("centres", job.input.centres);
  keywords.take("voxel_size", job.input.voxel_size);
  take_cleaning(keywords, job.cleaning);
  ResultOptions& results = job.results;
  keywords.take("zscore", results.z_score);
  keywords.take("smooth", results.smooth_mm);
  take_output(keywords, "count", results.count_output);
  if (keywords.take("regions", results.atlas)) results.regions_output = "regions";
  keywords.take("report", results.report);
  keywords.take("call", results.command);
  return job;
}

template <class Own>
Own take_map_job(Keywords& keywords) {
  Own job = take_common<Own>(keywords);
  job.shape = take_shape(keywords).value_or(Shape{});
  return job;
}

void take_design(Keywords& keywords, DesignTable& table, bool& z_score) {
  keywords.take("labels", table.path);
  keywords.take("classes", table.classes);
  keywords.take("label_column", table.label_column);
  keywords.take("run_column", table.run_column);
  keywords.take("block_column", table.block_column);
  keywords.choose("scale", z_score, {{"run", true}, {"none", false}});
}

DenoiseJob take_denoising(Keywords& keywords) {
  auto job = take_common<DenoiseJob>(keywords);
  job.shape = take_shape(keywords);
  keywords.take("extent", job.extent);
  take_output(keywords, "noise", job.noise_output);
  take_output(keywords, "rank", job.rank_output);
  int cuts = keywords.take("noise_map", job.known_noise) ? 1 : 0;
  cuts += keywords.choose(
              "estimator", job.cut,
              {{"exp2", Estimator::exp2}, {"exp1", Estimator::exp1}, {"median", Estimator::median}})
              ? 1
              : 0;
  if (const auto level = keywords.get<double>("known_noise")) job.cut = KnownNoise{*level}, ++cuts;
  if (const auto count = keywords.get<int>("keep")) job.cut = KeepComponents{*count}, ++cuts;
  if (cuts > 1) throw std::invalid_argument("give one of estimator, known_noise and keep");
  return job;
}

SearchlightJob take_searchlight(Keywords& keywords) {
  auto job = take_map_job<SearchlightJob>(keywords);
  SearchlightOptions& options = job.options;
  take_design(keywords, job.labels, options.z_score);
  keywords.choose(
      "classifier", options.classifier,
      {{"ridge", Classifier::ridge}, {"lda", Classifier::lda}, {"bayes", Classifier::bayes}});
  keywords.take("alpha", options.alpha);
  keywords.take("shrinkage", options.shrinkage);
  keywords.take("permutations", options.permutations);
  keywords.take("seed", options.seed);
  if (options.permutations != 0) job.p_output = "p";
  return job;
}

}  // namespace

void Keywords::finish(const std::string& function) const {
  for (const auto [key, value] : given_) {
    if (known_.contains(nb::cast<std::string>(key))) continue;
    throw nb::type_error(
        nb::str("{}() got an unexpected keyword argument {!r}").format(function, key).c_str());
  }
}

std::optional<Shape> take_shape(Keywords& keywords) {
  std::vector<Shape> shapes;
  if (const auto count = keywords.get<int>("neighbours"))
    shapes.push_back({Neighbourhood::touching(*count)});
  if (const auto radius = keywords.get<double>("radius"))
    shapes.push_back({Neighbourhood::sphere(*radius)});
  if (const auto radius = keywords.get<double>("radius_mm"))
    shapes.push_back({.radius_mm = radius});
  if (const auto sides = keywords.get<std::array<Index, 3>>("box")) {
    shapes.push_back({Neighbourhood::box((*sides)[0], (*sides)[1], (*sides)[2])});
  }
  if (shapes.size() > 1)
    throw std::invalid_argument("give one of neighbours, radius, radius_mm and box");
  return shapes.empty() ? std::nullopt : std::optional(shapes[0]);
}

std::function<RunSummary(const RunOptions&)> take_job(const std::string& name, Keywords& keywords) {
  if (name == "clean") return std::bind_front(clean_file, take_common<Job>(keywords));
  if (name == "denoise") return std::bind_front(denoise_file, take_denoising(keywords));
  if (name == "searchlight") return std::bind_front(searchlight_file, take_searchlight(keywords));
  if (name == "reho") {
    auto job = take_map_job<RehoJob>(keywords);
    keywords.take("min_neighbours", job.min_neighbours);
    return std::bind_front(reho_file, job);
  }
  if (name == "correlation") {
    auto job = take_map_job<CorrelationJob>(keywords);
    keywords.take("pairwise", job.pairwise);
    return std::bind_front(correlation_file, job);
  }
  if (name == "pca") {
    auto job = take_map_job<PcaJob>(keywords);
    take_output(keywords, "component", job.component_output);
    keywords.choose("scale", job.normalise, {{"unit", true}, {"none", false}});
    return std::bind_front(pca_file, job);
  }
  if (name != "rsa") throw std::invalid_argument("there is no analysis " + name);
  auto job = take_map_job<RsaJob>(keywords);
  take_design(keywords, job.labels, job.z_score);
  keywords.take("model", job.model);
  take_output(keywords, "dissimilarities", job.dissimilarities_output);
  return std::bind_front(rsa_file, job);
}

}  // namespace plait::python
