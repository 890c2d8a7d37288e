// Nested work beside device-side launches, and beside what needs no nesting.
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <random>

#include "benchmarks.hpp"
#include "cuda_support.cuh"
#include "nested.hpp"
#include "plait/patterns/loop.hpp"

namespace plait::bench {
namespace {

constexpr double never = 1e9;

/// The least time over the cut-offs, and the one that gave it.
struct Tuned {
  Tuned(std::initializer_list<int> cut_offs, const std::function<double(int)>& time) {
    for (const int candidate : cut_offs) {
      if (const double own = time(candidate); own < seconds.value_or(never))
        seconds = own, cut_off = candidate;
    }
  }
  std::string name(const std::string& what) const {
    return what + ", cut-off " + std::to_string(cut_off);
  }

  std::optional<double> seconds;
  int cut_off = 0;
};

double seconds_or_never(const std::function<bool()>& work) {
  bool whole = true;
  const double seconds = seconds_of([&] { whole = work(); });
  return whole ? seconds : never;
}

void fan(Context& ctx) {
  print_heading("A 4-ary tree of empty jobs with joins, each job");
  const auto unused = ctx.array<int>(1);
  // A larger tree passes the most launches that may be pending.
  const double launches =
      median_of([] { return seconds_or_never([] { return fan_by_launches(8); }); }, 3);
  for (const int levels : {8, 10}) {
    const double seconds = median_seconds(
        [&] { run_jobs<Join>(ctx, "fan", {}, Fan{levels}, 1, unused.write()).wait(); });
    print_row(std::to_string(jobs_in_fan(levels)) + " jobs", seconds / jobs_in_fan(levels),
              "87381 device-side launches",
              launches < never ? std::optional(launches / jobs_in_fan(8)) : std::nullopt);
  }
}

void sorting(Context& ctx, Index count) {
  using quicksort::Key;
  print_heading("Quicksort of " + std::to_string(count) + " random 32-bit keys");
  std::vector<Key> input(count);
  std::ranges::generate(input, std::mt19937(1));
  const auto keys = device_memory<Key>(count), spare = device_memory<Key>(count);
  const auto original = device_memory<Key>(count);
  const auto copy = [&](Key* to, const Key* from) {
    check(cudaMemcpy(to, from, count * sizeof(Key), cudaMemcpyDefault));
    check(cudaDeviceSynchronize());
  };
  copy(original.get(), input.data());
  const auto time = [&](const std::function<bool()>& sort) {
    const double seconds =
        median_of([&] { return copy(keys.get(), original.get()), seconds_or_never(sort); }, 3);
    copy(input.data(), keys.get());
    return std::ranges::is_sorted(input) ? seconds : never;
  };
  const Array<Key> array = ctx.adopt(keys.get(), count);
  const auto cut_offs = {2048, 4096, 8192, 16384, 32768, 65536};
  const Tuned own(cut_offs, [&](int cut_off) {
    return time([&] { return quicksort::sort(ctx, array, cut_off).wait(), true; });
  });
  const Tuned launches(cut_offs, [&](int cut_off) {
    return time([&] { return sort_by_launches(keys.get(), spare.get(), count, cut_off); });
  });
  print_row(own.name("jobs"), own.seconds.value_or(never), launches.name("launches"),
            launches.seconds);
  const double radix = seconds_with_scratch([&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, original.get(), keys.get(), count);
  });
  print_row("", own.seconds.value_or(never), "CUB's radix sort", radix);
}

struct EveryPixel {
  mandelbrot::Scene scene;
  PLAIT_HD void operator()(Index x, Index y, mandelbrot::Picture to) const {
    to(x, y) = scene.rounds_at(x, y);
  }
};

void drawing(Context& ctx, int side, int rounds) {
  print_heading("The Mandelbrot set, " + std::to_string(side) + " pixels square, " +
                std::to_string(rounds) + " rounds");
  const auto memory = device_memory<int>(Index{side} * side);
  const Array<int> picture = ctx.adopt(memory.get(), {side, side});
  const auto cut_offs = {16, 32, 64, 128, 256, 512};
  const Tuned own(cut_offs, [&](int cut_off) {
    return median_seconds([&] { mandelbrot::draw(ctx, {side, rounds, cut_off}, picture).wait(); },
                          3);
  });
  const Tuned launches(cut_offs, [&](int cut_off) {
    return median_of(
        [&] {
          return seconds_or_never(
              [&] { return draw_by_launches({side, rounds, cut_off}, memory.get()); });
        },
        3);
  });
  const double flat = median_seconds(
      [&] {
        for_each<2>(ctx, "flat", picture.box(), EveryPixel{{side, rounds, 0}}, picture.write())
            .wait();
      },
      3);
  print_row(own.name("jobs"), own.seconds.value_or(never), launches.name("launches"),
            launches.seconds);
  print_row("", own.seconds.value_or(never), "one flat kernel", flat);
}

}  // namespace

void nested_on_gpu() {
  Context ctx({.device = Device::gpu});
  fan(ctx);
  for (const Index count : {1 << 20, 1 << 24}) sorting(ctx, count);
  drawing(ctx, 2048, 256);
  drawing(ctx, 16384, 512);
}

}  // namespace plait::bench
