#pragma once

#include <deque>

#include "plait/local/sweep/sweep.hpp"

namespace plait::local {

/// The tasks of a long job that have yet to end. It keeps them few, so that progress is known and
/// stopping is quick, and none outlives it.
class Throttle {
 public:
  Throttle(const char* stage, const Progress& progress) : stage_(stage), progress_(progress) {}
  Throttle(const Throttle&) = delete;
  Throttle& operator=(const Throttle&) = delete;
  ~Throttle();

  /// `share` of the job is done once the task has ended.
  void add(Task task, double share) { tasks_.push_back({std::move(task), share}); }
  /// Waits until at most `count` are left. A task's own exception is thrown as it is.
  void wait_until(std::size_t count);

 private:
  struct Entry {
    Task task;
    double share;
  };

  const char* stage_;
  const Progress& progress_;
  std::deque<Entry> tasks_;
};

}  // namespace plait::local
