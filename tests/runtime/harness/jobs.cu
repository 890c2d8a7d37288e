#include <cuda_runtime.h>

#include "runtime/harness/jobs.hpp"

namespace plait::test {
namespace {

template <class Work>
__global__ void job_kernel(Work work) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < work.count()) work(i);
}

__device__ std::uint64_t nanoseconds() {
  std::uint64_t time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void meet_kernel(volatile int* raise, const volatile int* await, volatile int* late) {
  constexpr std::uint64_t limit = 2'000'000'000;
  *raise = 1;
  __threadfence_system();
  for (const std::uint64_t start = nanoseconds(); *await == 0 && *late == 0;) {
    if (nanoseconds() - start > limit) *late = 1;
  }
}

__global__ void fault_kernel() { __trap(); }

struct Launcher {
  template <class Work>
  void operator()(const Work& work) const {
    if (work.count() == 0) return;
    const auto threads = static_cast<unsigned>(lesser(work.count(), 128));
    job_kernel<<<static_cast<unsigned>(ceil_div(work.count(), threads)), threads, 0, stream>>>(
        work);
  }
  void operator()(const Meet& meet) const {
    meet_kernel<<<1, 1, 0, stream>>>(meet.raise, meet.await, meet.late);
  }
  void operator()(Fault /*job*/) const { fault_kernel<<<1, 1, 0, stream>>>(); }
  void operator()(BadLaunch /*job*/) const {
    constexpr unsigned too_many_threads = 4096;
    fault_kernel<<<1, too_many_threads, 0, stream>>>();
  }

  cudaStream_t stream;
};

template <class... Kernel>
void load(Kernel*... kernels) {
  cudaFuncAttributes attributes{};
  (cudaFuncGetAttributes(&attributes, kernels), ...);
}

}  // namespace

void load_kernels() {
  load(job_kernel<Blend>, job_kernel<Mix>, job_kernel<Poke>, job_kernel<Reach>, meet_kernel,
       fault_kernel);
}

void launch_kernel(Stream stream, const Job& job) { std::visit(Launcher{stream}, job); }

}  // namespace plait::test
