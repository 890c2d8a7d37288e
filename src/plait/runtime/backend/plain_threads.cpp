#include <fmt/format.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "plait/runtime/backend/threads.hpp"
#include "plait/runtime/errors.hpp"

namespace plait::detail {
namespace {

class PlainThreads final : public Threads {
 public:
  explicit PlainThreads(int count) : spare_(count - 1) {
    try {
      threads_.reserve(count);
      for (int i = 0; i < count; ++i) threads_.emplace_back([this] { work(); });
    } catch (const std::exception& error) {
      stop();
      throw OutOfMemory(fmt::format(
          "cannot start {} threads ({}); use fewer, or raise the limits on memory and processes",
          count, error.what()));
    }
  }
  ~PlainThreads() override { stop(); }

  void start(std::function<void()> job) override {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
    wake_.notify_one();
  }

  void split(Range range, RangeFunction function) override {
    const Index helpers = take_spare(range.size() - 1);
    if (helpers == 0) return function(range);
    const Index piece = greater(1, range.size() / (8 * (helpers + 1)));
    std::atomic<Index> next = helpers + 1;
    const auto cover = [&](Index first) {
      const Membership membership(this);
      for (Index i = first; i * piece < range.size(); i = next.fetch_add(1, relaxed)) {
        function({range.begin + i * piece, lesser(range.end, range.begin + (i + 1) * piece)});
      }
    };
    const std::shared_ptr<void> give_back(nullptr,
                                          [&](void*) { spare_.fetch_add(helpers, relaxed); });
    std::vector<std::future<void>> others;
    // With both policies, a helper that cannot be started runs on this thread.
    constexpr auto either = std::launch::async | std::launch::deferred;
    for (Index i = 1; i <= helpers; ++i) others.push_back(std::async(either, cover, i));
    cover(0);
    for (std::future<void>& other : others) other.get();
  }

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;  // hides no race from a sanitizer

  Index take_spare(Index wanted) {
    Index spare = spare_.load(relaxed);
    wanted = greater(wanted, 0);
    while (!spare_.compare_exchange_weak(spare, spare - lesser(spare, wanted), relaxed)) {
    }
    return lesser(spare, wanted);
  }
  std::function<void()> next_job() {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [&] { return !jobs_.empty() || stopping_; });
    if (jobs_.empty()) return {};
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }
  void stop() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    wake_.notify_all();
    lock.unlock();
    for (std::thread& thread : threads_) thread.join();
  }
  void work() {
    while (const std::function<void()> job = next_job()) job();
  }

  std::atomic<Index> spare_;
  bool stopping_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> jobs_;
  std::vector<std::thread> threads_;
};

}  // namespace

std::unique_ptr<Threads> create_plain_threads(int count) {
  return std::make_unique<PlainThreads>(count);
}

}  // namespace plait::detail
