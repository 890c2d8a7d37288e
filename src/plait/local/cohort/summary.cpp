// A cohort's table and coverage maps, made from the records in its folder.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <fstream>
#include <map>

#include "plait/io/atomic_file.hpp"
#include "plait/io/file_name.hpp"
#include "plait/io/image_file.hpp"
#include "plait/io/image_writer.hpp"
#include "plait/io/mask.hpp"
#include "plait/local/cohort/record.hpp"

namespace plait {
namespace {

namespace fs = std::filesystem;
using local::Json;

const std::string heading =
    "scan\tstatus\tvoxels\tdropped\tframes\tframes_kept\tdegrees_of_freedom\tmean\terror";

bool is_our_table(const fs::path& path) {
  std::string line;
  return std::getline(std::ifstream(path), line) && line == heading;
}

/// Text stays text: no spreadsheet takes it for a formula, nor any reader for several cells.
std::string cell_of(const Json& value) {
  if (value.is_number_float()) return fmt::format("{:.7g}", value.get<double>());
  if (!value.is_string()) return value.is_number() ? value.dump() : "n/a";
  std::string text = value.get<std::string>();
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  std::ranges::replace(text, '"', '\'');
  return text.find_first_of("=+-@ ") == 0 ? "'" + text : text;
}

struct Analysed {
  fs::path counts;
  double least_count;
};

/// Removes it if there are no scans, or they have no one grid.
void write_coverage(const fs::path& path, const std::vector<Analysed>& scans, const Tell& tell) {
  if (scans.empty()) return void(fs::remove(path));
  io::Header grid;
  std::vector<float> shares;
  try {
    grid = io::ImageFile(scans[0].counts).header();
    for (const Analysed& scan : scans) {
      const std::vector<double> counts = io::read_map(scan.counts, grid);
      shares.resize(counts.size());
      for (std::size_t i = 0; i < counts.size(); ++i)
        shares[i] += counts[i] >= scan.least_count ? 1 : 0;
    }
  } catch (const io::FileError& error) {
    fs::remove(path);
    return tell(fmt::format("no coverage map, which needs every scan's counts on one grid: {}",
                            error.what()),
                true);
  }
  for (float& share : shares) share /= scans.size();
  io::ImageWriter writer(path, grid.shape, grid.space, true);
  writer.append(shares);
  writer.commit();
}

/// By the stems of their scans.
std::map<fs::path, Json> records_in(const Cohort& cohort) {
  const std::string ending = fmt::format("_stat-{}_boldmap.json", cohort.statistic);
  std::map<fs::path, Json> records;
  for (const auto& entry : fs::recursive_directory_iterator(
           cohort.folder, fs::directory_options::skip_permission_denied)) {
    const std::string name = entry.path().lexically_relative(cohort.folder);
    if (!name.ends_with(ending)) continue;
    if (Json record = local::read_record(entry.path()); !record.empty()) {
      records[name.substr(0, name.size() - ending.size())] = std::move(record);
    }
  }
  return records;
}

}  // namespace

fs::path summarise_cohort(const Cohort& cohort, bool force, const Tell& tell) {
  fs::create_directories(cohort.folder);
  // Shards take turns, so that the last to write has seen the most. Where the file system has no
  // locks, a rerun mends what they may then miss.
  const fs::path lock_path = cohort.folder / ".plait-lock";
  const int descriptor = open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) throw io::system_failure(lock_path, "be created", errno);
  const io::File lock(descriptor, lock_path);
  flock(descriptor, LOCK_EX);

  const Json blank = local::blank_record(cohort);
  std::map<fs::path, Json> records = records_in(cohort);
  fs::path path = local::cohort_file(cohort, {}, "", "summary.tsv");
  const auto has_these_options = [&](const auto& entry) {
    return local::has_same_options(entry.second, blank);
  };
  if (!records.empty() && std::ranges::none_of(records, has_these_options)) return {};
  for (const CohortScan& scan : cohort.scans) {
    Json& record = records.try_emplace(scan.stem, blank).first->second;
    record["Scan"] = scan.stem.filename().string();
  }
  std::string table = heading + "\n";
  std::map<std::string, std::vector<Analysed>> spaces;
  for (auto& [stem, record] : records) {
    if (!local::has_same_options(record, blank)) record["PlaitStatus"] = "other options";
    for (const char* key : {"Scan", "PlaitStatus", "VoxelsUsed", "VoxelsDropped", "Frames",
                            "FramesKept", "DegreesOfFreedom", "Mean", "Error"}) {
      table += cell_of(record[key]) + '\t';
    }
    table.back() = '\n';
    if (record["PlaitStatus"] == "failed") spaces.try_emplace(record.value("Space", ""));
    if (record["PlaitStatus"] != "done") continue;
    spaces[record.value("Space", "")].push_back(
        {local::cohort_file(cohort, stem, "count", "boldmap.nii.gz"),
         record.value("FewestNeighbours", 1.0)});
  }
  const auto coverage_of = [&](const std::string& space) {
    return local::cohort_file(cohort, space, "coverage", "boldmap.nii.gz");
  };
  if (!force && !is_our_table(path)) {  // it is written first, so it vouches for the maps
    std::vector files{path};
    for (const auto& [space, scans] : spaces) files.push_back(coverage_of(space));
    local::refuse_if_taken(files);
  }
  io::write_file(path, table, true);
  for (const auto& [space, scans] : spaces) write_coverage(coverage_of(space), scans, tell);
  if (const fs::path description = cohort.folder / "dataset_description.json";
      !io::name_is_taken(description)) {
    local::write_json(description, {{"Name", "plait"},
                                    {"BIDSVersion", "1.10.0"},
                                    {"DatasetType", "derivative"},
                                    {"GeneratedBy", blank["GeneratedBy"]}});
  }
  return path;
}

}  // namespace plait
