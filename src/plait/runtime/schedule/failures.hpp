#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "plait/runtime/plan/box_map.hpp"
#include "plait/runtime/plan/operation.hpp"

namespace plait::detail {

/// Errors, and what they cancel. A task that did not succeed spoils the boxes that it declared,
/// and a later task that conflicts with a spoiled box is cancelled. That is the dependency rule
/// itself, so copies and reused memory, which add edges to the graph, cancel nothing.
class Failures {
 public:
  /// Whether a task may start. If not, its verdict and error are set.
  bool admit(Operation& task) {
    return (!troubled_.load(std::memory_order_acquire) && task.prerequisites[0] == nullptr &&
            task.prerequisites[1] == nullptr &&
            !task.cancel_requested.load(std::memory_order_relaxed)) ||
           admit_in_trouble(task);
  }

  /// The same for a task that has run on a lane, behind one whose failure showed only as it ended.
  bool confirm(Operation& task) {
    return !troubled_.load(std::memory_order_acquire) || admit_in_trouble(task, true);
  }

  /// The parts of a copy that are worth making: not those that a task left uninitialised.
  std::vector<Box> parts_to_copy(Operation& copy);

  /// A `fault` is reported before any other error.
  void fail(Operation& operation, const std::exception_ptr& error, bool fault = false);
  /// Cancels every task up to this one that has not started.
  void cancel_through(OperationId id);

  /// Throws the operation's error, if it has one. The error then counts as reported, unless it
  /// goes on to cancel an operation later than `last`.
  void rethrow(const Operation& operation, OperationId last);
  /// Returns the first error that is not yet reported, and starts afresh.
  std::exception_ptr take_error();

 private:
  struct Spoil {
    OperationId read_by = 0;  // the first of each, or 0
    OperationId written_by = 0;
    OperationId left_unset_by = 0;
    std::exception_ptr error;

    bool operator==(const Spoil&) const = default;
  };

  struct Report {
    std::exception_ptr error;
    OperationId through;
  };

  bool admit_in_trouble(Operation& task, bool has_run = false);
  std::exception_ptr reason_to_drop(const Operation& task, bool has_run) const;
  void spoil(Operation& operation, Outcome verdict, const std::exception_ptr& error);

  std::atomic<bool> troubled_ = false;
  std::mutex mutex_;
  std::map<std::uint64_t, BoxMap<Spoil>> spoils_;  // by array
  std::vector<std::exception_ptr> unreported_;
  std::vector<Report> reports_;
  OperationId cancelled_through_ = 0;
  std::exception_ptr cancellation_;
};

}  // namespace plait::detail
