#include "plait/runtime/task.hpp"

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
