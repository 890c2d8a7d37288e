#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "plait/runtime/backend/notes.hpp"
#include "plait/runtime/context.hpp"
#include "plait/runtime/plan/planner.hpp"
#include "plait/runtime/schedule/issuer.hpp"

namespace plait::detail {

struct Executors {
  std::unique_ptr<Gpu> gpu;          // null for the CPU alone
  std::unique_ptr<Threads> threads;  // oneTBB's if null
};

struct Submission {
  Label label;
  const BodySource& body;
  std::span<const Request> requests;
  const Task* after = nullptr;
  bool always_runs = false;
};

/// A context's state, which its arrays and task handles keep alive. It joins the planner, which
/// submitters run under one lock, to the scheduler.
class Core : public std::enable_shared_from_this<Core> {
 public:
  Core(const ContextOptions& options, Executors executors);
  ~Core();

  std::shared_ptr<ArrayState> create_array(void* memory, const Box& box, Index element_size,
                                           Origin origin, bool read_only, bool pinned);
  /// Throws unless the task could be submitted. Returns whether it would run on the GPU.
  bool validate(const Label& label, const BodySource& body,
                std::span<const Request> requests) const;
  Task submit(const Submission& submission);

  /// Before the user may free the array's memory. An error stays for the next wait.
  void settle(ArrayState& array) noexcept;
  void wait_for_all();
  void wait_for(Operation& task);
  void wait_for(ArrayState* array);
  /// Waits until the calling thread may make the access. `close` must follow.
  Operation& open(const Request& request);
  void close(Operation& access);
  /// Throws if this thread would wait for ever for the tasks that conflict with `request`, or for
  /// all tasks if that is null.
  void check_may_wait(const Request* request);

  bool idle() const {
    const Index ended = scheduler_.ended_count();  // first, as a task may submit before it ends
    return ended >= published_.load();
  }
  void cancel();
  /// The context is going: waits, prints an unreported error and completes the timeline.
  void shut_down() noexcept;

  void release(Operation& operation) { pool_.release(operation); }
  Gpu* gpu() const { return executors_.gpu.get(); }
  int threads() const { return thread_count_; }
  Index device_budget() const { return planner_.device_budget(); }
  bool tracing() const { return tracer_ != nullptr; }
  std::shared_ptr<void> take_note() { return notes_->take(); }
  bool checking() const { return runner_.checking; }

 private:
  struct HeldAccess {
    std::thread::id thread;
    const Operation* access;
  };

  /// Runs `plan` under the lock, and publishes what it planned even if it throws.
  template <class Function>
  void planning(const Function& plan);
  template <class Function>
  Operation& take_turn(const char* name, const Function& plan);
  void finish_turn(Operation& turn);
  void rethrow(const Operation& operation) { failures_.rethrow(operation, published_.load()); }
  void refuse_own_thread() const;
  /// Whether the calling thread holds an access that conflicts with `request`, or any if null.
  bool holds_access(const Request* request);
  void validate(std::string_view task, const Request& request) const;
  void claim(const Box& addresses, bool read_only);
  void destroy_array(std::unique_ptr<ArrayState> array, const Box& addresses,
                     bool read_only) noexcept;
  void make_room();
  void drain();

  const int thread_count_;
  Executors executors_;
  std::shared_ptr<Notes> notes_;
  std::unique_ptr<Tracer> tracer_;
  OperationPool pool_;
  Failures failures_;
  Runner runner_;

  std::mutex mutex_;
  Planner planner_;
  BoxMap<int> claims_;  // by address: the arrays that read the user's memory, or -1 if one writes
  std::vector<HeldAccess> held_;
  std::atomic<Index> published_ = 0;
  std::atomic<Index> known_ended_ = 0;

  Scheduler scheduler_;
  std::optional<Issuer> issuer_;
};

}  // namespace plait::detail
