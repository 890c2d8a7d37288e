// Flat patterns beside CUB, and composed ones beside their floors.
#include <cub/device/device_for.cuh>
#include <thread>

#include "benchmarks.hpp"
#include "cuda_support.cuh"
#include "heat.hpp"
#include "plait/patterns/pipeline.hpp"
#include "plait/patterns/reduce.hpp"
#include "plait/patterns/scan.hpp"

namespace plait::bench {
namespace {

template <class T>
struct Triad {
  PLAIT_HD void operator()(Index i, View<const T> x, View<T> y) const { y[i] = 2 * x[i] + y[i]; }
  PLAIT_HD void operator()(Index i, Index j, View<const T> x, View<T> y) const {
    y(i, j) = 2 * x(i, j) + y(i, j);
  }
};
template <class T>
struct RawTriad {
  const T* x;
  T* y;
  __device__ void operator()(Index i) const { y[i] = 2 * x[i] + y[i]; }
};
template <class T>
struct Scatter {
  PLAIT_HD void operator()(Index i, View<T> x) const { x[i] = static_cast<T>(i * 2654435761 % 7); }
};
template <class T>
struct Element {
  PLAIT_HD T operator()(Index i, View<const T> x) const { return x[i]; }
};

template <class T>
void flat(Context& ctx, const std::string& type) {
  constexpr Index side = 1 << 14, count = side * side;
  constexpr int calls = 50;  // in a row, as in a program
  const auto in = device_memory<T>(count), out = device_memory<T>(count);
  const auto own = [&](const std::function<void()>& submit) {
    return median_seconds([&] {
             for (int i = 0; i < calls; ++i) submit();
             ctx.wait();
           }) /
           calls;
  };
  const auto cub = [&](const auto& call) { return seconds_with_scratch(call, calls); };
  const double loop = cub([&](void* scratch, std::size_t& bytes) {
    return cub::DeviceFor::Bulk(scratch, bytes, count, RawTriad<T>{in.get(), out.get()});
  });
  {
    const auto x = ctx.adopt(in.get(), {side, side}), y = ctx.adopt(out.get(), {side, side});
    ctx.for_each("fill", count, Scatter<T>{}, x.write());
    print_row("loop over two axes, " + type,
              own([&] { for_each<2>(ctx, "loop", x.box(), Triad<T>{}, x.read(), y.update()); }),
              "CUB", loop);
  }
  const auto x = ctx.adopt(in.get(), count), y = ctx.adopt(out.get(), count);
  print_row("loop, " + type,
            own([&] { ctx.for_each("loop", count, Triad<T>{}, x.read(), y.update()); }), "CUB",
            loop);
  const double sum = cub([&](void* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, in.get(), out.get(), count);
  });
  print_row("reduce, " + type,
            own([&] { reduce(ctx, "sum", x.read(), y.write({0, 1}), 0, Plus{}); }), "CUB", sum);
  print_row("transform_reduce, " + type, own([&] {
              transform_reduce(ctx, "sum", count, y.write({0, 1}), 0, Plus{}, Element<T>{},
                               x.read());
            }),
            "CUB's plain sum", sum);
  print_row("scan, " + type, own([&] { scan(ctx, "scan", x.read(), y.write(), 0, Plus{}); }), "CUB",
            cub([&](void* scratch, std::size_t& bytes) {
              return cub::DeviceScan::InclusiveSum(scratch, bytes, in.get(), out.get(), count);
            }));
}

__global__ void count_down(int* left) { *left -= 1; }
__global__ void nudge(float* values) { values[threadIdx.x] += 1; }

void decided_loop(Context& ctx) {
  constexpr int rounds = 2000;
  print_heading("A loop of three small kernels and a test, each round");
  const auto left = ctx.array<int>(1);
  const auto values = ctx.array<float>(256);
  const auto step = [](Stream stream, View<float> v) { nudge<<<1, 256, 0, stream>>>(v.data()); };
  const double own = median_seconds([&] {
    ctx.set(left, rounds);
    ctx.repeat_while("loop", left,
                     [&] {
                       ctx.on_stream("nudge", step, values.update());
                       ctx.on_stream("nudge", step, values.update());
                       ctx.on_stream(
                           "count",
                           [](Stream stream, View<int> v, auto) {
                             count_down<<<1, 1, 0, stream>>>(v.data());
                           },
                           left.update(), values.read());
                     })
        .wait();
  });

  const Streams streams(1);
  const auto device_left = device_memory<int>(1);
  const auto device_values = device_memory<float>(256);
  const auto note = ctx.note();  // pinned
  int* const seen = static_cast<int*>(note.get());
  const double asking = seconds_until_idle(
      [&] {
        *seen = rounds;
        check(cudaMemcpy(device_left.get(), seen, sizeof(int), cudaMemcpyDefault));
        while (*seen != 0) {
          for (int i = 0; i < 2; ++i) nudge<<<1, 256, 0, streams[0]>>>(device_values.get());
          count_down<<<1, 1, 0, streams[0]>>>(device_left.get());
          cudaMemcpyAsync(seen, device_left.get(), sizeof(int), cudaMemcpyDefault, streams[0]);
          check(cudaStreamSynchronize(streams[0]));
        }
      },
      5);
  print_row("decided on the GPU", own / rounds, "asking the host", asking / rounds);
}

void pipeline(Context& ctx) {
  using namespace std::chrono_literals;
  constexpr Index items = 200, size = 1 << 20;
  constexpr int in_flight = 4;
  print_heading("A pipeline of 200 items of 4 MiB: read 1 ms, compute 2 ms, write 1.5 ms");
  const auto buffers = ctx.array<float>({size, in_flight});
  const auto slot = [](const Item& item) { return Range{item.slot, item.slot + 1}; };
  Pipeline stages(ctx, in_flight);
  stages.serial("compute", [&](const Item& item) {
    const auto compute = [](Stream stream, auto) { busy_for<<<1, 32, 0, stream>>>(2000); };
    return ctx.on_stream(item.label, compute, buffers.update(all, slot(item)));
  });
  stages.serial("write", [&](const Item& item) {
    return ctx.on_host(
        item.label, [](auto) { std::this_thread::sleep_for(1500us); },
        buffers.read(all, slot(item)));
  });
  PipelineReport report;
  const double seconds = median_seconds(
      [&] {
        report = stages.run("read", [&](const Item& item) {
          const auto held = ctx.access(buffers.write(all, slot(item)));
          std::this_thread::sleep_for(1ms);
          return item.number < items ? size : 0;
        });
      },
      1);
  print_row("all of it", seconds, "its slowest stage, " + report.slowest().name,
            report.slowest().seconds);
}

struct Skip {
  PLAIT_HD void operator()(Index, View<const float>, View<float>) const {}
};

void tiles() {
  constexpr Index side = 1 << 14, count = side * side, slab = 4 << 20;
  print_heading("A heat step on 1 GiB of pageable memory, with a budget of a tenth of that");
  std::vector<float> plate(count, 1), next(count, 1);
  const auto time = [&](Index budget, const auto& submit) {
    Context ctx({.device = Device::gpu, .device_memory = budget});
    const auto from = ctx.borrow(plate.data(), {side, side}),
               to = ctx.borrow(next.data(), {side, side});
    return median_seconds([&] { submit(ctx, from, to), ctx.wait(); }, 5);
  };
  const double copies = time(0, [](Context& ctx, const auto& from, const auto& to) {
    for (Index y = 0; y < side; y += slab / side) {
      ctx.for_each("skip", 1, Skip{}, from.read(all, {y, y + slab / side}),
                   to.write(all, {y, y + slab / side}));
    }
  });
  const double tiled =
      time(count * sizeof(float) / 10, [](Context& ctx, const auto& from, const auto& to) {
        for_each_tile<2>(ctx, "diffuse", from, to, {1, 1}, Diffuse{side});
      });
  print_row("in tiles", tiled, "the copies alone, no budget", copies);
}

}  // namespace

void patterns_on_gpu() {
  Context ctx({.device = Device::gpu});
  print_heading("2^28 elements on the " + ctx.device_name());
  flat<float>(ctx, "float");
  flat<int>(ctx, "int");
  decided_loop(ctx);
  pipeline(ctx);
  tiles();
}

}  // namespace plait::bench
