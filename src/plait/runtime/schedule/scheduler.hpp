#pragma once

#include <condition_variable>
#include <functional>
#include <limits>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "plait/runtime/backend/threads.hpp"
#include "plait/runtime/schedule/graph.hpp"
#include "plait/runtime/schedule/spin.hpp"

namespace plait::detail {

/// Shares the graph among the threads that submit, run, issue and wait, and wakes them.
///
/// A CPU task is only appended to an inbox. Whoever needs work moves the inbox into the graph, so
/// small tasks cross between cores in batches. An idle CPU worker is a lookout for a moment, then
/// leaves.
class Scheduler {
 public:
  /// `run` carries out an operation of Place::cpu, and does not throw.
  Scheduler(OperationPool& pool, Threads& threads, int thread_count,
            std::function<void(Operation&)> run);
  /// All operations must have ended.
  ~Scheduler();

  /// One thread at a time, in program order.
  void publish(std::span<Operation* const> operations);
  void end(Operation& operation);

  Index ended_count() const { return ended_.load(std::memory_order_acquire); }
  void wait_for_ended_count(Index count);
  /// For an operation of Place::caller. Returns false at once if it follows one of `held`.
  bool wait_for_turn(const Operation& operation, std::span<const Operation* const> held);

  /// For the issuer: reports what it last put on a lane, if anything, and takes the next ready
  /// operation, if any, and those newly watched.
  Operation* next_for_gpu(Operation* issued, std::vector<OperationRef>& watched);
  bool has_news_for_gpu() const { return gpu_news_.load(); }
  /// Returns when there is news, or after the time given.
  void sleep_for_gpu(std::optional<Clock::duration> time);
  void wake_gpu();

  /// Whether the calling thread runs this context's tasks, and so must never wait for them.
  bool is_own_thread() const;
  /// Makes the calling thread, which is not a CPU worker, one of those for good.
  void adopt_thread() const;

 private:
  void absorb_inbox();
  /// Unlocks, then wakes whoever has something to do.
  void unlock_and_wake(bool by_issuer = false);
  void prepare_end(Operation& operation);
  void mark_ended(Operation& operation);
  void wake_waiters();

  void work();
  Operation* look_out();
  bool has_cpu_work() const { return cpu_ready_.load() || cpu_inbox_.load(); }
  void recruit();
  void note_task_time(Clock::duration time);
  /// Whether tasks are tiny, and more than this many workers are running them.
  bool has_enough_workers(int besides) const;

  OperationPool& pool_;
  Threads& threads_;
  const int thread_count_;
  const std::function<void(Operation&)> run_;

  alignas(64) SpinLock inbox_lock_;
  std::vector<Operation*> inbox_;
  std::atomic<bool> cpu_inbox_ = false;  // it holds something that no other thread will fetch

  alignas(64) SpinLock lock_;
  Graph graph_;
  std::vector<Operation*> absorbed_;
  Index wake_at_ = std::numeric_limits<Index>::max();
  Clock::duration typical_time_ = std::chrono::microseconds(2);  // of a CPU task, of late
  std::atomic<Index> ended_ = 0;
  std::atomic<Index> ended_on_cpu_ = 0;
  std::atomic<bool> cpu_ready_ = false;

  alignas(64) std::atomic<int> lookouts_ = 0;
  std::atomic<int> workers_ = 0;  // lookouts included
  std::atomic<int> jobs_ = 0;     // workers that may still touch this object
  std::atomic<bool> urgent_inbox_ = false;
  std::atomic<bool> tiny_tasks_ = false;
  std::atomic<bool> closing_ = false;

  alignas(64) std::atomic<bool> gpu_news_ = false;
  std::atomic<bool> gpu_asleep_ = false;
  std::mutex sleep_mutex_;
  std::condition_variable waiters_;
  std::condition_variable issuer_;
};

}  // namespace plait::detail
