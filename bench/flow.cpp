// The blast cases, from their first grid to their end, with no outputs.
#include <fmt/format.h>

#include <cmath>

#include "benchmarks.hpp"
#include "measure.hpp"
#include "plait/flow/gas/case.hpp"

namespace plait::bench {
namespace {

using namespace flow;

struct Timed {
  double seconds, bytes_a_cell;
  Snapshot end;
};

Timed timed(Context& ctx, const Case& problem, bool host_decides = false, bool in_packs = true) {
  Timed result{};
  const auto sample = [&] {
    Simulation simulation(ctx, problem.grid, problem.gas.scheme(ctx, in_packs),
                          {.host_decides = host_decides});
    problem.start(simulation);
    const double seconds = seconds_of([&] { simulation.advance(problem.until); });
    result.bytes_a_cell =
        1.0 * simulation.pool_bytes() / simulation.leaf_count() / block_cells(problem.grid.axes);
    if (result.end.leaves.empty()) result.end = simulation.snapshot();
    return seconds;
  };
  result.seconds = median_of(sample, 1);
  return result;
}

void print_rate(const std::string& name, const Timed& run) {
  fmt::print("  {}: {:.0f} M updates/s; {} steps, {} regrids; {:.0f} bytes a cell at the end\n",
             name, run.end.moment.cell_updates / run.seconds / 1e6, run.end.moment.steps,
             run.end.moment.regrids, run.bytes_a_cell);
}

/// The mean difference in density, which is 1 on average.
double difference(const Snapshot& adaptive, int levels, const Snapshot& uniform, int roots) {
  double sum = 0;
  for (std::size_t leaf = 0; leaf < uniform.leaves.size(); ++leaf) {
    const Place at = uniform.leaves[leaf].at;
    for (int up = 0; up <= levels; ++up) {
      const Block block{levels - up, {at[0] >> up, at[1] >> up, at[2] >> up}};
      const auto found = std::lower_bound(adaptive.leaves.begin(), adaptive.leaves.end(), block);
      if (found == adaptive.leaves.end() || *found != block) continue;
      for (int cell = 0; cell < 512; ++cell) {
        const Place fine = uniform.leaves[leaf].cell(3, cell);
        const int coarse = (fine[0] >> up) % 8 + (fine[1] >> up) % 8 * 8 + (fine[2] >> up) % 8 * 64;
        sum +=
            std::abs(adaptive.of(found - adaptive.leaves.begin())[coarse] - uniform.of(leaf)[cell]);
      }
    }
  }
  return sum / std::pow(8.0 * roots, 3);
}

}  // namespace

void flow_on_gpu() {
  print_heading("The gas solver on the GPU, float64");
  Context ctx({.device = Device::gpu});
  Case flat = read_case("blast");
  const int levels = std::exchange(flat.grid.levels, 0);
  flat.set_cells(256);
  const Timed uniform = timed(ctx, flat);
  print_row("3D uniform, 256^3", uniform.seconds);
  print_rate("uniform", uniform);
  for (const char* name : {"blast", "blast2d", "double-mach"}) {
    const Case problem = read_case(name);
    const Timed adaptive = timed(ctx, problem);
    print_row(name, adaptive.seconds, "the host decides", timed(ctx, problem, true).seconds);
    print_rate(name, adaptive);
    if (problem.grid.axes == 2) continue;
    print_row(name, adaptive.seconds, "uniform", uniform.seconds);
    fmt::print("  density differs from the uniform run's by {:.2g}%\n",
               100 * difference(adaptive.end, levels, uniform.end, flat.grid.roots[0]));
  }
}

void flow_on_cpu() {
  print_heading("The gas solver on one CPU thread, float64");
  Context ctx({.device = Device::cpu, .threads = 1});
  for (const char* name : {"blast", "riemann2d"}) {
    Case problem = read_case(name);
    problem.grid.levels = 1, problem.until /= 3;
    print_row(name, timed(ctx, problem).seconds, "cell by cell",
              timed(ctx, problem, false, false).seconds);
  }
}

}  // namespace plait::bench
