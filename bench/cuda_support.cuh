// Plain CUDA, for the baselines.
#pragma once

#include <cuda/std/chrono>
#include <memory>
#include <stdexcept>
#include <vector>

#include "measure.hpp"
#include "plait/runtime/portable.hpp"

namespace plait::bench {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
std::shared_ptr<T> device_memory(Index count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return {memory, cudaFree};
}

template <class Duration = cuda::std::chrono::microseconds>
__global__ void busy_for(int time) {
  using Clock = cuda::std::chrono::system_clock;
  const auto end = Clock::now() + Duration(time);
  while (Clock::now() < end) {
  }
}

class Streams {
 public:
  explicit Streams(int count, int priority = 0) {
    for (cudaStream_t stream = nullptr; count-- > 0;
         streams_.emplace_back(stream, cudaStreamDestroy)) {
      check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority));
    }
  }
  cudaStream_t operator[](Index i) const { return streams_[i].get(); }

 private:
  std::vector<std::shared_ptr<CUstream_st>> streams_;
};

/// The median time from the first call that `enqueue` makes until the GPU is idle.
inline double seconds_until_idle(const std::function<void()>& enqueue, int repeats = 9) {
  return median_seconds(
      [&] {
        enqueue();
        check(cudaDeviceSynchronize());
        check(cudaGetLastError());
      },
      repeats);
}

/// The same for each of `calls` calls of a CUB function, which first gives the size of its scratch.
inline double seconds_with_scratch(const std::function<cudaError_t(void*, std::size_t&)>& call,
                                   int calls = 1) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  const auto scratch = device_memory<char>(bytes + 1);
  return seconds_until_idle([&] {
           for (int i = 0; i < calls; ++i) check(call(scratch.get(), bytes));
         }) /
         calls;
}

}  // namespace plait::bench
