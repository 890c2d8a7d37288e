#include "plait/local/cohort/bids.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <sstream>

#include "plait/io/file_name.hpp"
#include "plait/io/table.hpp"
#include "plait/io/text.hpp"
#include "plait/io/text_file.hpp"

namespace plait {
namespace {

namespace fs = std::filesystem;
using Keys = std::set<std::string_view>;

const Keys form_keys{"space", "cohort", "res", "den"};

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

/// A file's name as parts such as "sub-01", and a last part such as "bold".
class BidsName {
 public:
  explicit BidsName(const fs::path& path)
      : parts_(split(io::without_suffix(path.filename()), '_')) {}

  bool is_bold() const {
    return parts_.size() > 1 && parts_.back() == "bold" && !value("sub").empty();
  }
  bool has(const std::string& part) const { return std::ranges::count(parts_, part) > 0; }

  std::string value(std::string_view key) const {
    const auto part = std::ranges::find(parts_, key, key_of);
    return part == parts_.end() ? "" : part->substr(key.size() + 1);
  }

  /// The parts with these keys or, if not `wanted`, the others but for the description and the
  /// last.
  std::string joined(const Keys& keys, bool wanted) const {
    std::string text;
    for (const std::string& part : std::span(parts_).first(parts_.size() - 1)) {
      if (keys.contains(key_of(part)) != wanted || key_of(part) == "desc") continue;
      text += (text.empty() ? "" : "_") + part;
    }
    return text;
  }

 private:
  static std::string_view key_of(std::string_view part) {
    return part.substr(0, part.find('-') == part.npos ? 0 : part.find('-'));
  }

