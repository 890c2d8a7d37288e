#pragma once

#include <functional>
#include <memory>

#include "plait/runtime/parallel.hpp"

namespace plait::detail {

/// The CPU executor: a fixed number of threads.
class Threads {
 public:
  virtual ~Threads() = default;
  /// Runs `job` on one of the threads, without waiting for it.
  virtual void start(std::function<void()> job) = 0;
  /// From within a job: covers `range` with the help of the threads that are idle.
  virtual void split(Range range, RangeFunction function) = 0;
  /// The same for {0, 2}, where the pieces may split again and again.
  virtual void fork(RangeFunction function) { split({0, 2}, function); }

  /// The threads that the calling thread belongs to, if any.
  static Threads* current();

  /// Makes the calling thread one of `threads` for a scope.
  class Membership {
   public:
    explicit Membership(Threads* threads);
    Membership(const Membership&) = delete;
    Membership& operator=(const Membership&) = delete;
    ~Membership();

   private:
    Threads* outer_;
  };
};

/// oneTBB's, or plain ones where those could hang. Throws OutOfMemory if they cannot be started.
std::unique_ptr<Threads> create_threads(int count);
/// Slower to split, but the thread sanitizer can follow them.
std::unique_ptr<Threads> create_plain_threads(int count);

}  // namespace plait::detail
