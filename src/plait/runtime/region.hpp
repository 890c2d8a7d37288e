#pragma once

#include "plait/runtime/tape.hpp"

namespace plait::detail {

/// A loop or a branch around recorded tasks, decided by a flag on the device that runs them. Its
/// accesses are the flag, then those of each branch.
class Region final : public GraphBody {
 public:
  /// Throws if the tasks are not all for one device.
  Region(std::string_view name, const Request& flag, bool repeats,
         std::vector<std::shared_ptr<Tape>> tapes);

  bool on_gpu() const { return on_gpu_; }

  void run_on_cpu(const Binding* bindings) override;
  void add_to(GpuGraph& graph, const Binding* bindings, const GraphPlace& place) override;
  void list_alarms(std::vector<const int*>& alarms) const override;
  void conclude(std::vector<Phase>& phases) override;

 private:
  struct Branch {
    Stretch* stretch;  // null if it has no task
    std::size_t first_access;
  };

  void fill(GpuGraph& graph, const Binding* bindings) override { add_to(graph, bindings, {}); }

  bool repeats_;
  bool on_gpu_ = false;
  std::vector<std::shared_ptr<Tape>> tapes_;
  std::vector<Branch> branches_;
  std::vector<const int*> alarms_;  // any of them ends a loop, whose flag may then never fall
};

}  // namespace plait::detail
