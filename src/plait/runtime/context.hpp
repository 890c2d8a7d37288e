#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "plait/runtime/array.hpp"
#include "plait/runtime/body.hpp"
#include "plait/runtime/errors.hpp"
#include "plait/runtime/task.hpp"
#include "plait/runtime/timeline.hpp"

namespace plait {

namespace detail {
struct Executors;
class Tape;

inline constexpr Index note_bytes = 2048;

/// Keeps a task of the calling thread open.
class Turn {
 public:
  Turn(std::shared_ptr<Core> core, const Request& request);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  Binding binding() const;

 private:
  std::shared_ptr<Core> core_;
  std::shared_ptr<ArrayState> array_;
  Operation* operation_;
};
}  // namespace detail

enum class Device : std::uint8_t {
  automatic,  // the GPU if one can be used
  cpu,        // makes no CUDA call
  gpu,        // throws NoGpu if none can be used
};

struct ContextOptions {
  static constexpr int most_threads = 1024;

  Device device = Device::automatic;
  int threads = 0;          // CPU threads; by default, available_threads()
  Index device_memory = 0;  // the budget in bytes; by default, 90% of what is free
  int streams = 64;         // at most, for each priority; one more takes very brief tasks
  bool check = false;       // checking mode, as with PLAIT_CHECK=1
  std::optional<Timeline> timeline;
};

struct ArrayOptions {
  bool pinned = false;  // the host's side of the array is page-locked
};

/// A view for the calling thread. Until it is dropped, later tasks that conflict with it wait.
template <class T>
class HostAccess : detail::Turn, public View<T> {
  friend class Context;
  HostAccess(std::shared_ptr<detail::Core> core, const detail::Request& request)
      : Turn(std::move(core), request), View<T>(Turn::binding()) {}
};

/// Tasks kept for Context::replay.
class Recording {
  friend class Context;
  std::shared_ptr<detail::Tape> tape_;
};

/// Runs tasks with the result of running them one after another, as concurrently as their
/// declared accesses allow. Submitting only enqueues, and any thread may do it; it blocks only
/// while some 16,000 earlier tasks and copies are unfinished.
class Context {
 public:
  explicit Context(const ContextOptions& options = {});
  /// With executors of the caller's making, such as a simulated GPU.
  Context(const ContextOptions& options, detail::Executors executors);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  /// Waits. An error that no wait has thrown goes to stderr.
  ~Context();

  bool has_gpu() const;
  /// The GPU's name, or "CPU".
  std::string device_name() const;
  int threads() const;
  /// Bytes; 0 without a GPU.
  Index device_budget() const;

  // Arrays

  /// Uninitialised elements, stored wherever tasks use them.
  template <class T>
  Array<T> array(const Extents& extents, const ArrayOptions& options = {}) {
    return make_array<T>(nullptr, extents, detail::Origin::owned, options.pinned);
  }

  /// Page-locks the caller's memory until the handle is dropped, so that later borrows of it are
  /// copied without staging. The handle is null if there is no GPU, or the system refuses.
  [[nodiscard]] std::shared_ptr<void> pin(const void* memory, Index bytes);

  /// The caller's host memory. Tasks may use it until the next wait, which brings results back.
  template <class T>
  Array<T> borrow(T* memory, const Extents& extents) {
    return make_array(memory, extents, detail::Origin::borrowed);
  }
  template <class Container>
  auto borrow(Container& container) {
    return borrow(std::data(container), static_cast<Index>(std::size(container)));
  }

  /// The caller's device memory, used in place, after the work that is now in `stream`.
  template <class T>
  Array<T> adopt(T* device_memory, const Extents& extents, Stream stream = nullptr) {
    Array<T> adopted = make_array(device_memory, extents, detail::Origin::adopted);
    follow(stream, adopted);
    return adopted;
  }

  /// Makes later tasks on an adopted array wait for the work that is now in `stream`.
  template <class T>
  void follow(Stream stream, const Array<T>& adopted) {
    follow_stream(stream, adopted.state_.get());
  }

  /// Makes `stream` wait for the tasks on an adopted array. Returns once they have been issued.
  template <class T>
  void hand_over(const Array<T>& adopted, Stream stream) {
    lead_stream(stream, adopted.state_.get());
  }

  // Tasks. A body gets a View for each access, in order.

  /// Calls `function(i, views...)` for each i, in parallel. It runs on the GPU if there is one and
  /// nvcc compiled the call.
  template <class Function, class... T, class Compiler = detail::Compiler>
  Task for_each(const Label& label, Range range, Function function, const Access<T>&... accesses) {
    detail::LoopBody<Compiler, Function, T...> body(range, std::move(function));
    return submit(label, body, accesses...);
  }
  template <class Function, class... T, class Compiler = detail::Compiler>
  Task for_each(const Label& label, Index count, Function function, const Access<T>&... accesses) {
    return for_each(label, Range{0, count}, std::move(function), accesses...);
  }

  /// Calls `gpu(stream, views...)` if there is a GPU, and `cpu(views...)` if not.
  template <class Cpu, class Gpu, class... T>
  Task on_either(const Label& label, Cpu cpu, Gpu gpu, const Access<T>&... accesses) {
    detail::FunctionBody<Cpu, Gpu, T...> body(std::move(cpu), std::move(gpu));
    return submit(label, body, accesses...);
  }

