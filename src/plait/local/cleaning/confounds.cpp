#include "plait/local/cleaning/confounds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "plait/io/number_table.hpp"
#include "plait/io/text.hpp"
#include "plait/runtime/errors.hpp"

namespace plait {
namespace {

using Column = std::vector<double>;
using io::NumberTable;

constexpr const char* displacement = "framewise_displacement";
constexpr std::array motion{"trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z"};

/// Confounds for the frames of one run, which are some of a table's rows.
class Confounds {
 public:
  Confounds(const NumberTable& table, Range rows) : table_(table), rows_(rows) {}

  Column column(std::size_t number) const { return table_.numbers(number, rows_.begin, rows_.end); }

  std::vector<Column> chosen(std::span<const std::string> words) {
    if (words.empty() && table_.find(displacement)) {
      throw io::FileError(table_.path(), "has more columns than anyone regresses",
                          "choose with --columns, such as 24P, 36P, aCompCor or none");
    }
    if (words.empty()) add_matching("*");
    for (const std::string& word : words) add(word);
    return std::move(chosen_);
  }

  /// The frames before the scanner settled, which fMRIPrep marks with a column each.
  int unsettled() const {
    if (!table_.find(displacement)) {
      throw io::FileError(table_.path(), "is not fMRIPrep's, so marks no dummy scans",
                          "give their number");
    }
    int count = 0;
    for (const std::size_t number : table_.matching("non_steady_state_outlier*")) {
      const Column marks = column(number);
      count = greater(count, marks.rend() - std::ranges::find(marks.rbegin(), marks.rend(), 1));
    }
    return count;
  }

 private:
  void add(const std::string& word) {
    const std::string set = table_.find(word) ? "" : io::lower_case(word);
    if (set == "24p" || set == "36p" || set == "acompcor") {
      // SPM's and AFNI's files have just these six, without names.
      const bool bare = !table_.has_header() && table_.width() == motion.size();
      for (std::size_t i = 0; i < motion.size(); ++i) {
        add_expanded(bare ? std::to_string(i + 1) : motion[i], set != "acompcor");
      }
      if (set == "acompcor") add_components();
      for (const char* name : {"white_matter", "csf", "global_signal"}) {
        if (set == "36p") add_expanded(name, true);
      }
    } else if (word.find_first_of("*?[") != std::string::npos && !table_.find(word)) {
      if (add_matching(word) == 0) table_.column(word);  // which says what there is
    } else if (set != "none") {
      chosen_.push_back(column(table_.column(word)));
    }
  }

  std::size_t add_matching(const std::string& pattern) {
    const std::vector<std::size_t> numbers = table_.matching(pattern);
    for (const std::size_t number : numbers) chosen_.push_back(column(number));
    return numbers.size();
  }

  /// With its change from the frame before and, if wanted, the squares of both.
  void add_expanded(const std::string& name, bool squares) {
    const Column values = column(table_.column(name));
    Column changes(values.size());
    std::adjacent_difference(values.begin(), values.end(), changes.begin());
    changes[0] = 0;
    for (Column each : {values, changes}) {
      chosen_.push_back(each);
      for (double& value : each) value *= value;
      if (squares) chosen_.push_back(each);
    }
  }

  /// They were found in high-passed data, so their cosines go with them.
  void add_components() {
    if (add_matching("[wc]_comp_cor_0[0-4]") == 0 && add_matching("a_comp_cor_0[0-5]") == 0) {
      table_.column("a_comp_cor_00");
    }
    add_matching("cosine*");
  }

