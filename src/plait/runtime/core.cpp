#include "plait/runtime/core.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "plait/runtime/host_buffer.hpp"
#include "plait/runtime/machine.hpp"

namespace plait::detail {
namespace {

/// Submitting blocks while this many operations are unfinished, which bounds the memory.
constexpr Index window = 16384;
constexpr int most_staging_threads = 12;  // with an H100, as fast as 16, and a third faster than 8

int thread_count(const ContextOptions& options) {
  if (options.threads < 0 || options.threads > ContextOptions::most_threads ||
      options.device_memory < 0 || options.streams < 1) {
    throw std::invalid_argument(fmt::format(
        "a context needs 0 to {} threads (got {}), a budget of 0 or more bytes (got {}) and 1 or "
        "more streams (got {})",
        ContextOptions::most_threads, options.threads, options.device_memory, options.streams));
  }
  return options.threads > 0 ? options.threads : available_threads();
}

bool wants_checking(const ContextOptions& options) {
  const char* setting = std::getenv("PLAIT_CHECK");
  return options.check || (setting != nullptr && std::string_view(setting) == "1");
}

Executors completed(Executors executors, int threads) {
  if (!executors.threads) executors.threads = create_threads(threads);
  return executors;
}

PlannerOptions planner_options(const ContextOptions& options, const Runner& runner) {
  Gpu* gpu = runner.gpu;
  Index budget = 0;
  if (gpu != nullptr) {
    budget =
        options.device_memory > 0 ? options.device_memory : greater(gpu->free_memory() / 10 * 9, 1);
  }
  return {budget, runner.checking, runner.tracer != nullptr, [gpu](Index bytes, bool pinned) {
            if (pinned) return gpu->allocate_pinned(bytes);
            const auto buffer = std::make_shared<HostBuffer>(bytes);
            return std::shared_ptr<void>(buffer, buffer->data());
          }};
}

Index byte_count(const Box& box, Index element_size) {
  Index bytes = element_size;
  for (const Range& range : box.axes) {
    if (range.end < 0 || __builtin_mul_overflow(bytes, range.end, &bytes) || bytes > all.end / 2) {
      throw std::invalid_argument(fmt::format("an array cannot have extents {}", to_string(box)));
    }
  }
  return bytes;
}

}  // namespace

Core::Core(const ContextOptions& options, Executors executors)
    : thread_count_(thread_count(options)),
      executors_(completed(std::move(executors), thread_count_)),
      notes_(std::make_shared<Notes>(gpu())),
      tracer_(Tracer::create(options.timeline, gpu(), thread_count_)),
      runner_{failures_, gpu(), tracer_.get(), wants_checking(options)},
      planner_(pool_, planner_options(options, runner_)),
      claims_(Extents(all.end).box),
      scheduler_(pool_, *executors_.threads, thread_count_,
                 [this](Operation& operation) { runner_.run_on_cpu(operation); }) {
  if (gpu() != nullptr) {
    issuer_.emplace(scheduler_, runner_, options.streams,
                    std::min(thread_count_, most_staging_threads));
  }
}

Core::~Core() { scheduler_.wait_for_ended_count(published_.load()); }

template <class Function>
void Core::planning(const Function& plan) {
  const std::lock_guard lock(mutex_);
  const auto publish = [&] {
    std::vector<Operation*>& planned = planner_.planned();
    if (tracer_) {
      for (Operation* operation : planned) operation->submitted = Clock::now();
    }
    published_.store(published_.load(std::memory_order_relaxed) + std::ssize(planned),
                     std::memory_order_release);
    scheduler_.publish(planned);
    planned.clear();
  };
  try {
    plan();
  } catch (...) {
    publish();
    throw;
  }
  publish();
}

// Arrays

std::shared_ptr<ArrayState> Core::create_array(void* memory, const Box& box, Index element_size,
                                               Origin origin, bool read_only, bool pinned) {
  const Index bytes = byte_count(box, element_size);
  const Index users_bytes = origin == Origin::owned ? 0 : bytes;
  if (origin == Origin::adopted && gpu() == nullptr) {
    throw NoGpu("device memory cannot be adopted by a context that has no GPU");
  }
  if (users_bytes > 0 && memory == nullptr) throw std::invalid_argument("the memory is null");
  if (users_bytes > 0 && gpu() != nullptr) {
    const bool on_device = gpu()->is_device_memory(memory);
    if (on_device != (origin == Origin::adopted)) {
      throw std::invalid_argument(on_device
                                      ? "this memory is on the GPU; adopt it, do not borrow it"
                                      : "this memory is not on the context's GPU; borrow it");
    }
    pinned = !on_device && gpu()->is_pinned(memory, bytes);
  }
  const auto address = static_cast<Index>(reinterpret_cast<std::uintptr_t>(memory));
  Box addresses;
  addresses[0] = {address, address + users_bytes};

  std::unique_ptr<ArrayState> array;
  planning([&] {
    claim(addresses, read_only);
    array = planner_.create_array(box, element_size, origin, memory, pinned && gpu() != nullptr);
  });
  array->core = this;
  std::shared_ptr<ArrayState> handle(
      array.release(), [core = shared_from_this(), addresses, read_only](ArrayState* last) mutable {
        // A weak handle keeps this deleter, which must not keep the core.
        std::exchange(core, nullptr)
            ->destroy_array(std::unique_ptr<ArrayState>(last), addresses, read_only);
      });
  handle->handle = handle;
  return handle;
}

void Core::claim(const Box& addresses, bool read_only) {
  if (addresses.empty()) return;
  claims_.visit(addresses, [&](const Box&, int claims) {
    if (claims < 0 || (claims > 0 && !read_only)) {
      throw std::invalid_argument(
          "this memory overlaps that of another array, so their tasks could not be ordered; "
          "use ranges of one array");
    }
  });
  claims_.update(addresses, [&](const Box&, int& claims) { claims += read_only ? 1 : -1; });
}

void Core::settle(ArrayState& array) noexcept {
  if (scheduler_.is_own_thread()) return;
  close(take_turn("release", [&](Operation& turn) { planner_.plan_wait(turn, array); }));
}

void Core::destroy_array(std::unique_ptr<ArrayState> array, const Box& addresses,
                         bool read_only) noexcept {
  if (array->origin != Origin::owned) settle(*array);
  planning([&] {
    planner_.destroy(std::move(array));
    if (addresses.empty()) return;
    claims_.update(addresses, [&](const Box&, int& claims) { claims -= read_only ? 1 : -1; });
    claims_.merge(addresses);
  });
}

// Tasks

void Core::validate(std::string_view task, const Request& request) const {
  if (request.array == nullptr || request.array->core != this) {
    throw std::invalid_argument(
        fmt::format("task '{}' uses an array that is {}", task,
                    request.array == nullptr ? "an empty handle" : "another context's"));
  }
  const Box& whole = request.array->host->box;
  bool valid = whole.contains(request.box);
  for (const Range& range : request.box.axes) valid &= range.begin <= range.end;
  if (!valid) {
    throw std::out_of_range(fmt::format("task '{}' declares {} of an array that is {}", task,
                                        to_string(request.box), to_string(whole)));
  }
}

bool Core::validate(const Label& label, const BodySource& body,
                    std::span<const Request> requests) const {
  for (const Request& request : requests) validate(label.name, request);
  const bool on_gpu = body.on_gpu && gpu() != nullptr;
  if (!on_gpu && !body.on_cpu) {
    throw NoGpu(fmt::format("task '{}' needs a GPU and the context has none", label.name));
  }
  return on_gpu;
}

Task Core::submit(const Submission& submission) {
  const bool on_gpu = validate(submission.label, submission.body, submission.requests);
  const Task* after = submission.after;
  const auto& prerequisites = submission.label.prerequisites;
  for (const Task* other : {after, prerequisites[0], prerequisites[1]}) {
    if (other != nullptr && other->core_ && other->core_.get() != this) {
      throw std::invalid_argument("the task is another context's");
    }
  }
  make_room();
  Operation* task = nullptr;
  try {
    planning([&] {
      task = &pool_.acquire(Kind::task, on_gpu ? Place::lane : Place::cpu, submission.label);
      task->always_runs = submission.always_runs;
      task->take_body(submission.body);
      planner_.plan(*task, on_gpu, submission.requests,
                    after != nullptr && after->core_ ? after->operation_->ref() : OperationRef{});
      for (int i = 0; i < 2 && prerequisites[i] != nullptr; ++i) {
        if (!prerequisites[i]->core_) continue;
        task->prerequisites[i] = prerequisites[i]->operation_;
        ++task->prerequisites[i]->holders;
        depend(*task, task->prerequisites[i]->ref());
      }
      task->holders.store(2, std::memory_order_relaxed);
    });
  } catch (...) {
    // Outside the lock, since the body may hold an array's last handle.
    if (task != nullptr) {
      task->drop_body();
      pool_.release(*task);
    }
    throw;
  }
  return {shared_from_this(), task};
}

void Core::make_room() {
  constexpr auto relaxed = std::memory_order_relaxed;
  const Index published = published_.load(relaxed);
  if (published - known_ended_.load(relaxed) < window) return;
  // The unfinished work may be waiting for this very thread.
  if (published - scheduler_.ended_count() >= window * 7 / 8 && !scheduler_.is_own_thread() &&
      !holds_access(nullptr)) {
    scheduler_.wait_for_ended_count(published - window * 3 / 4);
  }
  known_ended_.store(scheduler_.ended_count(), relaxed);
}

void Core::cancel() {
  planning([&] { failures_.cancel_through(planner_.last_id()); });
}

// Waiting

void Core::refuse_own_thread() const {
  if (scheduler_.is_own_thread()) {
    throw std::logic_error("a task or callback cannot wait; submit a task or use then()");
  }
}

bool Core::holds_access(const Request* request) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(held_, [&](const HeldAccess& held) {
    if (held.thread != std::this_thread::get_id()) return false;
    const Use& use = held.access->uses[0];
    return request == nullptr ||
           (use.array_id == request->array->host->array_id && overlap(use.box, request->box) &&
            (use.writes() || request->mode != Mode::read));
  });
}

