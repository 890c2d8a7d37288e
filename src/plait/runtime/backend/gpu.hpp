#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "plait/runtime/backend/transfer.hpp"
#include "plait/runtime/body.hpp"
#include "plait/runtime/task.hpp"

namespace plait::detail {

/// An event, destroyed with its last owner.
using Event = std::shared_ptr<void>;

/// It holds if the flag is not 0 and every alarm is.
struct Condition {
  static constexpr std::size_t most_alarms = 32;

  const int* flag = nullptr;
  const int* alarms[most_alarms + 1] = {};  // up to the first null
};

/// A graph of GPU work, built node by node from what bodies put on a stream.
class GpuGraph {
 public:
  virtual ~GpuGraph() = default;
  /// Adds what `body` enqueues, to run after the nodes numbered `after`. Nodes count from 0.
  virtual void add(Body& body, const Binding* bindings, Priority priority,
                   std::span<const int> after) = 0;
  /// Adds a node that runs a graph if the condition holds, and a second, if given, if not. With
  /// `repeats` the first runs again and again while it holds. The functions fill those graphs.
  virtual void add_conditional(const Condition& condition, bool repeats,
                               std::span<const std::function<void(GpuGraph&)>> branches,
                               std::span<const int> after) = 0;
  /// No node may be added after the first launch.
  virtual void launch(Stream stream) = 0;
};

/// The calls that the runtime makes of a GPU. It decides nothing. Any thread may call it, and
/// calls throw GpuFault once a kernel has faulted.
class Gpu {
 public:
  virtual ~Gpu() = default;

  virtual std::string name() const = 0;
  virtual Index free_memory() const = 0;
  /// Each of the runtime's threads calls this first.
  virtual void attach_thread() = 0;
  /// Makes this the GPU of a user's thread, for as long as the result is kept.
  virtual std::shared_ptr<void> visit() { return nullptr; }

  /// The stream lives as long as the Gpu.
  virtual Stream create_stream(Priority priority) = 0;
  virtual Event create_event(bool timed) = 0;
  virtual void record(const Event& event, Stream stream) = 0;
  virtual void wait(Stream stream, const Event& event) = 0;
  virtual bool reached(const Event& event) = 0;
  virtual void synchronize(const Event& event) = 0;
  /// Waits for a stream whatever errors there are.
  virtual void let_finish(Stream stream) noexcept = 0;
  virtual double seconds_between(const Event& start, const Event& end) = 0;

  /// In stream order.
  virtual void* allocate(Index bytes, Stream stream) = 0;
  virtual void free(void* memory, Stream stream) = 0;
  virtual void copy(const Transfer& transfer, Stream stream) = 0;
  /// Throws if a launch by this thread was refused.
  virtual void check_launch() = 0;
  /// Forgets such an error, unless it is a fault, which it throws.
  virtual void clear_error() = 0;

  /// Host memory that kernels and the copy engines reach directly.
  virtual std::shared_ptr<void> allocate_pinned(Index bytes) = 0;
  /// Makes other memory so, until the handle is dropped. Null if it cannot.
  virtual std::shared_ptr<void> pin(void* /*memory*/, Index /*bytes*/) { return {}; }
  virtual bool is_pinned(const void* memory, Index bytes) = 0;
  virtual bool is_device_memory(const void* memory) = 0;

  virtual std::unique_ptr<GpuGraph> create_graph() = 0;
};

/// Throws NoGpu, saying why.
std::unique_ptr<Gpu> open_gpu();

/// A range that Nsight shows, for the calling thread.
class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();  // NOLINT(performance-trivially-destructible): not so with CUDA
};

}  // namespace plait::detail