  const NumberTable& table_;
  Range rows_;
  std::vector<Column> chosen_;
};

/// Censors the frames that the file marks with `censored`.
void apply_marks(const std::filesystem::path& path, double censored, Index frames,
                 Cleaning& cleaning) {
  if (path.empty()) return;
  const NumberTable table(path);
  const Column marks = table.list(frames);
  auto mark = marks.begin();
  for (CleaningRun& run : cleaning.runs) {
    for (std::uint8_t& keep : run.keep) {
      if (*mark != 0 && *mark != 1) {
        throw io::FileError(path,
                            fmt::format("has {} for frame {}", *mark, mark - marks.begin() + 1),
                            "give a 0 or a 1 for each frame");
      }
      if (*mark++ == censored) keep = 0;
    }
  }
}

void check_options(const CleaningFiles& files, std::size_t runs) {
  require(!files.needs_confounds() || !files.confounds.empty(),
          "--columns, --fd-threshold and --dummy-scans auto need --confounds");
  require(files.confounds.size() <= 1 || files.confounds.size() == runs,
          fmt::format("there are {} tables of confounds for {} runs; give one, or one for each",
                      files.confounds.size(), runs));
  require(files.fd_threshold.value_or(1) > 0, "--fd-threshold must be above 0");
  require(files.dummy_scans >= CleaningFiles::automatic, "--dummy-scans cannot be negative");
  require(files.min_seconds >= 0, "--min-time cannot be negative");
}

void check_time_left(const Cleaning& cleaning, double least) {
  if (least == 0) return;
  if (!(cleaning.repetition_seconds > 0)) {
    throw std::invalid_argument("--min-time needs a repetition time above 0; give --tr");
  }
  Index kept = 0;
  for (const CleaningRun& run : cleaning.runs) kept += std::ranges::count(run.keep, 1);
  // Headers round repetition times to float32.
  if (kept * cleaning.repetition_seconds * (1 + 1e-6) >= least) return;
  throw std::invalid_argument(
      fmt::format("the {} kept frames last {:.4g} s, less than --min-time {}", kept,
                  kept * cleaning.repetition_seconds, least));
}

}  // namespace

bool CleaningFiles::cleans() const {
  return detrend || band || !files().empty() || !columns.empty() || fd_threshold ||
         dummy_scans != 0 || min_seconds != 0;
}

std::vector<std::filesystem::path> CleaningFiles::files() const {
  std::vector<std::filesystem::path> paths = confounds;
  paths.insert(paths.end(), {keep_frames, drop_frames});
  std::erase(paths, std::filesystem::path());
  return paths;
}

Cleaning read_cleaning(const CleaningFiles& files, std::span<const Index> run_lengths,
                       double header_repetition_seconds) {
  const Index frames = std::reduce(run_lengths.begin(), run_lengths.end());
  if (!files.run_lengths.empty()) {
    run_lengths = files.run_lengths;
    if (std::ranges::min(run_lengths) < 1 || std::ranges::max(run_lengths) > frames ||
        std::reduce(run_lengths.begin(), run_lengths.end()) != frames) {
      throw std::invalid_argument(
          fmt::format("--run-lengths must be above 0 and add up to the series' {} frames", frames));
    }
  }
  check_options(files, run_lengths.size());
  Cleaning cleaning{
      {}, files.detrend, files.band, files.repetition_seconds.value_or(header_repetition_seconds)};
  const bool shared = files.confounds.size() == 1;
  std::optional<NumberTable> table;
  Index first = 0;
  for (const Index length : run_lengths) {
    const std::size_t number = cleaning.runs.size();
    CleaningRun& run = cleaning.runs.emplace_back(std::vector<std::uint8_t>(length, 1));
    Index dummies = files.dummy_scans;
    if (number < files.confounds.size()) {
      table.emplace(files.confounds[number]).check_rows(shared ? frames : length);
    }
    if (table) {
      Confounds confounds(*table, shared ? Range{first, first + length} : Range{0, length});
      run.confounds = confounds.chosen(files.columns);
      if (dummies == CleaningFiles::automatic) dummies = confounds.unsettled();
      const Column moved =
          files.fd_threshold ? confounds.column(table->column(displacement)) : Column{};
      for (std::size_t t = 0; t < moved.size(); ++t)
        run.keep[t] = moved[t] <= files.fd_threshold ? 1 : 0;
    }
    std::fill_n(run.keep.begin(), lesser(dummies, length), 0);
    first += length;
  }
  apply_marks(files.keep_frames, 0, frames, cleaning);
  apply_marks(files.drop_frames, 1, frames, cleaning);
  check_time_left(cleaning, files.min_seconds);
  return cleaning;
}

}  // namespace plait
