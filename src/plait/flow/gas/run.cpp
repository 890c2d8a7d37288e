#include "plait/flow/gas/run.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <charconv>
#include <cmath>

#include "plait/flow/gas/outputs.hpp"
#include "plait/flow/grid/tree.hpp"
#include "plait/io/file.hpp"
#include "plait/runtime/machine.hpp"

namespace plait::flow {
namespace {

namespace fs = std::filesystem;

constexpr int most_outputs = 99'999;  // their numbers have five digits
constexpr const char* checkpoint_name = "checkpoint.plait";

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

bool is_output(const std::string& name) {
  const auto is_numbered = [&](const std::string& start, const std::string& end) {
    return name.starts_with(start) && name.size() == start.size() + 5 + end.size() &&
           name.ends_with(end) &&
           name.find_first_not_of("0123456789", start.size()) >= start.size() + 5;
  };
  return name == checkpoint_name || is_numbered("plt", "") || is_numbered("density", ".png");
}

/// Writes one moment's files while the next is computed.
class Folder {
 public:
  Folder(const Case& problem, const FlowOptions& options, int threads)
      : problem_(problem), path_(options.folder) {
    if (path_.empty()) return;
    std::error_code error;
    if (!options.resume) fs::create_directories(path_, error);
    if (error) throw io::system_failure(path_, "be created", error.value());
    const int descriptor = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) throw io::system_failure(path_, "be opened", errno);
    lock_.emplace(descriptor, path_);
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw io::FileError(path_, "is being written by another run", "choose another folder");
    }
    if (!options.resume && !options.force && !earlier().empty()) {
      throw io::FileError(path_, "holds an earlier run",
                          "continue it with --resume, or replace it with --force");
    }
    writers_.emplace(ContextOptions{.device = Device::cpu, .threads = threads});
  }

  void clear() const {
    for (const fs::path& path : earlier()) fs::remove_all(path);
  }

  void resume(Simulation& simulation) {
    const Checkpoint checkpoint = read_checkpoint(path_ / checkpoint_name, problem_);
    simulation.restore(checkpoint.snapshot);
    outputs_ = checkpoint.outputs;
  }

  /// The checkpoint comes last, so that a resumed run writes whatever is missing.
  void write(const Simulation& simulation, bool with_plots) {
    if (path_.empty()) return;
    finish();
    outputs_ += with_plots ? 1 : 0;
    moment_ = {simulation.snapshot(), outputs_};
    writing_ = writers_->on_host("write", [this, with_plots] { write_moment(with_plots); });
  }

  void finish() {
    with_own_errors([&] { std::exchange(writing_, {}).wait(); });
  }

  /// The moment that was last written.
  Snapshot take_snapshot() { return std::move(moment_.snapshot); }

 private:
  void write_moment(bool with_plots) const {
    const Index number = moment_.outputs - 1;
    std::optional<io::AtomicFile> checkpoint;
    parallel_for({0, with_plots ? 3 : 1}, [&](Range parts) {
      if (parts.contains(0))
        checkpoint = stage_checkpoint(path_ / checkpoint_name, problem_, moment_);
      if (parts.contains(1)) {
        write_plot_file(path_ / fmt::format("plt{:05}", number), problem_, moment_.snapshot);
      }
      if (parts.contains(2)) {
        write_picture(path_ / fmt::format("density{:05}.png", number), problem_.grid,
                      moment_.snapshot);
      }
    });
    checkpoint.value().commit();  // NOLINT(bugprone-unchecked-optional-access)
  }

  std::vector<fs::path> earlier() const {
    std::vector<fs::path> paths;
    if (path_.empty()) return paths;
    for (const auto& entry : fs::directory_iterator(path_)) {
      if (is_output(entry.path().filename())) paths.push_back(entry.path());
    }
    return paths;
  }

  const Case& problem_;
  fs::path path_;
  std::optional<io::File> lock_;
  Index outputs_ = 0;
  Checkpoint moment_;
  Task writing_;
  std::optional<Context> writers_;  // last, since it waits when destroyed
};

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
  folder.finish();
  if (stop) std::rethrow_exception(stop);
  Snapshot end = folder.take_snapshot();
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
