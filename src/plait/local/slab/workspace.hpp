#pragma once

#include <atomic>

#include "plait/kernel/level.hpp"
#include "plait/runtime/parallel.hpp"

namespace plait::local {

/// The memory that a stage works in.
struct Workspace {
  /// On the CPU: calls `work(jobs, memory)` for pieces of the jobs, each with `bytes` to itself.
  template <class Work>
  void share(Index job_count, const Work& work) const {
    if (memory == nullptr) {
      return parallel_for({0, job_count}, [&](Range jobs) { work(jobs, thread_scratch(bytes)); });
    }
    const Index parts = lesser(threads, job_count);
    parallel_for({0, parts}, [&](Range own) {
      work(Range{job_count * own.begin / parts, job_count * own.end / parts},
           memory + own.begin * bytes);
    });
  }

  /// Whether the sweep has been told to stop, so that no result is wanted any more.
  bool is_stopping() const {
    return stopping != nullptr && stopping->load(std::memory_order_relaxed);
  }

  /// On the CPU it is null, and each thread finds its own, unless the budget limits the threads.
  std::byte* memory = nullptr;
  Index bytes = 0;  // on the CPU, for each thread
  int threads = 0;
  const std::atomic<bool>* stopping = nullptr;
};

}  // namespace plait::local
