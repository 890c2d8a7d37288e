#include "plait/local/cohort/cohort.hpp"

#include <fmt/format.h>

#include <atomic>
#include <mutex>

#include "plait/io/file_name.hpp"
#include "plait/io/image_file.hpp"
#include "plait/local/cohort/record.hpp"
#include "plait/runtime/machine.hpp"

namespace plait {
namespace {

namespace fs = std::filesystem;
using local::cohort_file;
using local::Json;

constexpr Index working_bytes = 400 << 20;  // for each scan, beside its inflated series
constexpr Index worth_a_gpu = 1 << 30;      // bytes of all scans

std::optional<double> repetition_in(const fs::path& sidecar) {
  if (!io::name_is_taken(sidecar)) return {};
  const Json json = local::read_json(sidecar);
  const Json seconds = json.value("RepetitionTime", Json());
  if (seconds.is_number()) return seconds.get<double>();
  if (seconds.is_null() && !json.empty()) return {};
  throw io::FileError(sidecar, "has no readable RepetitionTime", "mend it, or give --tr");
}

bool is_there(const fs::path& path) {
  std::error_code absent;
  return path.empty() || fs::exists(path, absent);
}

class ScanRun {
 public:
  ScanRun(const Cohort& cohort, const CohortScan& scan)
      : cohort_(cohort), scan_(scan), job_(cohort.pattern), record_(local::blank_record(cohort)) {
    job_.input.series = scan.series;
    if (job_.input.mask.empty() && (scan.needs_mask || io::name_is_taken(scan.mask))) {
      job_.input.mask = scan.mask;
    }
    CleaningFiles& cleaning = job_.cleaning;
    if (cleaning.needs_confounds() && cleaning.confounds.empty() && !scan.confounds.empty()) {
      cleaning.confounds = {scan.confounds};
    }
    job_.output = file("zscore", "boldmap.nii.gz");
    job_.results.z_score = true;
    job_.results.raw_output = file("", "boldmap.nii.gz");
    job_.results.count_output = file("count", "boldmap.nii.gz");
    if (!job_.results.atlas.empty()) job_.results.regions_output = regions();
    if (cohort.reports) job_.results.report = report();

    record_["Scan"] = scan.stem.filename().string();
    record_["Space"] = scan.space;
    record_["Inputs"] = stamps();
  }

  bool is_up_to_date() const {
    const Json old = local::read_record(record_path());
    return old.value("PlaitStatus", Json()) == "done" && local::has_same_options(old, record_) &&
           old.value("Inputs", Json()) == record_["Inputs"] &&
           std::ranges::all_of(job_.image_outputs(), is_there) &&
           is_there(job_.results.regions_output) && is_there(job_.results.report);
  }

  /// From here on the record vouches for no map, so a kill at any moment leaves the truth.
  void claim(bool force) {
    earlier_ = local::read_record(record_path());
    if (!force && earlier_.empty()) {
      local::refuse_if_taken(outputs());
      local::refuse_if_taken({record_path()});
    }
    fs::create_directories(record_path().parent_path());
    local::write_json(record_path(), record_);
    claimed_ = true, earlier_times_ = output_times();
  }

  RunSummary analyse(const RunOptions& options) {
    if (job_.cleaning.needs_repetition() && !job_.cleaning.repetition_seconds) {
      job_.cleaning.repetition_seconds = repetition_in(scan_.sidecar);
    }
    RunSummary summary = cohort_.analyse(job_, options);
    if (job_.results.regions_output.empty()) discard(regions());
    if (job_.results.report.empty()) discard(report());
    record_.update(Json::parse(sidecar_json(job_, summary)));
    record_["FewestNeighbours"] = summary.least_count;
    record_["PlaitStatus"] = "done";
    local::write_json(record_path(), record_);
    return summary;
  }

  void note_failure(const std::string& cause) {
    record_["PlaitStatus"] = "failed";
    record_["Error"] = cause;
  }

  /// Maps from other options or inputs go, lest they mix with the new ones. But options that have
  /// worked for no scan may be mistyped, and an input that is missing may come back.
  void settle_failure(bool options_work) const try {
    if (!claimed_) return;
    const bool same_inputs = earlier_.value("Inputs", Json()) == record_["Inputs"] ||
                             !std::ranges::all_of(job_.inputs(), is_there);
    const bool keeps = earlier_.value("PlaitStatus", Json()) == "done" &&
                       (local::has_same_options(earlier_, record_)
                            ? same_inputs
                            : !options_work && output_times() == earlier_times_);
    for (const fs::path& path : keeps ? std::vector<fs::path>() : outputs()) discard(path);
    local::write_json(record_path(), keeps ? earlier_ : record_);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it still says "unfinished"
  }

 private:
  std::vector<fs::path> outputs() const {
    std::vector<fs::path> files = job_.image_outputs();
    files.insert(files.end(), {regions(), report()});
    return files;
  }
  std::vector<fs::file_time_type> output_times() const {
    std::vector<fs::file_time_type> times;
    std::error_code absent;
    std::ranges::transform(outputs(), std::back_inserter(times),
                           [&](auto& path) { return fs::last_write_time(path, absent); });
    return times;
  }
  void discard(const fs::path& path) const {
    std::error_code absent;
    const auto is_same = [&](const fs::path& input) { return fs::equivalent(path, input, absent); };
    if (std::ranges::none_of(inputs(), is_same)) fs::remove(path);
  }

