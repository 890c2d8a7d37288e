#include "cli/analysis_command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/terminal.hpp"
#include "plait/io/image_file.hpp"

namespace plait::cli {
namespace {

std::vector<std::string> program_arguments;

std::string for_a_shell(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("_-+=.,:/@%", c) != nullptr;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

/// Puts in a group the options that `add` adds.
void in_group(CLI::App& command, const std::string& group, const std::function<void()>& add) {
  const std::size_t before = command.get_options().size();
  add();
  const std::vector<CLI::Option*> options = command.get_options();
  for (CLI::Option* option : std::span(options).subspan(before)) option->group(group);
}

void add_cleaning_options(CLI::App& command, CleaningFiles& cleaning) {
  add_number(command, "--detrend", "ORDER", cleaning.detrend, "Remove a polynomial; 0 is the mean");
  add_parsed(command, "--band", "LOW,HIGH", "Keep these frequencies, in Hz; 0 or inf for no edge",
             [&cleaning](const std::string& text) {
               const auto edges = parse_numbers<double>(text, 2);
               cleaning.band = {edges[0], edges[1]};
             });
  add_number(command, "--tr", "SECONDS", cleaning.repetition_seconds, "The repetition time");
  command
      .add_option_function<std::vector<std::string>>(
          "--confounds",
          [&cleaning](const std::vector<std::string>& names) {
            if (std::ranges::count(names, "") > 0)
              throw CLI::ValidationError("--confounds", "the name is empty");
            cleaning.confounds.assign(names.begin(), names.end());
          },
          "A table of confounds; repeat it to give one for each run")
      ->type_name("FILE")
      ->allow_extra_args(false);
  add_words(command, "--columns", "NAMES", cleaning.columns,
            "Those to regress: names, patterns, 24P, 36P, aCompCor or none");
  add_number(command, "--fd-threshold", "MM", cleaning.fd_threshold,
             "Censor frames that moved more");
  add_path(command, "--keep-frames", cleaning.keep_frames, "A 1 for each frame to keep, else 0");
  add_path(command, "--drop-frames", cleaning.drop_frames, "A 1 for each frame to censor, else 0");
  add_parsed(command, "--dummy-scans", "N|auto", "Drop each run's first frames",
             [&cleaning](const std::string& text) {
               cleaning.dummy_scans =
                   text == "auto" ? CleaningFiles::automatic : parse_number<int>(text);
               if (text != "auto" && cleaning.dummy_scans < 0)
                 throw std::invalid_argument("it cannot be negative");
             });
  add_number(command, "--min-time", "SECONDS", cleaning.min_seconds,
             "Refuse a scan with less left");
  add_parsed(command, "--run-lengths", "N,N,...", "The frames of each run in one file",
             [&cleaning](const std::string& text) {
               cleaning.run_lengths = parse_numbers<Index>(text, 1 + std::ranges::count(text, ','));
             });
}

void add_result_options(CLI::App& command, ResultOptions& results, Kind kind, bool for_cohort) {
  if (kind != Kind::series) {
    command.add_flag("--zscore", results.z_score, "Standardise the map over the analysed voxels");
    add_number(command, "--smooth", "FWHM", results.smooth_mm, "Then smooth it within them, in mm");
    add_path(command, "--regions", results.atlas,
             "An atlas: write each region's mean and coverage");
  }
  if (for_cohort) return;
  if (kind != Kind::series) {
    add_path(command, "--regions-table", results.regions_output,
             "Where (default: OUT's name with _regions.tsv)");
    add_path(command, "--count", results.count_output, "Write each voxel's number of neighbours");
  }
  add_path(command, "--report", results.report, "Write a page of HTML that shows the result");
  command.add_flag("--json", results.sidecar, "Write the options and version beside OUT");
}

/// The last of several runs is easily taken for the output.
void refuse_series_as_map(const std::filesystem::path& output) {
  std::vector<Index> shape;
  try {
    shape = io::ImageFile(output).header().shape;
  } catch (const io::FileError&) {
    return;
  }
  if (shape.size() < 4 || shape[3] == 1) return;
  throw io::FileError(output, "is a series, but as the last name it would get the map",
                      "put the map's name after the inputs");
}

}  // namespace

void set_arguments(std::vector<std::string> words) { program_arguments = std::move(words); }
const std::vector<std::string>& arguments() { return program_arguments; }

void add_common_options(CLI::App& command, Job& job, Kind kind, bool for_cohort) {
  ScanFiles& files = job.input;
  add_path(command, "--mask", files.mask, "Analyse only where this image is above 0");
  add_parsed(command, "--voxel-size", "MM[,MM,MM]", "For millimetres, in place of the header's",
             [&files](const std::string& text) {
               const auto sizes = parse_numbers<double>(text, 3, true);
               for (const double size : sizes) {
                 if (size > 0 && size < 1e9) continue;
                 throw std::invalid_argument(
                     fmt::format("a size must be above 0 and below 1e9, not {}", size));
               }
               files.voxel_size = {sizes[0], sizes[1], sizes[2]};
             });
  in_group(command, "Cleaning", [&] { add_cleaning_options(command, job.cleaning); });
  in_group(command, "Results", [&] { add_result_options(command, job.results, kind, for_cohort); });
}

void note_options(const CLI::App& command, Job& job, bool for_cohort) {
  job.results.command = "plait";
  for (const std::string& word : arguments()) job.results.command += " " + for_a_shell(word);
  job.results.options = {{"analysis", command.get_name()}};
  for (const CLI::Option* option : command.get_options()) {
    const std::string& group = option->get_group();
    if (option->count() == 0 || option->get_lnames().empty() || group == "Running" ||
        group == "Cohort") {
      continue;
    }
    const std::string& name = option->get_lnames()[0];
    if (for_cohort && name == "zscore") continue;  // it always does
    std::vector<std::string> values = option->results();
    // A cohort knows a file by its name, size and time, wherever and however it is reached.
    if (for_cohort && option->get_type_name() == "FILE") {
      for (std::string& value : values) value = std::filesystem::path(value).filename();
    }
    job.results.options.emplace_back(name, fmt::format("{}", fmt::join(values, ",")));
  }
}

void set_up_for_one(CLI::App& command, const AnalysisCommand& analysis,
                    const std::string& output_help, Kind kind) {
  Job& job = *analysis.job;
  const std::string help = output_help + ", in the format that its name asks for";
  add_path(command, "IN", job.input.series,
           kind == Kind::map_of_runs
               ? "The series; several 3D or per-run files; or a .txt that lists them"
               : "The series: .nii, .nii.gz, .hdr/.img, .npy, or a .txt that lists runs")
      ->required();
  if (kind == Kind::map_of_runs) {
    const auto take = [&job](const std::vector<std::string>& names) {
      if (std::ranges::count(names, "") > 0) throw CLI::ValidationError("a file's name is empty");
      job.input.more_series.assign(names.begin(), names.end() - 1);
      job.output = names.back();
    };
    command.add_option_function<std::vector<std::string>>("OUT", take, help + "; it comes last")
        ->type_name("FILE")
        ->required();
  } else {
    add_path(command, "OUT", job.output, help)->required();
  }
  add_common_options(command, job, kind, false);
  const auto run = std::make_shared<Run>();
  run->add_analysis_options(command);
  command.callback([&command, analysis, run, kind] {
    note_options(command, *analysis.job, false);
    if (kind == Kind::map_of_runs) refuse_series_as_map(analysis.job->output);
    RunSummary summary;
    run->perform([&](const RunOptions& options) {
      return describe(summary = analysis.perform(*analysis.job, options));
    });
    if (!run->quiet()) std::ranges::for_each(summary.notes, say);
    std::ranges::for_each(summary.warnings, say);
  });
}

}  // namespace plait::cli
