#pragma once

#include <memory>
#include <string>
#include <vector>

#include "plait/runtime/core.hpp"

namespace plait::detail {

/// The tasks of a Recording. Each stretch of GPU tasks is replayed as one task, which declares all
/// that they use and launches them as a graph.
class Tape : public std::enable_shared_from_this<Tape> {
 public:
  explicit Tape(std::shared_ptr<Core> core) : core_(std::move(core)) {}

  void add(const Label& label, const BodySource& body, std::span<const Request> requests);
  /// Finds the stretches and their edges. No task is added afterwards.
  void seal();

  const Core* core() const { return core_.get(); }
  /// Passes `submit` the replay's tasks, in order; with `singly`, the recorded ones.
  using Submit = std::function<void(const Label&, const BodySource&, std::span<const Request>)>;
  void replay(bool singly, const Submit& submit);

 private:
  struct Entry {
    std::string name;
    Priority priority;
    bool on_gpu;
    std::unique_ptr<Body> body;
    std::vector<Request> requests;
    std::vector<int> after;  // within its stretch
  };
  struct Stretch {
    std::span<Entry> entries;
    std::vector<Request> requests;  // one for each array
    std::vector<Index> element_sizes;
    Index bytes = 0;
    Priority priority = Priority::normal;
    // The issuer's: the graph, and the memory that it was built for.
    std::unique_ptr<GpuGraph> graph;
    std::vector<Binding> bindings;
  };

  static void find_accesses(Stretch& stretch);
  static void find_edges(Stretch& stretch);
  void launch(Stretch& stretch, Stream stream, const Binding* bindings) const;

  // A replay's body may hold the tape last, but never past its context's end.
  std::shared_ptr<Core> core_;
  std::vector<std::shared_ptr<ArrayState>> owned_arrays_;
  std::vector<std::weak_ptr<ArrayState>> users_arrays_;
  std::vector<Entry> entries_;
  std::vector<Stretch> stretches_;
};

}  // namespace plait::detail
