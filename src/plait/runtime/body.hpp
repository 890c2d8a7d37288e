// Type erasure for the code of a task. Users' files instantiate only what is here.
#pragma once

#include <cstddef>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "plait/runtime/parallel.hpp"
#include "plait/runtime/task.hpp"
#include "plait/runtime/view.hpp"

namespace plait::detail {

class GpuGraph;

/// A part of a task that the timeline shows by itself, in seconds from the task's start.
struct Phase {
  std::string name;
  int row;
  double start, end;
};

/// Where a body goes in a graph: after the nodes with these numbers.
struct GraphPlace {
  Priority priority;
  std::span<const int> after;
};

class Body {
 public:
  virtual ~Body() = default;
  /// Each gets a binding for every access, in the order declared.
  virtual void run_on_cpu(const Binding* /*bindings*/) {}
  virtual void run_on_gpu(Stream /*stream*/, const Binding* /*bindings*/) {}
  /// Adds one node, by default of what run_on_gpu enqueues.
  virtual void add_to(GpuGraph& graph, const Binding* bindings, const GraphPlace& place);
  /// Equal for bodies of one type that do the same on the GPU, as far as can be told.
  virtual std::optional<std::size_t> likeness() const { return {}; }
  /// Adds the words, in notes, that turn non-zero as soon as the work has failed.
  virtual void list_alarms(std::vector<const int*>& /*alarms*/) const {}
  /// Once the work has ended. Throwing fails the task and what has come to depend on it.
  virtual void conclude(std::vector<Phase>& /*phases*/) {}
};

/// A body on the submitter's stack, and how to move it to where the runtime keeps it.
struct BodySource {
  template <class B>
  explicit BodySource(B& source)
      : body(&source),
        bytes(sizeof(B)),
        alignment(alignof(B)),
        on_cpu(B::on_cpu),
        on_gpu(B::on_gpu),
        move_to([](Body* from, void* place) -> Body* {
          B& moved = *static_cast<B*>(from);
          return place != nullptr ? new (place) B(std::move(moved)) : new B(std::move(moved));
        }) {}

  Body* body;
  std::size_t bytes;
  std::size_t alignment;
  bool on_cpu;
  bool on_gpu;
  Body* (*move_to)(Body* from, void* place);  // to the heap if `place` is null
};

/// Calls `function(leading..., View<T>...)`.
template <class... T, class Function, class... Leading>
void call_with_views(Function&& function, [[maybe_unused]] const Binding* bindings,
                     Leading... leading) {
  [&]<std::size_t... i>(std::index_sequence<i...>) {
    function(leading..., View<T>(bindings[i])...);
  }(std::index_sequence_for<T...>{});
}

template <class... T>
bool is_checked(const Binding* bindings) {
  return sizeof...(T) > 0 && bindings->stray != nullptr;
}

template <class T>
std::size_t hash_of_bytes(const T& value) {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(&value), std::is_empty_v<T> ? 0 : sizeof value});
}

/// Stands for the body that a task lacks.
struct NoBody {};

template <class Cpu, class Gpu, class... T>
class FunctionBody final : public Body {
 public:
  static constexpr bool on_cpu = !std::is_same_v<Cpu, NoBody>;
  static constexpr bool on_gpu = !std::is_same_v<Gpu, NoBody>;

  FunctionBody(Cpu cpu, Gpu gpu) : cpu_(std::move(cpu)), gpu_(std::move(gpu)) {}

  void run_on_cpu([[maybe_unused]] const Binding* bindings) override {
    if constexpr (on_cpu) call_with_views<T...>(cpu_, bindings);
  }
  void run_on_gpu([[maybe_unused]] Stream stream,
                  [[maybe_unused]] const Binding* bindings) override {
    if constexpr (on_gpu) call_with_views<T...>(gpu_, bindings, stream);
  }

  std::optional<std::size_t> likeness() const override {
    return std::is_trivially_copyable_v<Gpu> ? std::optional(hash_of_bytes(gpu_)) : std::nullopt;
  }

