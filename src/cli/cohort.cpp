#include "plait/local/cohort/cohort.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/analysis_command.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "plait/io/output.hpp"

namespace plait::cli {
namespace {

enum class Part : std::uint8_t { all, scans, summary, list };

struct CohortArguments {
  Cohort cohort;
  std::filesystem::path input;
  ScanFilter filter;
  Part part = Part::all;
  std::string scheduler;
  Run run;
};

/// Dask is Python's, so the package's module takes over, with the same arguments.
[[noreturn]] void hand_over_to_dask() {
  std::filesystem::path python =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("python3");
  if (!std::filesystem::exists(python)) python = "python3";
  std::vector<std::string> words{python, "-m", "plait"};
  words.insert(words.end(), arguments().begin(), arguments().end());
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
  throw std::runtime_error("--scheduler needs python3, with the package plait[dask]");
}

void add_cohort_options(CLI::App& command, CohortArguments& given) {
  Cohort& cohort = given.cohort;
  for (CLI::Option* option : {
           add_words(command, "--participant", "A,B,...", given.filter.participants, "Only these"),
           command.add_option("--task", given.filter.task, "Only this task")->type_name("NAME"),
           command
               .add_option("--space", given.filter.space, "Such as T1w or MNI152NLin6Asym:res-2")
               ->type_name("NAME"),
           command.add_flag("--report", cohort.reports, "Write a page of HTML for each scan"),
           add_parsed(
               command, "--shard", "I/N", "Every Nth scan; I runs from 0 to N - 1, or 1 to N",
               [&cohort](const std::string& text) {
                 const std::size_t slash = text.find('/');
                 cohort.shard = parse_number<int>(text.substr(0, slash));
                 cohort.shards = slash == text.npos ? 0 : parse_number<int>(text.substr(slash + 1));
                 if (cohort.shards < 1 || cohort.shard < 0 || cohort.shard > cohort.shards) {
                   throw std::invalid_argument(
                       fmt::format("'{}' is not a shard such as 3/8", text));
                 }
               }),
           add_choice(command, "--only", given.part,
                      {{"scans", Part::scans}, {"summary", Part::summary}, {"list", Part::list}},
                      "Do just the scans, or the summary, or list the scans found"),
           command.add_option("--scheduler", given.scheduler, "Run on this Dask cluster")
               ->type_name("ADDRESS"),
       }) {
    option->group("Cohort");
  }
}

void perform(CohortArguments& given) {
  if (!given.scheduler.empty()) hand_over_to_dask();
  Cohort& cohort = given.cohort;
  cohort.scans = find_scans(given.input, given.filter);
  if (given.part == Part::list) {
    for (const CohortScan& scan : cohort.scans) fmt::print("{}\n", printable(scan.series.string()));
    return;
  }
  CohortCounts counts;
  const Tell tell = [&](const std::string& line, bool is_failure) {
    if (is_failure || !given.run.quiet()) say(line);
  };
  given.run.perform([&](const RunOptions& options) {
    if (!options.trace_file.empty()) io::check_file_output(options.trace_file, {}, false);
    if (given.part != Part::summary) counts = run_cohort(cohort, options, tell);
    std::string done = fmt::format("{} scan{} done, {} up to date, {} failed", counts.done,
                                   counts.done == 1 ? "" : "s", counts.up_to_date, counts.failed);
    if (given.part == Part::scans) return done;
    const std::string table = summarise_cohort(cohort, options.force, tell);
    if (given.part != Part::summary) {
      return done + (table.empty() ? "; the summary is left as it was" : "; see " + table);
    }
    require(!table.empty(),
            "no scan in the folder was done with these options; give the options that a scan's "
            ".json lists");
    return "wrote " + table;
  });
  if (counts.failed > 0) {
    throw std::runtime_error(
        fmt::format("{} scan{} failed", counts.failed, counts.failed > 1 ? "s" : ""));
  }
}

}  // namespace

void set_up_for_cohort(CLI::App& command, const AnalysisCommand& analysis) {
  const auto given = std::make_shared<CohortArguments>();
  add_path(command, "IN", given->input,
           "A BIDS derivatives folder, a .txt of scans, or a table of them")
      ->required();
  add_path(command, "OUTDIR", given->cohort.folder, "The folder for the maps")->required();
  add_cohort_options(command, *given);
  add_common_options(command, *analysis.job, Kind::map, true);
  given->run.add_analysis_options(command);
  command.get_option("--force")->description(
      "Do every scan again, and replace any file in the way");
  command.callback([&command, analysis, given] {
    Cohort& cohort = given->cohort;
    note_options(command, *analysis.job, true);
    cohort.pattern = *analysis.job;
    cohort.statistic = command.get_name();
    cohort.more_inputs = analysis.more_inputs();
    cohort.analyse = analysis.perform;
    perform(*given);
  });
}

void add_cohort(CLI::App& app) {
  CLI::App& cohort = *app.add_subcommand("cohort", "Run an analysis over a study's scans");
  cohort.require_subcommand(1);
  for (const auto add : {add_reho, add_correlation, add_pca, add_searchlight, add_rsa}) add(cohort);
}

}  // namespace plait::cli
