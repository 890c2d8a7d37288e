#pragma once

#include <optional>

#include "plait/flow/gas/outputs.hpp"
#include "plait/flow/gas/run.hpp"

namespace plait::flow {

/// A run's folder, which it has to itself. One moment's files are written while the next is
/// computed. With no folder in the options, it does nothing.
class Folder {
 public:
  Folder(const Case& problem, const FlowOptions& options, int threads);

  /// Removes an earlier run's files.
  void clear() const;
  void resume(Simulation& simulation);
  /// The checkpoint comes last, so that a resumed run writes whatever is missing.
  void write(const Simulation& simulation, bool with_plots);
  /// Waits for that, and gives what was last written, if anything was.
  Snapshot finish();

 private:
  void write_moment(bool with_plots) const;
  std::vector<std::filesystem::path> earlier() const;

  const Case& problem_;
  std::filesystem::path path_;
  std::optional<io::File> lock_;
  Checkpoint moment_;
  Task writing_;
  std::unique_ptr<Context> writers_;  // last, since it waits when destroyed
};

}  // namespace plait::flow