  /// Calls `function(stream, views...)`, which enqueues GPU work and does not wait for it.
  template <class Function, class... T>
  Task on_stream(const Label& label, Function function, const Access<T>&... accesses) {
    return on_either(label, detail::NoBody{}, std::move(function), accesses...);
  }

  /// Calls `function(views...)` on a CPU thread.
  template <class Function, class... T>
  Task on_host(const Label& label, Function function, const Access<T>&... accesses) {
    return on_either(label, std::move(function), detail::NoBody{}, accesses...);
  }

  /// A task that sets an array of one element, such as an argument of a recording.
  template <class T>
  Task set(const Array<T>& scalar, const std::type_identity_t<T>& value) {
    return set_bytes(scalar.write().request, std::as_bytes(std::span(&value, 1)));
  }

  /// Calls `callback(Outcome)` on a CPU thread once `task` has ended, however it did.
  template <class Callback>
  Task then(const Task& task, Callback callback) {
    auto call = [task, callback = std::move(callback)]() mutable { callback(task.outcome()); };
    detail::FunctionBody<decltype(call), detail::NoBody> body(std::move(call), {});
    return submit_callback(task, detail::BodySource(body));
  }

  /// Keeps, and does not run, the tasks that this thread submits within `submit_tasks()`.
  template <class Function>
  Recording record(Function&& submit_tasks) {
    return record_call(&submit_tasks, [](const void* function) {
      (*const_cast<std::decay_t<Function>*>(
          static_cast<const std::decay_t<Function>*>(function)))();
    });
  }
  /// Submits the recorded tasks. Each stretch of GPU tasks is launched as one CUDA graph.
  void replay(const Recording& recording);

  // Decisions on the device. The tasks that each function submits are kept as by `record`, and
  // together make one task. `flag` has one element.

  /// Runs the tasks again and again while `flag` is not 0, which is tested before each round.
  template <class Function>
  Task repeat_while(const Label& label, const Array<int>& flag, Function&& submit_tasks) {
    return submit_region(label, flag.read().request, true, std::array{record(submit_tasks)});
  }
  /// Runs the tasks if `flag` is not 0 when their turn comes.
  template <class Function>
  Task only_if(const Label& label, const Array<int>& flag, Function&& submit_tasks) {
    return submit_region(label, flag.read().request, false, std::array{record(submit_tasks)});
  }
  template <class Function, class Otherwise>
  Task only_if(const Label& label, const Array<int>& flag, Function&& submit_tasks,
               Otherwise&& submit_others) {
    return submit_region(label, flag.read().request, false,
                         std::array{record(submit_tasks), record(submit_others)});
  }

  // Waiting

  /// Waits until the context is idle and borrowed memory is up to date. Throws the first error
  /// that no wait has thrown yet; the context is then fit for use again. Elements that a failed or
  /// cancelled task declared to write have no defined value.
  void wait();

  /// Waits for the tasks on one array, whose memory is then the caller's again.
  template <class T>
  void wait(const Array<T>& array) {
    wait_for_array(array.state_.get());
  }

  /// Waits for the tasks that conflict with `access`, and gives the calling thread a view.
  template <class T>
  HostAccess<T> access(const Access<T>& access) {
    return {core_, access.request};
  }

  /// Whether every task has ended. It never blocks.
  bool idle() const;
  /// Drops every task that has not been started.
  void cancel();

  // For patterns

  /// `body` is a detail::Body with the constants on_cpu and on_gpu. It is moved from.
  template <class B, class... T>
  Task submit(const Label& label, B& body, const Access<T>&... accesses) {
    const std::array<detail::Request, sizeof...(T)> requests{accesses.request...};
    return submit_body(label, detail::BodySource(body), requests);
  }
  /// detail::note_bytes of zeros that both the host and kernels can reach, for a body's results.
  std::shared_ptr<void> note();
  bool is_traced() const;
  bool is_checking() const;
  /// Whether the calling thread is inside `record`.
  bool is_recording() const;

 private:
  template <class T>
  Array<T> make_array(T* memory, const Extents& extents, detail::Origin origin,
                      bool pinned = false) {
    static_assert(alignof(T) <= 64);
    return {create_array(const_cast<std::remove_const_t<T>*>(memory), extents.box, sizeof(T),
                         origin, std::is_const_v<T>, pinned),
            extents.box, origin};
  }

  std::shared_ptr<detail::ArrayState> create_array(void* memory, const Box& box, Index element_size,
                                                   detail::Origin origin, bool read_only,
                                                   bool pinned);
  Task submit_body(const Label& label, const detail::BodySource& body,
                   std::span<const detail::Request> requests);
  Task submit_callback(const Task& after, const detail::BodySource& body);
  Task submit_region(const Label& label, const detail::Request& flag, bool repeats,
                     std::span<const Recording> branches);
  Task set_bytes(const detail::Request& request, std::span<const std::byte> value);
  void follow_stream(Stream stream, detail::ArrayState* array);
  void lead_stream(Stream stream, detail::ArrayState* array);
  Recording record_call(const void* function, void (*call)(const void*));
  void wait_for_array(detail::ArrayState* array);

  std::shared_ptr<detail::Core> core_;
};

}  // namespace plait
