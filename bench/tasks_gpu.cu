// The cost of a GPU task, launched or replayed, beside hand-written CUDA.
#include "benchmarks.hpp"
#include "cuda_support.cuh"
#include "measure.hpp"
#include "shapes.hpp"

namespace plait::bench {
namespace {

constexpr int repeats = 9;

__global__ void tiny(float* value) { *value += 1; }

/// Hand-written CUDA for a shape.
class ByHand {
 public:
  explicit ByHand(const TaskShape& shape) : shape_(shape), streams_(shape.width) {}

  double in_one_stream() const {
    return seconds_until_idle(
        [&] {
          for (int i = 0; i < tiny_task_count; ++i) tiny<<<1, 1, 0, streams_[0]>>>(value(i));
        },
        3);
  }

  double in_streams_with_events() const {
    std::vector<cudaEvent_t> events(2 * shape_.width);
    for (auto& event : events) check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    const auto event_of = [&](int task) { return events[task % events.size()]; };
    const double seconds = seconds_until_idle([&] {
      for (int i = 0; i < tiny_task_count; ++i) {
        const auto stream = streams_[i % shape_.width];
        each_predecessor(shape_, i, [&](int earlier) {
          if (earlier != i - shape_.width) cudaStreamWaitEvent(stream, event_of(earlier));
        });
        tiny<<<1, 1, 0, stream>>>(value(i));
        if (shape_.stencil) cudaEventRecord(event_of(i), stream);
      }
    });
    for (auto event : events) check(cudaEventDestroy(event));
    return seconds;
  }

  double as_graph() const {
    cudaGraph_t graph = nullptr;
    check(cudaGraphCreate(&graph, 0));
    std::vector<cudaGraphNode_t> nodes(tiny_task_count);
    for (int i = 0; i < tiny_task_count; ++i) {
      std::vector<cudaGraphNode_t> before;
      each_predecessor(shape_, i, [&](int earlier) { before.push_back(nodes[earlier]); });
      float* argument = value(i);
      void* arguments[] = {static_cast<void*>(&argument)};
      const cudaKernelNodeParams kernel{reinterpret_cast<void*>(tiny), 1, 1, 0, arguments, nullptr};
      check(cudaGraphAddKernelNode(&nodes[i], graph, before.data(), before.size(), &kernel));
    }
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph));
    const double seconds = seconds_until_idle([&] { cudaGraphLaunch(executable, streams_[0]); });
    check(cudaGraphExecDestroy(executable));
    check(cudaGraphDestroy(graph));
    return seconds;
  }

 private:
  float* value(int task) const { return values_.get() + task % shape_.width; }

  TaskShape shape_;
  Streams streams_;
  std::shared_ptr<float> values_ = device_memory<float>(row_length);
};

}  // namespace

void tasks_on_gpu() {
  for (const TaskShape& shape : task_shapes) {
    Context ctx({.device = Device::gpu});
    print_heading(std::string("Tiny tasks in ") + shape.name + " on the " + ctx.device_name() +
                  ", each");
    const Rows rows(ctx);
    const auto submit = [&](int count) {
      submit_shape(shape, count, rows.arrays, [&](Index column, const auto&... accesses) {
        ctx.for_each("tiny", {column, column + 1}, TinyWork{}, accesses...);
      });
    };
    const auto each = [&](int count, int times, const std::function<void()>& work) {
      return median_seconds([&] { work(), ctx.wait(); }, times) / count;
    };
    const ByHand by_hand(shape);
    // In turns, since the cost of a launch drifts by several percent.
    std::array<double, 7> own{}, plain{};
    for (std::size_t turn = 0; turn < own.size(); ++turn) {
      own[turn] = each(tiny_task_count, 3, [&] { submit(tiny_task_count); });
      plain[turn] = by_hand.in_one_stream() / tiny_task_count;
    }
    const double few = median(own);
    print_row("10,000", few, "plain launches, one stream", median(plain));
    if (shape.width > 1) {
      print_row("", few, "streams and events by hand",
                by_hand.in_streams_with_events() / tiny_task_count);
    }
    print_row("a million", each(1'000'000, 0, [&] { submit(1'000'000); }), "10,000", few);
    const Recording recording = ctx.record([&] { submit(tiny_task_count); });
    print_row("10,000 replayed", each(tiny_task_count, repeats, [&] { ctx.replay(recording); }),
              "a graph built by hand", by_hand.as_graph() / tiny_task_count);
  }
}

}  // namespace plait::bench
