#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "plait/runtime/core.hpp"

namespace plait::detail {

using Submit = std::function<void(const Label&, const BodySource&, std::span<const Request>)>;

/// Submits a task whose body others may share.
void submit_shared(const Submit& submit, const Label& label, std::shared_ptr<Body> body,
                   bool on_gpu, std::span<const Request> requests);

/// A body that is launched as a graph, which is built again whenever an array has moved.
class GraphBody : public Body {
 public:
  void run_on_gpu(Stream stream, const Binding* bindings) final;
  /// What the body as a whole uses.
  std::span<const Request> requests() const { return requests_; }

 protected:
  explicit GraphBody(Gpu* gpu) : gpu_(gpu) {}
  virtual void fill(GpuGraph& graph, const Binding* bindings) = 0;

  std::vector<Request> requests_;

 private:
  Gpu* gpu_;
  std::unique_ptr<GpuGraph> graph_;
  std::vector<Binding> built_for_;
};

struct RecordedTask {
  std::string name;
  Priority priority;
  bool on_gpu;
  std::unique_ptr<Body> body;
  std::vector<Request> requests;
};

/// Concludes every task, so that none keeps a failure for the next replay, and throws the first.
void conclude_all(std::span<const std::span<RecordedTask>> groups);

/// Consecutive recorded tasks for one device, as one body with one access for each array.
class Stretch final : public GraphBody {
 public:
  Stretch(Gpu* gpu, std::span<RecordedTask> tasks);

  std::span<RecordedTask> tasks() const { return tasks_; }
  bool on_gpu() const { return tasks_[0].on_gpu; }
  Priority priority() const { return priority_; }
  Index device_bytes() const;

  /// One task after another.
  void run_on_cpu(const Binding* bindings) override;
  void fill(GpuGraph& graph, const Binding* bindings) override;
  void list_alarms(std::vector<const int*>& alarms) const override;
  void conclude(std::vector<Phase>& phases) override;

 private:
  void find_accesses();
  void find_edges();
  /// Calls `function(number, bindings)` for each task, and names the task if that throws.
  template <class Function>
  void each_task(const Binding* bindings, const Function& function);

  std::span<RecordedTask> tasks_;
  Priority priority_ = Priority::normal;
  std::map<const ArrayState*, std::size_t> places_;  // in requests_
  std::vector<Index> element_sizes_;
  std::vector<Box> array_boxes_;
  std::vector<std::vector<int>> edges_;
};

/// The tasks of a Recording.
class Tape : public std::enable_shared_from_this<Tape> {
 public:
  explicit Tape(std::shared_ptr<Core> core) : core_(std::move(core)) {}

  void add(const Label& label, const BodySource& body, std::span<const Request> requests);
  /// Finds the stretches. No task is added afterwards.
  void seal();

  const Core* core() const { return core_.get(); }
  /// Throws if the user's memory is gone.
  std::deque<Stretch>& stretches();
  /// Submits each stretch of GPU tasks as one task or, with `singly`, every task by itself.
  void replay(bool singly, const Submit& submit);

 private:
  // A replay's body may hold the tape last, but never past its context's end.
  std::shared_ptr<Core> core_;
  std::vector<std::shared_ptr<ArrayState>> owned_arrays_;
  std::vector<std::weak_ptr<ArrayState>> users_arrays_;
  std::vector<RecordedTask> tasks_;
  std::deque<Stretch> stretches_;
};

}  // namespace plait::detail
