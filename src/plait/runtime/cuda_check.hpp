#pragma once

#include <cuda_runtime_api.h>

#include <source_location>

namespace plait::detail {

/// Throws GpuFault if the error is one that ends all GPU work, else OutOfMemory or Error.
void check(cudaError_t status, std::source_location where = std::source_location::current());

}  // namespace plait::detail
