#include "plait/flow/gas/folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

namespace plait::flow {
namespace {

namespace fs = std::filesystem;

constexpr const char* checkpoint_name = "checkpoint.plait";

bool is_output(const std::string& name) {
  const auto is_numbered = [&](const std::string& start, const std::string& end) {
    return name.starts_with(start) && name.size() == start.size() + 5 + end.size() &&
           name.ends_with(end) &&
           name.find_first_not_of("0123456789", start.size()) >= start.size() + 5;
  };
  return name == checkpoint_name || is_numbered("plt", "") || is_numbered("density", ".png");
}

}  // namespace

Folder::Folder(const Case& problem, const FlowOptions& options, int threads)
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
  io::AtomicFile::check_target(path_ / checkpoint_name, true);
  writers_ = std::make_unique<Context>(ContextOptions{.device = Device::cpu, .threads = threads});
}

void Folder::clear() const {
  for (const fs::path& path : earlier()) fs::remove_all(path);
}

void Folder::resume(Simulation& simulation) {
  const Checkpoint checkpoint = read_checkpoint(path_ / checkpoint_name, problem_);
  simulation.restore(checkpoint.snapshot);
  moment_.outputs = checkpoint.outputs;
}

void Folder::write(const Simulation& simulation, bool with_plots) {
  if (path_.empty()) return;
  finish();
  moment_ = {simulation.snapshot(), moment_.outputs + (with_plots ? 1 : 0)};
  writing_ = writers_->on_host("write", [this, with_plots] { write_moment(with_plots); });
}

Snapshot Folder::finish() {
  with_own_errors([&] { std::exchange(writing_, {}).wait(); });
  return std::move(moment_.snapshot);
}

void Folder::write_moment(bool with_plots) const {
  const Index number = moment_.outputs - 1;
  const Snapshot& snapshot = moment_.snapshot;
  std::optional<io::AtomicFile> checkpoint;
  parallel_for({0, with_plots ? 3 : 1}, [&](Range parts) {
    if (parts.contains(0))
      checkpoint = stage_checkpoint(path_ / checkpoint_name, problem_, moment_);
    if (parts.contains(1))
      write_plot_file(path_ / fmt::format("plt{:05}", number), problem_, snapshot);
    if (parts.contains(2)) {
      write_picture(path_ / fmt::format("density{:05}.png", number), problem_.grid, snapshot);
    }
  });
  checkpoint.value().commit();  // NOLINT(bugprone-unchecked-optional-access)
}

std::vector<fs::path> Folder::earlier() const {
  std::vector<fs::path> paths;
  if (path_.empty()) return paths;
  for (const auto& entry : fs::directory_iterator(path_)) {
    if (is_output(entry.path().filename())) paths.push_back(entry.path());
  }
  return paths;
}

}  // namespace plait::flow
