#include "plait/runtime/backend/threads.hpp"

#include <tbb/blocked_range.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_invoke.h>
#include <tbb/task_arena.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "plait/runtime/machine.hpp"

namespace plait::detail {
namespace {

thread_local Threads* current_threads = nullptr;

/// oneTBB keeps one core for the thread that submits, but here that thread sleeps. The limit is
/// the process's, and the lowest of all that are set wins, so one is kept and only ever raised.
/// It covers all contexts together, or those whose tasks block could starve the rest.
void change_workers_needed(int change) {
  static std::mutex mutex;
  static int needed = 0;
  static int allowed = tbb::info::default_concurrency() - 1;
  static auto& limit = *new std::optional<tbb::global_control>;  // outlives static contexts
  const std::lock_guard lock(mutex);
  needed += change;
  if (needed <= allowed) return;
  allowed = needed;
  limit.emplace(tbb::global_control::max_allowed_parallelism, needed + 1);
}

class TbbThreads final : public Threads {
 public:
  explicit TbbThreads(int count) : count_(count), arena_(count, 0) { change_workers_needed(count); }
  ~TbbThreads() override { change_workers_needed(-count_); }

  void start(std::function<void()> job) override { arena_.enqueue(std::move(job)); }

  void split(Range range, RangeFunction function) override {
    // Isolated, or this thread could take up another task's work and keep its own task waiting.
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(tbb::blocked_range<Index>(range.begin, range.end), [&](const auto& piece) {
        const Membership membership(this);
        // Nor may a piece that waits take up its sibling, which may be waiting for it.
        tbb::this_task_arena::isolate([&] { function({piece.begin(), piece.end()}); });
      });
    });
  }

  void fork(RangeFunction function) override {
    const auto second = [&] {
      const Membership membership(this);
      function({1, 2});
    };
    tbb::parallel_invoke(second, [&] { function({0, 1}); });  // the last is run in place
  }

 private:
  int count_;
  tbb::task_arena arena_;
};

}  // namespace

Threads* Threads::current() { return current_threads; }
Threads::Membership::Membership(Threads* threads)
    : outer_(std::exchange(current_threads, threads)) {}
Threads::Membership::~Membership() { current_threads = outer_; }

void split_among_threads(Range range, RangeFunction function) {
  current_threads != nullptr ? current_threads->split(range, function) : function(range);
}

void offer_second(RangeFunction function) {
  current_threads != nullptr ? current_threads->fork(function) : function({0, 2});
}

std::unique_ptr<Threads> create_threads(int count) {
  static const pid_t first_user = getpid();
  // oneTBB starts its threads late, and hangs or ends the process if it then cannot.
  constexpr Index address_space_per_thread = 256 << 20;  // twice what glibc takes for a heap
  if (getpid() != first_user || spare_address_space() < count * address_space_per_thread) {
    return create_plain_threads(count);
  }
  if (static std::atomic<int> most_tried = 0; count > most_tried) {
    create_plain_threads(count);
    most_tried = count;
  }
  return std::make_unique<TbbThreads>(count);
}

}  // namespace plait::detail

void plait::on_own_threads(int count, detail::RangeFunction function) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(function, Range{i, i + 1});
}