 private:
  Cpu cpu_;
  Gpu gpu_;
};

struct Grid {
  unsigned blocks, threads_x, threads_y = 1;
};

/// Launches through the driver, which is a tenth cheaper than <<<>>>. `kernel` is a cudaKernel_t.
/// Only the issuing thread may call it.
void launch_kernel(void* kernel, Grid grid, Stream stream, const void** arguments);

#ifdef __CUDACC__
inline constexpr int loop_block_size = 256;

/// Items for each thread. Once every multiprocessor has many blocks, starting them takes the time.
constexpr int loop_steps(Index count) { return count >= 1 << 22 ? 4 : 1; }

/// Null if CUDA cannot load the kernel; its last error then says why.
template <auto kernel>
void* handle_of() {
  thread_local cudaKernel_t handle = nullptr;
  if (handle == nullptr) cudaGetKernel(&handle, kernel);
  return handle;
}

template <bool checked, class Function, class... T>
__global__ void __launch_bounds__(loop_block_size)
    loop_kernel(Range range, int steps, Function function, View<T>... views) {
  Index i = range.begin + Index{blockIdx.x} * steps * loop_block_size + threadIdx.x;
  for (; steps > 0 && i < range.end; --steps, i += loop_block_size) {
    function(i, (checked ? views : views.unchecked())...);
  }
}

// Part of a loop's type, so that the linker keeps g++'s and nvcc's versions of it apart.
using Compiler = std::true_type;
#else
using Compiler = std::false_type;
#endif

template <class CompiledForGpu, class Function, class... T>
class LoopBody final : public Body {
 public:
  static constexpr bool on_cpu = true;
  static constexpr bool on_gpu = CompiledForGpu::value;

#ifdef __NVCC__
  static_assert(!__nv_is_extended_device_lambda_closure_type(Function),
                "mark the lambda PLAIT_HD, not __device__, since it may run on the CPU");
#endif

  LoopBody(Range range, Function function) : range_(range), function_(std::move(function)) {}

  void run_on_cpu(const Binding* bindings) override {
    call_with_views<T...>(
        [&](const View<T>&... views) {
          parallel_for(range_, [&](Range piece) {
            is_checked<T...>(bindings) ? loop(piece, views...) : loop(piece, views.unchecked()...);
          });
        },
        bindings);
  }

#ifdef __CUDACC__
  void run_on_gpu(Stream stream, const Binding* bindings) override {
    const auto kernel = is_checked<T...>(bindings)
                            ? handle_of<loop_kernel<true, Function, T...>>()
                            : handle_of<loop_kernel<false, Function, T...>>();
    const int steps = loop_steps(range_.size());
    constexpr Index most_per_launch = Index{loop_block_size} << 30;
    call_with_views<T...>(
        [&](const View<T>&... views) {
          for (Index begin = range_.begin; begin < range_.end; begin += most_per_launch) {
            const Range piece{begin, lesser(range_.end, begin + most_per_launch)};
            const auto blocks =
                static_cast<unsigned>(ceil_div(piece.size(), steps * loop_block_size));
            const auto threads = static_cast<unsigned>(lesser(piece.size(), loop_block_size));
            const void* arguments[] = {&piece, &steps, &function_, &views...};
            launch_kernel(kernel, {blocks, threads}, stream, arguments);
          }
        },
        bindings);
  }
#endif

  std::optional<std::size_t> likeness() const override {
    // nvcc's wrapper of a lambda holds an address that differs in every copy.
    return range_.size() + (std::is_trivially_copyable_v<Function> ? hash_of_bytes(function_) : 0);
  }

 private:
  // Views by value: the loop's stores cannot alias them, so it vectorises.
  [[gnu::always_inline]] void loop(Range piece, const View<T>... views) const {
    for (Index i = piece.begin; i < piece.end; ++i) function_(i, views...);
  }

  Range range_;
  Function function_;
};

}  // namespace plait::detail