void Core::check_may_wait(const Request* request) {
  refuse_own_thread();
  if (request != nullptr) validate("wait", *request);
  if (holds_access(request)) {
    throw std::logic_error("the wait would never end: this thread still holds a HostAccess");
  }
}

template <class Function>
Operation& Core::take_turn(const char* name, const Function& plan) {
  Operation* turn = nullptr;
  try {
    planning([&] { plan(*(turn = &pool_.acquire(Kind::task, Place::caller, name))); });
  } catch (...) {
    if (turn != nullptr) pool_.release(*turn);
    throw;
  }
  std::vector<const Operation*> own;
  if (const std::lock_guard lock(mutex_); !held_.empty()) {
    for (const HeldAccess& held : held_) {
      if (held.thread == std::this_thread::get_id() && held.access != turn)
        own.push_back(held.access);
    }
  }
  if (!scheduler_.wait_for_turn(*turn, own)) {
    std::fprintf(
        stderr,
        "plait: this thread would wait for ever (%s) for a task that waits for its HostAccess\n",
        name);
    std::abort();
  }
  if (tracer_) turn->started = Clock::now();
  return *turn;
}

void Core::close(Operation& access) {
  if (const std::lock_guard lock(mutex_); !held_.empty()) {
    std::erase_if(held_, [&](const HeldAccess& held) { return held.access == &access; });
  }
  if (tracer_) tracer_->add(tracer_->describe(access), access, access.started, Clock::now());
  scheduler_.end(access);
}

