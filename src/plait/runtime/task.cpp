#include "plait/runtime/task.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "plait/runtime/core.hpp"

namespace plait {

Task::Task(const Task& other)
    : core_(other.core_), operation_(other.operation_), recorded_(other.recorded_) {
  if (core_) operation_->holders.fetch_add(1, std::memory_order_relaxed);
}

Task::~Task() {
  if (core_) core_->release(*operation_);
}

Outcome Task::outcome() const {
  return core_ ? operation_->outcome.load(std::memory_order_acquire) : Outcome::succeeded;
}

bool Task::on_gpu() const { return core_ && operation_->place == detail::Place::lane; }

bool Task::is_timed() const { return core_ && operation_->timed; }

void Task::wait() const {
  if (recorded_) throw std::logic_error("a wait cannot be recorded, nor a recorded task awaited");
  if (core_) core_->wait_for(*operation_);
}

void Task::wait(const std::function<void()>& now_and_then) const {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  for (auto next_call = start + 50ms; !recorded_ && !done();) {
    const auto now = std::chrono::steady_clock::now();
    if (now >= next_call) now_and_then(), next_call = now + 50ms;
    std::this_thread::sleep_for(
        std::clamp<std::chrono::nanoseconds>((now - start) / 64, 10us, 5ms));
  }
  wait();
}

double Task::seconds() const {
  if (!is_timed()) {
    throw std::logic_error("this task was not timed; submit it with Label(name).timed()");
  }
  wait();
  return operation_->seconds;
}

void Task::cancel() const {
  if (core_) operation_->cancel_requested.store(true, std::memory_order_relaxed);
}

}  // namespace plait
