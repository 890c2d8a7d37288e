#include "plait/local/jobs/outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "plait/io/atomic_file.hpp"
#include "plait/io/output.hpp"
#include "plait/local/jobs/reverse_axes.hpp"
#include "plait/local/results/map_page.hpp"
#include "plait/local/results/mean_image.hpp"
#include "plait/local/results/standardise.hpp"

namespace plait::local {
namespace {

namespace fs = std::filesystem;

void check_outputs(JobOutputs::Paths images, JobOutputs::Paths texts, JobOutputs::Paths inputs,
                   bool force) {
  for (auto* paths : {&images, &texts, &inputs}) std::erase(*paths, fs::path());
  for (const fs::path& image : images) io::check_output(image, inputs, force);
  for (const fs::path& text : texts) io::check_file_output(text, inputs, force);
  images.insert(images.end(), texts.begin(), texts.end());
  for (auto path = images.begin(); path != images.end(); ++path) {
    for (auto other = images.begin(); other != path; ++other) io::check_distinct(*other, *path);
  }
}

std::vector<std::int64_t> read_atlas(const Scan& scan, const fs::path& path) {
  std::vector<std::int64_t> labels;
  for (const double value : scan.read_map(path)) {
    // Scaling may leave a label a little off.
    if (value > 0 && !(std::abs(value - std::round(value)) < 0.01 && value < 0x1p53)) {
      throw io::FileError(path, fmt::format("has the value {}, which is no region's number", value),
                          "resample an atlas by nearest neighbours");
    }
    labels.push_back(value > 0 ? std::llround(value) : 0);
  }
  if (std::ranges::max(labels) == 0)
    throw io::FileError(path, "has no region", "number them from 1");
  return labels;
}

template <class T>
std::vector<T> x_fastest(const Series& series, std::span<const T> values) {
  if (series.order == Order::time_slowest) return {values.begin(), values.end()};
  return reverse_axes(values, stored_grid(series));
}

std::vector<std::uint8_t> analysed_voxels(const Maps& maps) {
  std::vector<std::uint8_t> analysed(maps.count().size());
  std::ranges::transform(
      maps.count(), analysed.begin(),
      [least = static_cast<float>(maps.least_count())](float n) { return n >= least; });
  return analysed;
}

}  // namespace

JobOutputs::JobOutputs(const Job& job, Scan& scan, const Paths& more, const Paths& more_inputs)
    : job_(job), scan_(scan) {
  const ResultOptions& results = job.results;
  if (job.output.empty()) throw std::invalid_argument("the output's name is empty");
  if (!(results.smooth_mm >= 0 && std::isfinite(results.smooth_mm))) {
    throw std::invalid_argument(
        fmt::format("smoothing takes 0 mm or more, not {}", results.smooth_mm));
  }
  if (results.atlas.empty() && !results.regions_output.empty()) {
    throw std::invalid_argument("a table of regions needs an atlas");
  }
  if (results.smooth_mm > 0) scan.voxel_size_mm();
  Paths images = job.image_outputs(), inputs = job.inputs();
  images.insert(images.end(), more.begin(), more.end());
  for (const Paths& paths : {more_inputs, scan.files()})
    inputs.insert(inputs.end(), paths.begin(), paths.end());
  const bool force = scan.options().force;
  if (arrays() != nullptr) {
    check_outputs({}, {results.report}, inputs, force);
  } else {
    check_outputs(
        images, {results.report, job.regions_path(), job.sidecar_path(), scan.options().trace_file},
        inputs, force);
  }
  if (!results.atlas.empty()) atlas_ = read_atlas(scan, results.atlas);
  // Not /tmp, which is often memory.
  const char* temporary = std::getenv("TMPDIR");
  scratch_folder_ = temporary != nullptr && *temporary != '\0'
                        ? fs::path(temporary)
                        : fs::absolute(job.output).parent_path();
}

const Arrays* JobOutputs::arrays() const {
  const Arrays* given = scan_.options().arrays;
  return given != nullptr && given->take_map ? given : nullptr;
}

Context& JobOutputs::start(double cpu_seconds_per_voxel, std::span<const std::uint8_t> needed) {
  if (!job_.results.report.empty()) needed = {};  // its mean image shows every voxel
  return scan_.start(cpu_seconds_per_voxel, needed, scratch_folder_);
}

Sink JobOutputs::sink_for(const fs::path& path, Index frames) {
  if (path.empty()) return {};
  const Series series = scan_.series();
  if (arrays() != nullptr) return arrays()->sink(path, series, frames);
  const auto [nx, ny, nz, length] = series.shape;
  pending_.emplace(io::ImageWriter(path, {nx, ny, nz, frames}, scan_.space(), scan_.options().force,
                                   series.parts),
                   series, frames, scan_.mask(),
                   SeriesStore::Room{scan_.memory_left() / 2, scratch_folder_});
  scan_.set_aside(pending_->bytes_held());
  return pending_->sink();
}

RunSummary JobOutputs::finish(const Results& results) {
  const ResultOptions& wanted = job_.results;
  RunSummary summary = scan_.summary();
  summary.voxels = results.maps.voxels();
  summary.neighbours = results.neighbours;
  summary.least_count = results.maps.least_count();
  summary.warnings = results.warnings;
  summary.notes.insert(summary.notes.end(), results.notes.begin(), results.notes.end());

  std::span<const float> map = results.main.values;
  const bool changes = wanted.z_score || wanted.smooth_mm > 0;
  std::vector<std::uint8_t> analysed;
  if (changes || arrays() == nullptr || !atlas_.empty() || !wanted.report.empty()) {
    analysed = analysed_voxels(results.maps);
    for (std::size_t i = 0; i < map.size(); ++i) summary.mean += analysed[i] != 0 ? map[i] : 0;
    summary.mean /= greater(summary.voxels.used, 1);
  }
  std::vector<float> changed;
  if (changes) {
    changed.assign(map.begin(), map.end());
    map = changed;
  }
  if (wanted.z_score) z_score(changed, analysed);
  if (wanted.smooth_mm > 0) {
    std::array<double, 3> widths = scan_.voxel_size_mm();
    for (double& width : widths) width = wanted.smooth_mm / width;
    if (scan_.series().order == Order::time_fastest) std::swap(widths[0], widths[2]);
    smooth(changed, analysed, stored_grid(scan_.series()), widths);
  }

  std::vector<Map> maps{{results.main.path, map},
                        {wanted.raw_output, results.main.values},
                        {wanted.count_output, results.maps.count()}};
  for (const Map& other : results.others) maps.push_back(other);
  std::vector<std::pair<fs::path, std::string>> texts;
  if (!atlas_.empty()) texts.emplace_back(job_.regions_path(), region_table(map, analysed, atlas_));
  if (!wanted.report.empty()) {
    texts.emplace_back(wanted.report, report(results.title, map, results.maps, analysed, summary));
  }
  if (wanted.sidecar) texts.emplace_back(job_.sidecar_path(), sidecar_json(job_, summary));
  write(maps, texts);
  return summary;
}

void JobOutputs::write(const std::vector<Map>& maps,
                       const std::vector<std::pair<fs::path, std::string>>& texts) {
  const Series series = scan_.series();
  const RunOptions& options = scan_.options();
  std::vector<io::ImageWriter> images;
  for (const Map& map : maps) {
    if (map.path.empty()) continue;
    if (arrays() != nullptr) {
      arrays()->take_map(map.path, series, map.values);
      continue;
    }
    images
        .emplace_back(map.path, std::vector(series.shape.begin(), series.shape.end() - 1),
                      scan_.space(), options.force)
        .append(x_fastest(series, map.values));
  }
  if (pending_) images.push_back(pending_->finish(scan_.context(), options.progress));
  std::vector<io::AtomicFile> files;
  for (const auto& [path, text] : texts) {
    if (arrays() != nullptr && path != job_.results.report) {
      arrays()->take_text(path, text);
    } else {
      files.emplace_back(path, options.force).append(std::as_bytes(std::span(text)));
    }
  }
  scan_.check_unchanged();
  for (io::ImageWriter& image : images) image.flush(options.flush);
  for (io::AtomicFile& file : files) file.flush(options.flush);
  for (io::ImageWriter& image : images) image.finish();
  for (io::AtomicFile& file : files) file.finish();
  if (options.progress) options.progress("writing", 1);  // the last chance to stop
  for (io::ImageWriter& image : images) image.commit();
  for (io::AtomicFile& file : files) file.commit();
}

std::string JobOutputs::report(const std::string& title, std::span<const float> map,
                               const Maps& maps, std::span<const std::uint8_t> analysed,
                               const RunSummary& summary) const {
  const Series series = scan_.series();
  const ResultOptions& wanted = job_.results;
  const std::vector<float> mean = mean_image(scan_.context(), scan_.source(), scan_.memory_left());
  const Scope scope = scan_.scope(Neighbourhood::box(1, 1, 1));
  // Without a mask, the empty background would be all that stands out.
  std::vector<std::uint8_t> dropped(mean.size());
  for (std::size_t i = 0; i < mean.size(); ++i) {
    const bool inside = scope.mask.empty() ? mean[i] != 0 : scope.mask[i] != 0;
    dropped[i] = inside && (scope.centres.empty() || scope.centres[i] != 0) && maps.count()[i] == 0;
  }
  MapPage page{
      title + (wanted.z_score ? ", z-scored" : "") +
          (wanted.smooth_mm > 0 ? fmt::format(", smoothed by {} mm", wanted.smooth_mm) : ""),
      {series.shape[0], series.shape[1], series.shape[2]},
      scan_.space(),
      x_fastest<float>(series, map.empty() ? mean : map),
      x_fastest<float>(series, mean),
      x_fastest(series, analysed),
      x_fastest<std::uint8_t>(series, dropped)};
  if (!scan_.has_own_space() && page.space) page.space->stored = {};
  const Cleaner* cleaner = scan_.source().cleaner.get();
  page.kept_frames.assign(summary.frames, cleaner != nullptr ? 0 : 1);
  if (cleaner != nullptr) {
    for (const int frame : cleaner->kept_frames()) page.kept_frames[frame] = 1;
  }
  if (!job_.input.series.empty()) page.facts.emplace_back("Series", job_.input.series);
  page.facts.emplace_back("Summary", describe(summary));
  for (const std::string& note : summary.notes) page.facts.emplace_back("Note", note);
  for (const std::string& warning : summary.warnings) page.facts.emplace_back("Warning", warning);
  page.facts.emplace_back("Command", wanted.command);
  page.facts.emplace_back("Version", fmt::format("plait {}", version()));
  return html_of(page);
}

}  // namespace plait::local
