// Concurrent kernels, copies and priorities, beside hand-written CUDA.
#include <thread>

#include "benchmarks.hpp"
#include "cuda_support.cuh"
#include "measure.hpp"

namespace plait::bench {
namespace {

__global__ void add_one(float* values, Index count) {
  const Index i = blockIdx.x * Index{blockDim.x} + threadIdx.x;
  if (i < count) values[i] += 1;
}

void launch_add_one(Stream stream, float* values, Index count) {
  add_one<<<ceil_div(count, 256), 256, 0, stream>>>(values, count);
}

void independent_chains() {
  constexpr int chains = 64, links = 20, microseconds = 200;
  print_heading("64 chains of 20 kernels of 200 us");
  const Streams streams(chains);
  const double by_hand = seconds_until_idle([&] {
    for (int i = 0; i < chains * links; ++i)
      busy_for<<<1, 32, 0, streams[i % chains]>>>(microseconds);
  });
  const auto time = [&](int most_streams, bool interleaved) {
    Context ctx({.device = Device::gpu, .streams = most_streams});
    const Array<int> tokens = ctx.array<int>(chains);
    const auto link = [](Stream stream, View<int>) {
      busy_for<<<1, 32, 0, stream>>>(microseconds);
    };
    return median_seconds(
        [&] {
          for (int i = 0; i < chains * links; ++i) {
            const Index chain = interleaved ? i % chains : i / links;
            ctx.on_stream("link", link, tokens.update({chain, chain + 1}));
          }
          ctx.wait();
        },
        most_streams == chains ? 11 : 1);
  };
  print_row("submitted interleaved", time(chains, true), "64 streams by hand", by_hand);
  print_row("submitted chain by chain", time(chains, false), "64 streams by hand", by_hand);
  for (const int count : {1, 4, 16}) {
    print_row("the same with .streams = " + std::to_string(count), time(count, false));
  }
}

void round_trip() {
  constexpr Index count = Index{908} << 18, slab = 4 << 20;
  print_heading("908 MiB up, through a kernel and back");
  std::vector<float> values(count, 1);
  const auto on_device = device_memory<float>(count);
  const double plain = seconds_until_idle(
      [&] {
        check(cudaMemcpy(on_device.get(), values.data(), count * sizeof(float), cudaMemcpyDefault));
        launch_add_one(nullptr, on_device.get(), count);
        check(cudaMemcpy(values.data(), on_device.get(), count * sizeof(float), cudaMemcpyDefault));
      },
      3);

  Context ctx({.device = Device::gpu});
  const auto time = [&](Index step) {
    return median_seconds([&] {
      const Array<float> array = ctx.borrow(values);
      for (Index begin = 0; begin < count; begin += step) {
        const auto kernel = [](Stream stream, View<float> part) {
          launch_add_one(stream, part.data(), part.size());
        };
        ctx.on_stream("add", kernel, array.update({begin, lesser(begin + step, count)}));
      }
      ctx.wait();
    });
  };
  print_row("pageable, in tasks of 16 MiB", time(slab), "cudaMemcpy", plain);
  print_row("pageable, in one task", time(count), "cudaMemcpy", plain);
  print_row(
      "pinning it (cudaHostRegister)", seconds_of([&] {
        check(cudaHostRegister(values.data(), count * sizeof(float), cudaHostRegisterDefault));
      }));
  const Streams streams(4);
  const double by_hand = seconds_until_idle([&] {
    for (Index begin = 0; begin < count; begin += slab) {
      const Index size = lesser(slab, count - begin);
      const auto stream = streams[begin / slab % 4];
      float *host = values.data() + begin, *device = on_device.get() + begin;
      cudaMemcpyAsync(device, host, size * sizeof(float), cudaMemcpyDefault, stream);
      launch_add_one(stream, device, size);
      cudaMemcpyAsync(host, device, size * sizeof(float), cudaMemcpyDefault, stream);
    }
  });
  print_row("pinned, in tasks of 16 MiB", time(slab), "4 streams by hand", by_hand);
  check(cudaHostUnregister(values.data()));
}

void urgent_task() {
  print_heading("A tiny task behind 20 ms of blocks of 20 us, from submitting to its end");
  Context ctx({.device = Device::gpu});
  const int blocks = find_gpus()[0].multiprocessors * 2 * 1000;
  const auto flood = [=](Stream stream) { busy_for<<<blocks, 1024, 0, stream>>>(20); };
  const auto probe = [](Stream stream) { busy_for<<<1, 32, 0, stream>>>(0); };
  const auto behind = [](const auto& start, const auto& tiny, const auto& finish) {
    return median_of(
        [&] {
          start();
          std::this_thread::sleep_for(std::chrono::milliseconds(2));
          const double seconds = seconds_of(tiny);
          finish();
          return seconds;
        },
        9);
  };
  const auto latency = [&](Priority priority) {
    return behind([&] { ctx.on_stream("flood", flood); },
                  [&] { ctx.on_stream({"probe", priority}, probe).wait(); }, [&] { ctx.wait(); });
  };
  const Streams normal(1), urgent(1, -100);  // clamped to the most urgent
  const double by_hand =
      behind([&] { flood(normal[0]); }, [&] { probe(urgent[0]), cudaStreamSynchronize(urgent[0]); },
             [] { check(cudaDeviceSynchronize()); });
  const double with_priority = latency(Priority::urgent);
  print_row("urgent", with_priority, "without priority", latency(Priority::normal));
  print_row("", with_priority, "a priority stream by hand", by_hand);
}

}  // namespace

void overlap_on_gpu() {
  independent_chains();
  round_trip();
  urgent_task();
}

}  // namespace plait::bench
