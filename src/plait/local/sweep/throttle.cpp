#include "plait/local/sweep/throttle.hpp"

namespace plait::local {

Throttle::~Throttle() {
  for (const Entry& entry : tasks_) entry.task.cancel();
  for (const Entry& entry : tasks_) {
    try {
      entry.task.wait();
    } catch (...) {  // NOLINT(bugprone-empty-catch): another exception is already on its way
    }
  }
}

void Throttle::wait_until(std::size_t count) {
  for (; tasks_.size() > count; tasks_.pop_front()) {
    try {
      tasks_.front().task.wait();
    } catch (const TaskError& error) {
      std::rethrow_exception(error.cause());
    }
    if (progress_) progress_(stage_, tasks_.front().share);
  }
}

}  // namespace plait::local
