#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "plait/runtime/schedule/runner.hpp"
#include "plait/runtime/schedule/scheduler.hpp"

namespace plait::detail {

/// Copies pageable memory through small pinned buffers. One thread's memcpy is several times slower
/// than the bus, so many share each copy; each fills one buffer while its other is on the way.
class Stager {
 public:
  Stager(Scheduler& scheduler, const Runner& runner, int most_threads);
  /// All copies must have ended.
  ~Stager();

  /// The copy's predecessors have ended.
  void add(Operation& copy);

 private:
  struct Job;
  struct Slot;

  void work();
  bool take_piece(Slot& slot, bool prefer_upload, bool may_sleep);
  void start_piece(Slot& slot, Stream& stream);
  void finish_piece(Slot& slot);
  void end(Job& job);

  Scheduler& scheduler_;
  const Runner& runner_;
  const int most_threads_;

  std::atomic<int> copies_ = 0;  // that have not ended
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::shared_ptr<Job>> queues_[2];  // downloads, uploads
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace plait::detail
