#pragma once

#include <cstdint>
#include <unordered_map>

#include "plait/runtime/plan/operation.hpp"

namespace plait::detail {

/// Finds the kinds of task that end sooner than the next can be launched. More streams cannot help
/// those, and the events between streams cost half as much again, so they share the express lane.
///
/// A kind is a body with its arguments, a name and a size. It counts as brief only once it has come
/// often without a pause and one has been timed, and only until the express lane falls behind.
class BriefTasks {
 public:
  enum class Advice : std::uint8_t { spread, time_it, express };

  /// For each task, in the order of issue.
  Advice consider(const Operation& task);
  /// The task that was to be timed has ended.
  void learn(const Operation& task);
  /// Tasks are not as brief as they seemed, or depend on others that are not.
  void give_up() { given_up_ = true; }
  void forget();
  /// True once after each time that all was forgotten.
  bool is_starting() { return !std::exchange(started_, true); }

 private:
  struct Record {
    int seen = 0;
    bool brief = false;
  };

  std::unordered_map<std::size_t, Record> kinds_;
  std::unordered_map<OperationId, std::size_t> being_timed_;
  int considered_ = 0;
  bool given_up_ = false;
  bool started_ = false;
};

}  // namespace plait::detail
