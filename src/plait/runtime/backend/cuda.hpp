// What the files of the CUDA executor share.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "plait/runtime/backend/gpu.hpp"
#include "plait/runtime/cuda_check.hpp"

namespace plait::detail {

template <auto destroy>
struct Destroy {
  void operator()(auto* handle) const { destroy(handle); }
};
template <class Handle, auto destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<destroy>>;
using OwnedStream = Owned<cudaStream_t, cudaStreamDestroy>;

OwnedStream create_cuda_stream(Priority priority);
std::unique_ptr<GpuGraph> create_cuda_graph();

}  // namespace plait::detail
