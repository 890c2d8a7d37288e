#include "plait/local/jobs/job.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "plait/io/file_name.hpp"

namespace plait {

namespace fs = std::filesystem;

std::vector<fs::path> Job::inputs() const {
  std::vector<fs::path> paths = cleaning.files();
  paths.insert(paths.end(), {input.series, input.mask, input.centres, results.atlas});
  paths.insert(paths.end(), input.more_series.begin(), input.more_series.end());
  std::erase(paths, fs::path());
  return paths;
}

std::vector<fs::path> Job::image_outputs() const {
  return {output, results.raw_output, results.count_output};
}

fs::path Job::regions_path() const {
  if (results.atlas.empty() || !results.regions_output.empty()) return results.regions_output;
  return io::without_suffix(output) + "_regions.tsv";
}

fs::path Job::sidecar_path() const {
  return results.sidecar ? io::without_suffix(output) + ".json" : "";
}

std::string describe(const RunSummary& summary) {
  const auto& [used, dropped, left_out] = summary.voxels;
  return fmt::format(
      "{} voxels used, {} dropped{}{}; {}{}", used, dropped,
      dropped > 0 ? " (constant or not finite)" : "",
      left_out > 0 ? fmt::format(", {} left out (too few neighbours)", left_out) : "",
      summary.neighbours > 1    ? fmt::format("{} neighbours; ", summary.neighbours)
      : summary.neighbours == 1 ? "the neighbourhood holds only its centre; "
                                : "",
      summary.device);
}

std::string sidecar_json(const Job& job, const RunSummary& summary) {
  using Json = nlohmann::ordered_json;
  Json json{{"GeneratedBy", Json::array({{{"Name", "plait"}, {"Version", version()}}})},
            {"Command", job.results.command},
            {"Options", Json::object()},
            {"Sources", Json::array()},
            {"VoxelsUsed", summary.voxels.used},
            {"VoxelsDropped", summary.voxels.dropped},
            {"Neighbours", summary.neighbours},
            {"Frames", summary.frames},
            {"FramesKept", summary.frames_kept},
            {"Mean", summary.mean},
            {"Device", summary.device}};
  for (const auto& [name, value] : job.results.options) json["Options"][name] = value;
  for (const fs::path& path : job.inputs()) json["Sources"].push_back(path.string());
  if (summary.degrees_of_freedom) json["DegreesOfFreedom"] = *summary.degrees_of_freedom;
  if (summary.repetition_seconds > 0) json["RepetitionTime"] = summary.repetition_seconds;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

const char* version() { return PLAIT_VERSION; }

}  // namespace plait