  std::vector<std::string> parts_;
};

/// The first that exists, else the first.
fs::path beside(const fs::path& series, const std::string& start,
                std::initializer_list<const char*> endings) {
  for (const char* ending : endings) {
    fs::path path = series.parent_path() / (start + ending);
    if (io::name_is_taken(path)) return path;
  }
  return series.parent_path() / (start + *endings.begin());
}

CohortScan describe(const fs::path& series) {
  const BidsName name(series);
  CohortScan scan{.series = series, .sidecar = io::without_suffix(series) + ".json"};
  if (!name.is_bold()) {
    scan.stem = io::without_suffix(series.filename());
    return scan;
  }
  scan.mask = beside(series, name.joined({"echo"}, false),
                     {"_desc-brain_mask.nii.gz", "_desc-brain_mask.nii"});
  Keys own = form_keys;
  own.insert("echo");
  scan.confounds = beside(series, name.joined(own, false),
                          {"_desc-confounds_timeseries.tsv", "_desc-confounds_regressors.tsv"});
  scan.stem = "sub-" + name.value("sub");
  if (!name.value("ses").empty()) scan.stem /= "ses-" + name.value("ses");
  scan.stem = scan.stem / "func" / name.joined({}, false);
  scan.space = name.joined(form_keys, true);
  return scan;
}

std::vector<CohortScan> scans_in_folder(const fs::path& folder) {
  std::vector<CohortScan> scans;
  const auto search = [&](const auto& self, const fs::path& here, int depth) -> void {
    for (const fs::directory_entry& entry : fs::directory_iterator(here)) {
      const std::string name = entry.path().filename();
      const bool leads_on = depth == 0 ? name.starts_with("sub-")
                                       : depth < 3 && (name.starts_with("ses-") || name == "func");
      if (leads_on && entry.is_directory()) self(self, entry.path(), depth + 1);
      if (name.starts_with("sub-") && io::FileName(name).suffix == io::Suffix::nii &&
          BidsName(name).is_bold()) {
        scans.push_back(describe(entry.path()));
        scans.back().needs_mask = true;
      }
    }
  };
  search(search, folder, 0);
  const auto is_preprocessed = [](const CohortScan& scan) {
    return BidsName(scan.series).has("desc-preproc");
  };
  if (std::ranges::any_of(scans, is_preprocessed))
    std::erase_if(scans, std::not_fn(is_preprocessed));
  return scans;
}

std::vector<CohortScan> scans_in_list(const fs::path& list) {
  std::vector<CohortScan> scans;
  const fs::path folder = list.parent_path();
  if (io::lower_case(list.extension()) == ".txt") {
    for (const std::string& line : split(io::read_text(list), '\n')) {
      if (!io::trimmed(line).empty()) scans.push_back(describe(folder / io::trimmed(line)));
    }
    return scans;
  }
  const io::Table table(list, "series");
  const std::size_t series = table.column("series");
  const auto mask = table.find_column("mask"), confounds = table.find_column("confounds");
  for (const io::Row& row : table.rows()) {
    if (io::is_missing(row[series]))
      throw table.sheet().error_at(row, series, "it is empty", "name a scan");
    CohortScan& scan = scans.emplace_back(describe(folder / row[series]));
    if (confounds && !io::is_missing(row[*confounds])) scan.confounds = folder / row[*confounds];
    scan.needs_mask = mask && !io::is_missing(row[*mask]);
    if (mask && scan.needs_mask) scan.mask = folder / row[*mask];
  }
  return scans;
}

std::string without_prefix(const std::string& label, std::string_view prefix) {
  return label.starts_with(prefix) ? label.substr(prefix.size()) : label;
}

/// Keeps the scans for which `matches(name)`, unless that is none.
void narrow(std::vector<CohortScan>& scans, const fs::path& input, const std::string& key,
            const std::string& wanted, const std::function<bool(const BidsName&)>& matches) {
  std::set<std::string> present;
  for (const CohortScan& scan : scans) present.insert(BidsName(scan.series).value(key));
  present.erase("");
  std::erase_if(scans, [&](const CohortScan& scan) { return !matches(BidsName(scan.series)); });
  if (!scans.empty()) return;
  throw io::FileError(input, fmt::format("has no such scan with {} {}", key, io::in_quotes(wanted)),
                      "there are " + io::list_text(std::vector(present.begin(), present.end())));
}

void apply(const ScanFilter& filter, const fs::path& input, std::vector<CohortScan>& scans) {
  if (!filter.task.empty()) {
    narrow(scans, input, "task", filter.task, [&](const BidsName& name) {
      return name.value("task") == without_prefix(filter.task, "task-");
    });
  }
  if (!filter.space.empty()) {
    const std::vector<std::string> parts = split(without_prefix(filter.space, "space-") + ":", ':');
    narrow(scans, input, "space", filter.space, [&](const BidsName& name) {
      return name.value("space") == (parts[0] == "func" ? "" : parts[0]) &&
             std::all_of(parts.begin() + 1, parts.end(),
                         [&](auto& part) { return name.has(part); });
    });
  }
  std::vector<CohortScan> chosen;
  std::set<std::string> seen;
  for (const std::string& participant : filter.participants) {
    const std::string label = without_prefix(participant, "sub-");
    if (!seen.insert(label).second) continue;
    std::vector<CohortScan> own = scans;
    narrow(own, input, "sub", label,
           [&](const BidsName& name) { return name.value("sub") == label; });
    chosen.insert(chosen.end(), own.begin(), own.end());
  }
  if (!chosen.empty()) scans = chosen;
}

}  // namespace

std::vector<CohortScan> find_scans(const fs::path& input, const ScanFilter& filter) {
  const bool is_folder = fs::is_directory(input);
  std::vector<CohortScan> scans = is_folder ? scans_in_folder(input) : scans_in_list(input);
  if (scans.empty()) {
    throw io::FileError(
        input, "has no scans",
        is_folder ? "give the folder that holds sub-*/func/*_bold.nii.gz" : "list some");
  }
  apply(filter, input, scans);
  std::ranges::sort(scans, {},
                    [](const CohortScan& scan) { return std::tie(scan.stem, scan.series); });
  std::set<std::string> spaces;
  for (const CohortScan& scan : scans) spaces.insert(scan.space.empty() ? "func" : scan.space);
  if (is_folder && spaces.size() > 1) {
    throw io::FileError(
        input,
        "has scans in several spaces: " + io::list_text(std::vector(spaces.begin(), spaces.end())),
        "choose with --space NAME, or NAME:res-N");
  }
  if (const auto twin = std::ranges::adjacent_find(scans, {}, &CohortScan::stem);
      twin != scans.end()) {
    throw io::FileError(input,
                        fmt::format("{} and {} would have the same outputs",
                                    twin[0].series.string(), twin[1].series.string()),
                        "list the scans that you mean, each with a name of its own");
  }
  return scans;
}

}  // namespace plait
