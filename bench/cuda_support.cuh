// Plain CUDA, for the baselines.
#pragma once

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

}  // namespace plait::bench
