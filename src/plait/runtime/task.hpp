#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace plait {

class Context;
class Task;

namespace detail {
class Core;
struct Operation;
}  // namespace detail

/// Which of the tasks that are ready goes first. Priority never reorders dependent tasks.
enum class Priority : std::uint8_t { normal, high, urgent };
inline constexpr int priority_count = 3;

enum class Outcome : std::uint8_t { pending, succeeded, failed, cancelled };

/// A task's name, as errors and the timeline show it, and how to run it.
struct Label {
  Label(const char* text, Priority level = Priority::normal) : name(text), priority(level) {}
  Label(const std::string& text, Priority level = Priority::normal) : name(text), priority(level) {}

  /// Measures the task, for Task::seconds.
  Label timed() const {
    Label copy = *this;
    copy.is_timed = true;
    return copy;
  }

  /// Makes the task follow one or two others, whatever they access, and share their failure.
  Label after(const Task& first) const { return after(first, first); }
  Label after(const Task& first, const Task& second) const {
    Label copy = *this;
    copy.prerequisites[0] = &first;
    copy.prerequisites[1] = &second;
    return copy;
  }

  std::string_view name;
  Priority priority;
  bool is_timed = false;
  const Task* prerequisites[2] = {};
};

/// A handle to a submitted task. The task runs whether or not the handle is kept.
class Task {
 public:
  Task() = default;
  Task(const Task& other);
  Task(Task&& other) noexcept { swap(other); }
  Task& operator=(Task other) noexcept {
    swap(other);
    return *this;
  }
  ~Task();

  explicit operator bool() const { return core_ != nullptr; }
  bool on_gpu() const;
  bool is_timed() const;

  /// These two never block. An empty handle counts as a task that succeeded.
  Outcome outcome() const;
  bool done() const { return outcome() != Outcome::pending; }

  /// Waits for this task alone, and throws the error that failed or cancelled it.
  void wait() const;
  /// The same, calling `now_and_then` 20 times a second. It may oversleep by a 64th of the wait.
  void wait(const std::function<void()>& now_and_then) const;
  /// Waits, then gives the run time of a task labelled `timed()`: by CUDA events on the GPU.
  double seconds() const;
  /// Drops the task, and all that depend on it, unless it has already been started.
  void cancel() const;

 private:
  friend class Context;
  friend class detail::Core;

  Task(std::shared_ptr<detail::Core> core, detail::Operation* operation)
      : core_(std::move(core)), operation_(operation) {}

  void swap(Task& other) noexcept {
    core_.swap(other.core_);
    std::swap(operation_, other.operation_);
    std::swap(recorded_, other.recorded_);
  }

  std::shared_ptr<detail::Core> core_;
  detail::Operation* operation_ = nullptr;
  bool recorded_ = false;
};

}  // namespace plait