  fs::path file(const std::string& description, const std::string& ending) const {
    return cohort_file(cohort_, scan_.stem, description, ending);
  }
  fs::path record_path() const { return file("", "boldmap.json"); }
  fs::path regions() const { return file("zscore", "regions.tsv"); }
  fs::path report() const { return file("zscore", "boldmap.html"); }

  std::vector<fs::path> inputs() const {
    std::vector<fs::path> paths = job_.inputs();
    paths.insert(paths.end(), cohort_.more_inputs.begin(), cohort_.more_inputs.end());
    if (job_.cleaning.needs_repetition()) paths.push_back(scan_.sidecar);
    for (const fs::path& path : std::vector(paths)) {
      if (io::FileName(path).is_pair()) paths.push_back(io::find_other_half(path).value_or(path));
    }
    return paths;
  }

  /// Without folders, which differ between the machines of a cluster.
  Json stamps() const {
    Json list = Json::array();
    for (const fs::path& path : inputs()) {
      std::error_code absent;
      list.push_back(
          {{"Name", path.filename().string()},
           {"Bytes", static_cast<Index>(fs::file_size(path, absent))},
           {"Time", std::to_string(fs::last_write_time(path, absent).time_since_epoch().count())}});
    }
    return Json::parse(list.dump(-1, ' ', false, Json::error_handler_t::replace));
  }

  const Cohort& cohort_;
  const CohortScan& scan_;
  Job job_;
  Json record_, earlier_;
  std::vector<fs::file_time_type> earlier_times_;
  bool claimed_ = false;
};

Index bytes_of(const CohortScan& scan) try {
  return io::data_bytes(io::ImageFile(scan.series).header());
} catch (const std::exception&) {
  return 0;  // its own run will say why
}

}  // namespace

CohortCounts run_cohort(const Cohort& cohort, const RunOptions& options, const Tell& tell) {
  CohortCounts counts;
  std::vector<const CohortScan*> left;
  Index largest = 0, total = 0;
  for (Index i = 0; i < std::ssize(cohort.scans); ++i) {
    const CohortScan& scan = cohort.scans[i];
    if ((i + 1) % cohort.shards != cohort.shard % cohort.shards) continue;
    if (!options.force && ScanRun(cohort, scan).is_up_to_date()) {
      ++counts.up_to_date;
      continue;
    }
    left.push_back(&scan);
    const Index bytes = bytes_of(scan);
    largest = greater(largest, bytes), total += bytes;
  }
  fs::create_directories(cohort.folder);
  if (left.empty()) return counts;

  const Index memory = options.memory > 0 ? options.memory : available_memory() / 4 * 3;
  const Index threads = options.threads > 0 ? options.threads : available_threads();
  const Index readers = std::clamp<Index>(memory / (largest / 3 * 4 + working_bytes), 1,
                                          lesser(threads, std::ssize(left)));
  ContextCache contexts;
  std::mutex mutex;
  std::exception_ptr stop;
  std::vector<ScanRun> failures;
  std::atomic<std::size_t> next = 0;
  const auto progress = [&](const char*, double) {
    const std::lock_guard lock(mutex);
    try {
      const double share = 1.0 * (counts.done + counts.failed) / left.size();
      if (options.progress && !stop) options.progress("scans", share);
    } catch (...) {
      stop = std::current_exception();
    }
    if (stop) throw Cancelled("stopped");
  };
  const auto work = [&](Range) {
    GrowingBuffer buffer;
    RunOptions own{options.device,   options.threads, memory / readers, true,
                   options.timeline, progress,        &contexts,        &buffer};
    own.gpu_start_is_shared = total > worth_a_gpu;
    own.flush = io::Flush::always;
    for (std::size_t i = next++; i < left.size(); i = next++) {
      std::optional<ScanRun> run;
      std::string outcome;
      bool failed = false;
      try {
        progress("", 0);
        run.emplace(cohort, *left[i]).claim(options.force);
        outcome = describe(run->analyse(own));
      } catch (const Cancelled&) {
        return;
      } catch (const std::exception& error) {
        failed = true, outcome = error.what();
        if (run) run->note_failure(outcome);
      }
      const std::lock_guard lock(mutex);
      if (failed && run) failures.push_back(*run);
      ++(failed ? counts.failed : counts.done);
      tell(fmt::format("{}{}: {}", left[i]->stem.filename().string(), failed ? " failed" : "",
                       outcome),
           failed);
    }
  };
  on_own_threads(static_cast<int>(readers), detail::refer_to(work));
  const auto is_done = [&](const CohortScan& scan) {
    return ScanRun(cohort, scan).is_up_to_date();
  };
  const bool options_work = failures.empty() || std::ranges::any_of(cohort.scans, is_done);
  for (const ScanRun& run : failures) run.settle_failure(options_work);
  if (stop) std::rethrow_exception(stop);
  return counts;
}

}  // namespace plait
