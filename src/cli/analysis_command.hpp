// What the commands of all analyses share, for one scan or as part of `plait cohort`.
#pragma once

#include <memory>

#include "cli/options.hpp"

namespace plait::cli {

using Paths = std::vector<std::filesystem::path>;

/// What a command makes, and from what.
enum class Kind : std::uint8_t { map, map_of_runs, series };

/// The program's arguments, which reports and sidecars repeat.
void set_arguments(std::vector<std::string> words);
const std::vector<std::string>& arguments();

inline bool is_cohort(const CLI::App& app) { return app.get_name() == "cohort"; }

/// Its particular options lie in a job of its own type, of which `job` is the common part.
struct AnalysisCommand {
  std::shared_ptr<Job> job;
  /// With the common part replaced.
  std::function<RunSummary(const Job&, const RunOptions&)> perform;
  std::function<Paths()> more_inputs;
};

void add_common_options(CLI::App& command, Job& job, Kind kind, bool for_cohort);
/// Notes in the job the command and the options that were given, less those on how and where to
/// run.
void note_options(const CLI::App& command, Job& job, bool for_cohort);

void set_up_for_one(CLI::App& command, const AnalysisCommand& analysis,
                    const std::string& output_help, Kind kind);
void set_up_for_cohort(CLI::App& command, const AnalysisCommand& analysis);

/// A command that calls `perform`, with the options that every analysis has. The caller adds more.
template <class Own>
std::pair<CLI::App&, Own&> add_analysis(
    CLI::App& app, const std::string& name, const std::string& help, const std::string& output_help,
    RunSummary (*perform)(const Own&, const RunOptions&), Kind kind,
    std::type_identity_t<Paths (*)(const Own&)> more_inputs = nullptr) {
  CLI::App& command = *app.add_subcommand(name, help);
  const auto own = std::make_shared<Own>();
  const AnalysisCommand analysis{
      own,
      [=](const Job& common, const RunOptions& options) {
        Own job = *own;
        static_cast<Job&>(job) = common;
        return perform(job, options);
      },
      [=] { return more_inputs != nullptr ? more_inputs(*own) : Paths{}; }};
  is_cohort(app) ? set_up_for_cohort(command, analysis)
                 : set_up_for_one(command, analysis, output_help, kind);
  return {command, *own};
}

}  // namespace plait::cli
