// The cost of a CPU task, and of compiling a program.
#include <fmt/format.h>

#include "benchmarks.hpp"
#include "measure.hpp"
#include "shapes.hpp"

#if __has_include(<taskflow/taskflow.hpp>)
#include <taskflow/taskflow.hpp>
#endif

namespace plait::bench {
namespace {

/// Seconds for each task, with the edges handed to it.
std::optional<double> time_taskflow([[maybe_unused]] const TaskShape& shape) {
#if __has_include(<taskflow/taskflow.hpp>)
  tf::Executor executor(available_threads());
  std::vector<float> rows(2 * row_length, 1);
  const auto run = [&] {
    std::vector<tf::AsyncTask> tasks(tiny_task_count), before;
    for (int i = 0; i < tiny_task_count; ++i) {
      before.clear();
      each_predecessor(shape, i, [&](int earlier) { before.push_back(tasks[earlier]); });
      const int row = shape.stencil ? i / shape.width % 2 : 0;
      float* from = &rows[row * row_length + 1 + i % shape.width];
      float* to = shape.stencil ? from + (row == 0 ? row_length : -row_length) : nullptr;
      tasks[i] = executor.silent_dependent_async(
          [from, to] { to != nullptr ? * to = (from[-1] + from[1]) / 2 : * from += 1; },
          before.begin(), before.end());
    }
    executor.wait_for_all();
  };
  return median_seconds(run, 31) / tiny_task_count;
#else
  return {};
#endif
}

double time_plait(const TaskShape& shape, int count) {
  Context ctx({.device = Device::cpu});
  const Rows rows(ctx);
  const auto run = [&] {
    submit_shape(shape, count, rows.arrays, [&](Index column, const auto&... accesses) {
      ctx.for_each("tiny", {column, column + 1}, TinyWork{}, accesses...);
    });
    ctx.wait();
  };
  return median_seconds(run, count > tiny_task_count ? 3 : 31) / count;
}

}  // namespace

void tasks_on_cpu() {
  print_heading("Tiny CPU tasks, each");
  for (const TaskShape& shape : task_shapes) {
    const double few = time_plait(shape, tiny_task_count);
    print_row(fmt::format("10,000 in {}", shape.name), few, "Taskflow", time_taskflow(shape));
    print_row(fmt::format("a million in {}", shape.name), time_plait(shape, 1'000'000), "10,000",
              few);
  }
}

void compiling() {
  print_heading("Compiling square, cube, add");
  const std::string source = PLAIT_SOURCE_DIR;
  const auto time = [&](std::vector<std::string> words) {
    const std::string object = built_file("square_cube_add.o");
    words.insert(words.end(), {"-std=c++20", "-O2", "-I", source + "/src", "-c",
                               source + "/examples/square_cube_add.cu", "-o", object});
    if (const auto cost = measure_process(words)) print_row(words[0], cost->seconds);
  };
  time({"nvcc", "-arch=sm_90", "--extended-lambda"});
  time({"g++", "-x", "c++"});
}

}  // namespace plait::bench