void Core::finish_turn(Operation& turn) {
  try {
    failures_.admit(turn);
    rethrow(turn);
  } catch (...) {
    close(turn);
    throw;
  }
}

Operation& Core::open(const Request& request) {
  validate("access", request);
  check_may_wait(&request);
  Operation& access = take_turn("access", [&](Operation& turn) {
    planner_.plan(turn, false, {&request, 1});
    held_.push_back({std::this_thread::get_id(), &turn});
  });
  finish_turn(access);
  return access;
}

void Core::wait_for(Operation& task) {
  if (task.outcome.load(std::memory_order_acquire) == Outcome::pending) {
    refuse_own_thread();
    close(take_turn("wait", [&](Operation& turn) { planner_.plan(turn, false, {}, task.ref()); }));
  }
  rethrow(task);
}

void Core::wait_for(ArrayState* array) {
  const Request whole{array, array != nullptr ? array->host->box : Box{}, Mode::update};
  check_may_wait(&whole);
  Operation& wait = take_turn("wait", [&](Operation& turn) { planner_.plan_wait(turn, *array); });
  finish_turn(wait);
  close(wait);
}

void Core::drain() {
  // Callbacks may submit more meanwhile.
  for (Index count = -1; count != published_.load();) {
    planning([&] {
      planner_.hand_back_all();
      count = published_.load() + std::ssize(planner_.planned());
    });
    scheduler_.wait_for_ended_count(count);
  }
}

void Core::wait_for_all() {
  check_may_wait(nullptr);
  drain();
  if (const std::exception_ptr error = failures_.take_error()) std::rethrow_exception(error);
}

void Core::shut_down() noexcept {
  try {
    wait_for_all();
  } catch (const std::logic_error& misuse) {
    std::fprintf(stderr, "plait: the context cannot wait for its tasks as it ends (%s)\n",
                 misuse.what());
    std::abort();
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the user asked for it
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plait: no wait saw this error: %s\n", error.what());
  }
  if (tracer_) tracer_->close(gpu());
}

}  // namespace plait::detail
