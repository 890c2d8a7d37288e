// What the benchmarks of nested work share with their baseline of device-side launches.
#pragma once

#include "mandelbrot.hpp"
#include "quicksort.hpp"

namespace plait::bench {

struct Join {
  PLAIT_HD void operator()(auto&, Index, const View<int>&) const {}
};

/// A 4-ary tree of jobs that do nothing else, with a join for each that has children.
struct Fan {
  int levels;

  PLAIT_HD void operator()(auto& job, Index, const View<int>&) const {
    if (levels == 0) return;
    for (int i = 0; i < 4; ++i) job.spawn(Fan{levels - 1});
    job.then(Join{});
  }
};

constexpr Index jobs_in_fan(int levels) { return ((Index{4} << 2 * levels) - 1) / 3; }

/// Each runs the same jobs as kernels that launch kernels, and waits. False if a launch was lost.
bool fan_by_launches(int levels);
bool sort_by_launches(quicksort::Key* keys, quicksort::Key* spare, Index count, int cut_off);
bool draw_by_launches(const mandelbrot::Scene& scene, int* picture);

}  // namespace plait::bench
