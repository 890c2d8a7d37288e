// The baseline for nested work: CUDA's dynamic parallelism, running the same job types. A child is
// a fire-and-forget launch, and a continuation a tail launch.
#include "cuda_support.cuh"
#include "nested.hpp"

namespace plait::bench {
namespace {

constexpr int most_pending_launches = 1 << 17;
constexpr int pool_units = 1 << 20;

__device__ int launches_lost;
__device__ int pool_used;
__device__ int4 pool[pool_units];

template <class Job, class... T>
__global__ void job_kernel(Job job, Index items, View<T>... views);

template <class Job, class... T>
PLAIT_HD void launch(const Job& job, Index items, cudaStream_t stream, const View<T>&... views) {
  constexpr bool by_team = detail::is_team_job<Job>;
  const Index threads = by_team ? Team::gpu_size : lesser(items, Team::gpu_size);
  job_kernel<<<by_team ? items : ceil_div(items, threads), threads, 0, stream>>>(job, items,
                                                                                 views...);
}

template <class Launch>
struct LaunchingJob {
  __device__ void spawn(const auto& job, Index items = 1) {
    start(job, items, cudaStreamFireAndForget);
  }
  __device__ void then(const auto& job, Index items = 1) {
    start(job, items, cudaStreamTailLaunch);
  }
  __device__ Team& team() { return own_team; }

  template <class T>
  __device__ T* allocate(Index count) {
    const int units = ceil_div(count * sizeof(T), sizeof(int4)),
              first = atomicAdd(&pool_used, units);
    return first + units <= pool_units ? reinterpret_cast<T*>(pool + first) : nullptr;
  }
  __device__ void free(const void* /*memory*/) {}

  Launch start;
  Team own_team;
};

template <class Job, class... T>
__global__ void job_kernel(Job job, Index items, View<T>... views) {
  const auto start = [&](const auto& child, Index count, cudaStream_t stream) {
    launch(child, count, stream, views...);
    if (cudaGetLastError() != cudaSuccess) launches_lost = 1;
  };
  LaunchingJob<decltype(start)> running{start, Team(nullptr)};
  Index i = blockIdx.x * Index{blockDim.x} + threadIdx.x;
  if constexpr (detail::is_team_job<Job>) {
    __shared__ Team::Scratch scratch;
    running.own_team = Team(&scratch);
    i = blockIdx.x;
  }
  if (i < items) job(running, i, views.unchecked()...);
}

template <class T>
View<T> view_of(T* data, Index width, Index height = 1) {
  return View<T>({data, {1, width}, Extents(width, height).box});
}

template <class Job, class... T>
bool run(const Job& root, Index items, const View<T>&... views) {
  static const cudaError_t allowed =
      cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, most_pending_launches);
  check(allowed);
  int lost = 0;
  check(cudaMemcpyToSymbolAsync(pool_used, &lost, sizeof lost));
  launch(root, items, nullptr, views...);
  if (cudaGetLastError() != cudaSuccess) return false;  // such as on a GPU it was not built for
  check(cudaMemcpyFromSymbol(&lost, launches_lost, sizeof lost));
  const int none = 0;
  if (lost != 0) check(cudaMemcpyToSymbol(launches_lost, &none, sizeof none));
  return lost == 0;
}

}  // namespace

bool fan_by_launches(int levels) { return run(Fan{levels}, 1, View<int>{}); }

bool sort_by_launches(quicksort::Key* keys, quicksort::Key* spare, Index count, int cut_off) {
  return run(quicksort::Sort{{{0, count}, false, cut_off}}, 1, view_of(keys, count),
             view_of(spare, count));
}

bool draw_by_launches(const mandelbrot::Scene& scene, int* picture) {
  const mandelbrot::Inspect root = mandelbrot::whole(scene);
  return run(root, root.across * root.across, view_of(picture, scene.side, scene.side));
}

}  // namespace plait::bench
