// Options that several commands share.
#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "plait/local/jobs.hpp"

namespace plait::cli {

/// An option of one value, which `parse` takes or refuses by throwing std::invalid_argument.
CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& value_name,
                        const std::string& help, std::function<void(const std::string&)> parse);

CLI::Option* add_path(CLI::App& command, const std::string& name, std::filesystem::path& path,
                      const std::string& help);

/// Comma-separated numbers: `count` of them or, if `may_repeat`, one that stands for all.
template <class T>
std::vector<T> parse_numbers(const std::string& text, int count, bool may_repeat = false);

template <class T>
T parse_number(const std::string& text) {
  return parse_numbers<T>(text, 1)[0];
}

/// An option that takes one of some words, each of which stands for a value.
template <class T>
CLI::Option* add_choice(CLI::App& command, const std::string& name, T& value,
                        const std::vector<std::pair<std::string, std::type_identity_t<T>>>& choices,
                        const std::string& help) {
  const std::string words =
      CLI::detail::join(choices, [](const auto& choice) { return choice.first; }, "|");
  return add_parsed(command, name, words, help, [&value, choices, words](const std::string& text) {
    for (const auto& [word, meaning] : choices) {
      if (word != text) continue;
      value = meaning;
      return;
    }
    throw std::invalid_argument("'" + text + "' is not one of " + words);
  });
}

void allow_one_of(const std::vector<CLI::Option*>& options);

/// --threads, --force, --quiet and --trace.
class Run {
 public:
  using Paths = std::vector<std::filesystem::path>;

  void add_options(CLI::App& command);
  /// Also --device and --memory.
  void add_analysis_options(CLI::App& command);

  /// Runs `job` with progress, then writes the trace and prints what `job` returned, with the time.
  /// The trace may be none of the job's files; empty paths are skipped.
  void perform(const Paths& inputs, const Paths& outputs,
               const std::function<std::string(const RunOptions&)>& job);
  /// The same for an analysis, whose notes are printed too.
  void analyse(const Paths& inputs, const Paths& outputs,
               const std::function<RunSummary(const RunOptions&)>& job);

 private:
  RunOptions options_;
  bool quiet_ = false;
  std::filesystem::path trace_;
};

enum class Inputs : std::uint8_t { one, several };

/// IN, OUT, --mask and --voxel-size.
void add_scan_options(CLI::App& command, ScanFiles& files, std::filesystem::path& output,
                      const std::string& output_help, Inputs inputs);
/// --neighbours, --radius, --radius-mm and, if wanted, --box.
std::vector<CLI::Option*> add_shape_options(CLI::App& command, Shape& shape, bool with_box = true);

/// A job's files, beyond its series, its masks and its first output.
struct Files {
  Run::Paths inputs, outputs;
};

/// A command that calls `perform`, with the options that every analysis has. The caller adds more.
template <class Job>
std::pair<CLI::App&, Job&> add_analysis(CLI::App& app, const std::string& name,
                                        const std::string& help, const std::string& output_help,
                                        RunSummary (*perform)(const Job&, const RunOptions&),
                                        std::type_identity_t<Files (*)(const Job&)> files_of,
                                        Inputs inputs = Inputs::one) {
  CLI::App& command = *app.add_subcommand(name, help);
  const auto job = std::make_shared<Job>();
  const auto run = std::make_shared<Run>();
  add_scan_options(command, job->input, job->output, output_help, inputs);
  run->add_analysis_options(command);
  command.callback([=] {
    const ScanFiles& input = job->input;
    Files files = files_of(*job);
    files.inputs.insert(files.inputs.end(), {input.series, input.mask, input.centres});
    files.inputs.insert(files.inputs.end(), input.more_series.begin(), input.more_series.end());
    files.outputs.push_back(job->output);
    run->analyse(files.inputs, files.outputs,
                 [&](const RunOptions& options) { return perform(*job, options); });
  });
  return {command, *job};
}

}  // namespace plait::cli
