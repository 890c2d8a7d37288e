#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "plait/runtime/backend/threads.hpp"

namespace plait::test {

/// A CPU executor that ThreadSanitizer can follow, which it cannot through a prebuilt oneTBB.
class PlainThreads final : public detail::Threads {
 public:
  explicit PlainThreads(int count) {
    for (int i = 0; i < count; ++i) threads_.emplace_back([this] { work(); });
  }
  ~PlainThreads() override {
    for (std::size_t i = 0; i < threads_.size(); ++i) start(nullptr);
    for (std::thread& thread : threads_) thread.join();
  }

  /// An empty job ends the thread that takes it.
  void start(std::function<void()> job) override {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
    wake_.notify_one();
  }

  /// Two halves at once are enough to show a race between pieces.
  void split(Range range, detail::RangeFunction function) override {
    if (threads_.size() == 1) return function(range);
    const Index middle = range.begin + range.size() / 2;
    std::future<void> second = std::async(std::launch::async, [&] {
      const Membership membership(this);
      function({middle, range.end});
    });
    function({range.begin, middle});
    second.get();
  }

 private:
  std::function<void()> next_job() {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [&] { return !jobs_.empty(); });
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }
  void work() {
    while (const std::function<void()> job = next_job()) job();
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> jobs_;
  std::vector<std::thread> threads_;
};

}  // namespace plait::test
