#include "plait/flow/gas/run.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "plait/flow/gas/folder.hpp"
#include "plait/flow/grid/tree.hpp"
#include "plait/runtime/machine.hpp"

namespace plait::flow {
namespace {

/// Rounded to decimals, so that a run told to end at one of these times steps as a longer one does.
double next_output(const Case& problem, double now) {
  if (problem.every == 0) return problem.until;
  for (auto count = static_cast<Index>(now / problem.every);; ++count) {
    const std::string text = fmt::format("{:.13g}", count * problem.every);
    double time = 0;
    std::from_chars(text.data(), text.data() + text.size(), time);
    if (time > now) return time < problem.until * (1 - 1e-12) ? time : problem.until;
  }
}

void check(const Case& problem, const FlowOptions& options) {
  require(problem.until >= 0 && std::isfinite(problem.until), "until must be a time of 0 or more");
  require(
      problem.every == 0 || (std::isfinite(problem.every) &&
                             problem.every * most_outputs >= problem.until && problem.every > 0),
      fmt::format("every is {}, but must be 0 or give at most {} outputs", problem.every,
                  most_outputs));
  require(problem.gas.gamma > 1, "gamma must be above 1");
  require(!options.resume || !options.folder.empty(), "a run resumes from a folder");
  require(!options.resume || !options.force, "a run either resumes or is forced to start again");
}

}  // namespace

Snapshot run_flow(Context& ctx, const Case& problem, const FlowOptions& options) {
  check(problem, options);
  Simulation simulation(ctx, problem.grid, problem.gas.scheme(ctx), {.memory = options.memory});
  Folder folder(problem, options, ctx.threads());
  if (options.resume) {
    folder.resume(simulation);
    if (simulation.moment().time > problem.until) {
      throw std::invalid_argument(fmt::format("the run is already at time {}, past {}",
                                              simulation.moment().time, problem.until));
    }
  } else {
    problem.start(simulation);
    folder.clear();
    folder.write(simulation, true);
  }
  std::exception_ptr stop;
  const auto go_on = [&](double time) {
    try {
      if (options.progress && !stop) options.progress("flow", time / problem.until);
    } catch (...) {
      stop = std::current_exception();
    }
    return !stop;
  };
  while (simulation.moment().time < problem.until && go_on(simulation.moment().time)) {
    bool arrived = false;
    try {
      arrived = simulation.advance(next_output(problem, simulation.moment().time), go_on);
    } catch (const OutOfMemory& error) {
      if (options.folder.empty()) throw;
      stop = std::make_exception_ptr(OutOfMemory(
          fmt::format("{}; a checkpoint at time {:.6g} is saved, to resume with more memory",
                      error.what(), simulation.moment().time)));
    }
    folder.write(simulation, arrived);
  }
  Snapshot end = folder.finish();
  if (stop) std::rethrow_exception(stop);
  return end.leaves.empty() ? simulation.snapshot() : std::move(end);
}

Device device_for(const Case& problem, Device wanted) {
  constexpr double updates_while_cuda_starts = 1e7;  // on one thread
  const Grid& grid = problem.grid;
  check_grid(grid);
  const double cells =
      std::ldexp(1.0 * root_count(grid) * block_cells(grid.axes), grid.axes * grid.levels);
  const double steps =
      std::ldexp(2.0 * grid.roots[0] * block_side(grid.axes), grid.levels);  // for a wave to cross
  const bool is_small = cells * steps < updates_while_cuda_starts * available_threads();
  return wanted == Device::automatic && is_small ? Device::cpu : wanted;
}

}  // namespace plait::flow
