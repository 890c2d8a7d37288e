// Prints plait's figures beside their baselines: all of them, or the groups named.
#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "analyses.hpp"
#include "benchmarks.hpp"
#include "measure.hpp"
#include "plait/kernel/level.hpp"

namespace {

using namespace plait;

struct Group {
  std::string_view name;
  void (*run)();
  bool needs_gpu;
};

constexpr Group groups[] = {
    {"survey-cpu", bench::survey_on_cpu, false},
    {"reho-command", bench::reho_commands, false},
    {"reho-cpu", bench::reho_on_cpu, false},
    {"tasks-cpu", bench::tasks_on_cpu, false},
    {"compiling", bench::compiling, false},
    {"patterns-cpu", bench::patterns_on_cpu, false},
    {"analyses-cpu", bench::analyses_on_cpu, false},
    {"denoise-command", bench::denoise_commands, false},
    {"study", bench::study, false},
    {"flow-cpu", bench::flow_on_cpu, false},
#ifdef PLAIT_HAS_CUDA
    {"survey-gpu", bench::survey_on_gpu, true},
    {"patterns-gpu", bench::patterns_on_gpu, true},
    {"nested", bench::nested_on_gpu, true},
    {"reho-gpu", bench::reho_on_gpu, true},
    {"tasks-gpu", bench::tasks_on_gpu, true},
    {"overlap", bench::overlap_on_gpu, true},
    {"analyses-gpu", bench::analyses_on_gpu, true},
    {"flow-gpu", bench::flow_on_gpu, true},
#endif
};

void run(const Group& group) {
  try {
    if (group.needs_gpu) find_gpus();
  } catch (const NoGpu& reason) {
    return fmt::print("\n{} skipped: {}\n", group.name, reason.what());
  }
  group.run();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string_view> wanted(argv + 1, argv + argc);
  if (argc > 3 && wanted[0] == bench::measure_flag) {
    return bench::measure_and_print({argv + 2, argv + argc});
  }
#ifdef PLAIT_HAS_CUDA
  if (argc == 2 && wanted[0] == bench::start_cuda_flag)
    return bench::gpu_memory(1, nullptr) ? 0 : 1;
#endif
  for (const std::string_view name : wanted) {
    if (std::ranges::count(groups, name, &Group::name) > 0) continue;
    fmt::print(stderr, "'{}' is not one of:", name);
    for (const Group& group : groups) fmt::print(stderr, " {}", group.name);
    fmt::print(stderr, "\n");
    return 2;
  }
  fmt::print("{} CPU threads ({}). Medians; the last column is the baseline's time over plait's.\n",
             available_threads(), name_of(simd_level()));
  for (const Group& group : groups) {
    if (wanted.empty() || std::ranges::count(wanted, group.name) > 0) run(group);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
