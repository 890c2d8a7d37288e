// Stands in for cuda.cpp in a build without CUDA.
#include "plait/runtime/backend/gpu.hpp"
#include "plait/runtime/errors.hpp"
#include "plait/runtime/machine.hpp"

namespace plait {

std::vector<GpuInfo> find_gpus() {
  throw NoGpu("this plait was built without CUDA; install the CUDA 13 toolkit and rebuild");
}

namespace detail {

std::unique_ptr<Gpu> open_gpu() {
  find_gpus();
  return nullptr;
}

void launch_kernel(void* /*kernel*/, Grid /*grid*/, Stream /*stream*/, const void** /*arguments*/) {
  find_gpus();
}

ProfilerRange::ProfilerRange(const char* /*name*/) {}
ProfilerRange::~ProfilerRange() = default;

}  // namespace detail
}  // namespace plait
