#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/terminal.hpp"
#include "plait/flow/gas/run.hpp"
#include "plait/io/output.hpp"

namespace plait::cli {
namespace {

struct FlowArguments {
  std::filesystem::path name;
  flow::FlowOptions flow;
  std::optional<int> levels;
  std::optional<Index> cells;
  std::optional<double> until, every;
  bool single = false;
  Run run;
};

std::string solve(const FlowArguments& given, const RunOptions& run) try {
  flow::Case problem = flow::read_case(given.name);
  if (given.cells) problem.set_cells(*given.cells);
  problem.grid.levels = given.levels.value_or(problem.grid.levels);
  problem.until = given.until.value_or(problem.until);
  problem.every = given.every.value_or(problem.every);
  problem.gas.single = given.single;
  if (!run.trace_file.empty()) io::check_file_output(run.trace_file, {&given.name, 1}, run.force);
  flow::FlowOptions options = given.flow;
  options.force = run.force, options.memory = run.memory, options.progress = run.progress;
  Context ctx({.device = flow::device_for(problem, run.device),
               .threads = run.threads,
               .timeline = run.timeline});
  const flow::Snapshot end = flow::run_flow(ctx, problem, options);
  return fmt::format("time {} after {} steps and {} regrids, with {} cells, on the {}",
                     end.moment.time, end.moment.steps, end.moment.regrids,
                     end.leaves.size() * flow::block_cells(problem.grid.axes),
                     ctx.has_gpu() ? "GPU" : "CPU");
} catch (const Interrupted&) {
  say("a checkpoint is saved; continue with --resume");
  throw;
}

}  // namespace

void add_flow(CLI::App& app) {
  CLI::App& command =
      *app.add_subcommand("flow", "Solve the flow of a gas, on a grid that refines itself");
  const auto given = std::make_shared<FlowArguments>();
  add_path(command, "CASE", given->name,
           fmt::format("A TOML file, or {}", fmt::join(flow::built_in_cases(), ", ")))
      ->required();
  add_path(command, "OUTDIR", given->flow.folder,
           "The folder for plot files, pictures and the checkpoint")
      ->required();
  add_number(command, "--levels", "N", given->levels, "Refinements above the root grid");
  add_number(command, "--cells", "N", given->cells, "The root grid's cells along x");
  add_number(command, "--until", "TIME", given->until, "When to end");
  add_number(command, "--every", "TIME", given->every,
             "Between outputs; 0 for the start and the end");
  command.add_flag("--float32", given->single, "Compute in single precision");
  command.add_flag("--resume", given->flow.resume, "Continue from the folder's checkpoint");
  given->run.add_analysis_options(command);
  command.callback(
      [given] { given->run.perform([&](const RunOptions& run) { return solve(*given, run); }); });
}

}  // namespace plait::cli
