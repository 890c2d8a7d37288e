#pragma once

#include <deque>
#include <functional>
#include <list>
#include <span>
#include <unordered_set>
#include <vector>

#include "plait/runtime/plan/replica.hpp"

namespace plait::detail {

struct PlannerOptions {
  Index device_budget = 0;  // bytes; 0 if there is no device
  bool serial = false;      // each operation follows the one before
  bool keeps_history = false;
  std::function<std::shared_ptr<void>(Index bytes, bool pinned)> allocate_host;
};

/// Turns tasks, in program order, into a graph of operations: the tasks, and the allocations,
/// copies and evictions that they need. It runs nothing and has no threads.
class Planner {
 public:
  Planner(OperationPool& pool, PlannerOptions options);

  /// `memory` is the user's, unless the array is owned.
  std::unique_ptr<ArrayState> create_array(const Box& box, Index element_size, Origin origin,
                                           void* memory, bool pinned);

  /// Plans `task` on the host or, if `on_device`, on the device's memory. If memory is short it
  /// throws OutOfMemory, and the task is not planned.
  void plan(Operation& task, bool on_device, std::span<const Request> requests,
            OperationRef also_after = {});

  /// Plans `marker` to follow every task on `array` so far, and hands the array back.
  void plan_wait(Operation& marker, ArrayState& array);

  /// Brings the user's memory up to date in every array. As the user may then change it, it
  /// becomes the only valid replica.
  void hand_back_all();

  /// Frees the array's replicas after their last use.
  void destroy(std::unique_ptr<ArrayState> array);

  /// Operations planned and not yet taken by the caller, in program order.
  std::vector<Operation*>& planned() { return planned_; }
  OperationId last_id() const { return last_id_; }
  Index device_budget() const { return options_.device_budget; }

 private:
  struct Credit {
    OperationRef free;
    Index bytes;
  };

  // planner.cpp: order and validity
  Operation& begin(Kind kind, Place place, const char* name);
  void number(Operation& operation);
  void add_use(Operation& operation, Replica& replica, const Box& box, Mode mode);
  void publish(Operation& operation);
  void fetch(Replica& target, const Box& box);
  /// With `only_orders` the source is known to be lost, and the copies move nothing.
  void copy_missing(Replica& source, Replica& target, const Box& box, bool only_orders = false);
  void keep_only(Replica& replica, const Box& box);
  void hand_back(ArrayState& array);

  // residency.cpp: what is on the device
  Replica& host_replica(ArrayState& array);
  void choose_device_replicas(const Operation& task, std::span<const Request> requests);
  Replica& allocate(ArrayState& array, const Box& box);
  void evict(Replica& replica);
  void free(std::unique_ptr<Replica> replica);

  OperationPool& pool_;
  PlannerOptions options_;
  std::vector<Operation*> planned_;
  OperationId last_id_ = 0;
  OperationRef previous_;  // in serial mode
  std::uint64_t last_array_id_ = 0;
  Priority priority_ = Priority::normal;  // of the task being planned, for its copies
  std::vector<Replica*> chosen_;          // for each request of that task
  std::unordered_set<ArrayState*> away_from_home_;

  std::list<Replica*> least_recently_used_;
  Index resident_bytes_ = 0;    // in program order
  Index unused_bytes_;          // of the budget, free without waiting
  std::deque<Credit> credits_;  // the rest of the budget: free once these have run
};

}  // namespace plait::detail
