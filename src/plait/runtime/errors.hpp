#pragma once

#include <exception>
#include <stdexcept>
#include <string>

namespace plait {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A GPU was asked for and none can be used. The message says why.
class NoGpu : public Error {
 public:
  using Error::Error;
};

/// Memory ran out, or a task needs more than the budget.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// A kernel faulted. CUDA then refuses all work until the process ends.
class GpuFault : public Error {
 public:
  using Error::Error;
};

/// Work was dropped by a call of `cancel`.
class Cancelled : public Error {
 public:
  using Error::Error;
};

/// A task's body threw, or checking mode caught it breaking its declaration.
class TaskError : public Error {
 public:
  TaskError(const std::string& task, std::exception_ptr cause);

  std::string task() const { return task_.what(); }
  /// What the body threw, for std::rethrow_exception.
  const std::exception_ptr& cause() const { return cause_; }

 private:
  std::runtime_error task_;  // a string that copies without throwing
  std::exception_ptr cause_;
};

inline void require(bool holds, const std::string& rule) {
  if (!holds) throw std::invalid_argument(rule);
}

/// What a task throws leaves `call` as it was thrown, not as a TaskError.
template <class Call>
void with_own_errors(const Call& call) try {
  call();
} catch (const TaskError& error) {
  std::rethrow_exception(error.cause());
}

}  // namespace plait
