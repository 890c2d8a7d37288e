// The CUDA executor.
#include "plait/runtime/backend/cuda.hpp"

#include <cuda.h>
#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdint>
#include <limits>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "plait/runtime/errors.hpp"
#include "plait/runtime/host_buffer.hpp"
#include "plait/runtime/machine.hpp"

namespace plait {
namespace detail {
namespace {

/// The driver's own functions, for the calls that are made for every task. The runtime's wrappers
/// add a tenth to their time. A program that linked the driver would not start without one.
struct Driver {
  static constexpr unsigned oldest_cuda = 13000;  // a newer toolkit must not need a newer driver

  template <class Function>
  static Function* find(const char* name) {
    void* address = nullptr;
    check(cudaGetDriverEntryPointByVersion(name, &address, oldest_cuda, cudaEnableLegacyStream));
    if (address == nullptr) throw Error(fmt::format("the NVIDIA driver lacks {}", name));
    return reinterpret_cast<Function*>(address);
  }

  decltype(cuLaunchKernel)* launch = find<decltype(cuLaunchKernel)>("cuLaunchKernel");
  decltype(cuKernelGetFunction)* function_of =
      find<decltype(cuKernelGetFunction)>("cuKernelGetFunction");
};

/// The driver and the runtime number their errors alike.
void check_driver(CUresult status, std::source_location where = std::source_location::current()) {
  check(static_cast<cudaError_t>(status), where);
}

cudaEvent_t raw(const Event& event) { return static_cast<cudaEvent_t>(event.get()); }

cudaPointerAttributes attributes_of(const void* memory) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, memory));
  return attributes;
}

/// A fault is the kind of error that an unrelated call repeats.
cudaError_t lasting_error() {
  const cudaError_t status = cudaStreamQuery(cudaStreamPerThread);
  cudaGetLastError();
  return status == cudaErrorNotReady ? cudaSuccess : status;
}

int count_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  cudaGetLastError();
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) throw NoGpu("no NVIDIA driver is installed");
  if (status == cudaErrorInsufficientDriver) {
    throw NoGpu(fmt::format("the NVIDIA driver supports CUDA {}.{} but plait needs {}; update it",
                            driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000));
  }
  if (status == cudaErrorNoDevice) throw NoGpu("no GPU is visible; see CUDA_VISIBLE_DEVICES");
  throw NoGpu(fmt::format("CUDA did not start: {}", cudaGetErrorString(status)));
}

GpuInfo describe(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal));
  return {properties.name, properties.major, properties.minor, properties.multiProcessorCount,
          static_cast<Index>(properties.totalGlobalMem)};
}

class CudaGpu final : public Gpu {
 public:
  CudaGpu() {
    check(cudaGetDevice(&ordinal_));
    info_ = describe(ordinal_);
    if (info_.major * 10 + info_.minor < 75) {
      throw Error(fmt::format("{} has compute capability {}.{}, below the 7.5 that plait needs",
                              info_.name, info_.major, info_.minor));
    }
    check(cudaSetDevice(ordinal_));
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, ordinal_};
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &properties));
    pool_.reset(pool);
    // The planner keeps to the budget, so the pool need never give memory back.
    std::uint64_t keep = std::numeric_limits<std::uint64_t>::max();
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
  }

  std::string name() const override { return info_.name; }

  Index free_memory() const override {
    std::size_t free_bytes = 0, total = 0;
    check(cudaMemGetInfo(&free_bytes, &total));
    return static_cast<Index>(free_bytes);
  }

  // If this fails, so does the thread's next call, which has a task to report it through.
  void attach_thread() override { cudaSetDevice(ordinal_); }

  std::shared_ptr<void> visit() override {
    int before = 0;
    check(cudaGetDevice(&before));
    if (before == ordinal_) return nullptr;
    check(cudaSetDevice(ordinal_));
    return {nullptr, [before](void*) { cudaSetDevice(before); }};
  }

  Stream create_stream(Priority priority) override {
    OwnedStream stream = create_cuda_stream(priority);
    const std::lock_guard lock(mutex_);
    return streams_.emplace_back(std::move(stream)).get();
  }

  Event create_event(bool timed) override {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, timed ? cudaEventDefault : cudaEventDisableTiming));
    return {event, Destroy<cudaEventDestroy>{}};
  }

  void record(const Event& event, Stream stream) override {
    check(cudaEventRecord(raw(event), stream));
  }
  void wait(Stream stream, const Event& event) override {
    check(cudaStreamWaitEvent(stream, raw(event)));
  }
  bool reached(const Event& event) override {
    const cudaError_t status = cudaEventQuery(raw(event));
    if (status != cudaErrorNotReady) check(status);
    return status == cudaSuccess;
  }
  void synchronize(const Event& event) override { check(cudaEventSynchronize(raw(event))); }

  void let_finish(Stream stream) noexcept override { cudaStreamSynchronize(stream); }

  double seconds_between(const Event& start, const Event& end) override {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, raw(start), raw(end)));
    return milliseconds * 1e-3;
  }

  void* allocate(Index bytes, Stream stream) override {
    void* memory = nullptr;
    check(cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream));
    return memory;
  }
  void free(void* memory, Stream stream) override { check(cudaFreeAsync(memory, stream)); }

  void copy(const Transfer& transfer, Stream stream) override {
    const auto& [rows, planes, volumes] = transfer.axes;
    constexpr Index largest_pitch = std::numeric_limits<int>::max();
    const bool pitched = greater(rows.source_stride, rows.target_stride) <= largest_pitch;
    if (transfer.bytes() == transfer.width) {
      check(cudaMemcpyAsync(transfer.target, transfer.source, transfer.width, cudaMemcpyDefault,
                            stream));
    } else if (volumes.count > 1 || !pitched) {
      const Index limit = pitched ? transfer.bytes() / volumes.count : transfer.width;
      for (Index i = 0; i < transfer.piece_count(limit); ++i)
        copy(transfer.piece(i, limit), stream);
    } else if (planes.count == 1) {
      check(cudaMemcpy2DAsync(transfer.target, rows.target_stride, transfer.source,
                              rows.source_stride, transfer.width, rows.count, cudaMemcpyDefault,
                              stream));
    } else {
      const auto pitched_pointer = [&](const void* data, Index Transfer::Axis::* stride) {
        const auto pitch = static_cast<std::size_t>(transfer.axes[0].*stride);
        return cudaPitchedPtr{const_cast<void*>(data), pitch, pitch,
                              static_cast<std::size_t>(transfer.axes[1].*stride) / pitch};
      };
      cudaMemcpy3DParms parameters{};
      parameters.srcPtr = pitched_pointer(transfer.source, &Transfer::Axis::source_stride);
      parameters.dstPtr = pitched_pointer(transfer.target, &Transfer::Axis::target_stride);
      parameters.extent = {static_cast<std::size_t>(transfer.width),
                           static_cast<std::size_t>(rows.count),
                           static_cast<std::size_t>(planes.count)};
      parameters.kind = cudaMemcpyDefault;
      check(cudaMemcpy3DAsync(&parameters, stream));
    }
  }

  void check_launch() override { check(cudaGetLastError()); }

  void clear_error() override {
    if (const cudaError_t status = lasting_error(); status != cudaSuccess) check(status);
  }

  std::shared_ptr<void> allocate_pinned(Index bytes) override {
    if (bytes >= HostBuffer::huge_page) {
      // Pinning huge pages is several times faster, and other CUDA calls wait while it lasts.
      const auto buffer = std::make_shared<HostBuffer>(bytes);
      for (Index i = 0; i < bytes; i += 4096) buffer->data()[i] = {};
      if (const std::shared_ptr<void> pinned = pin(buffer->data(), bytes)) {
        struct Both {
          std::shared_ptr<void> memory, pinned;  // which ends first
        };
        return {std::make_shared<Both>(Both{buffer, pinned}), buffer->data()};
      }
    }
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped));
    return {memory, Destroy<cudaFreeHost>{}};
  }

  std::shared_ptr<void> pin(void* memory, Index bytes) override {
    if (cudaHostRegister(memory, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped) ==
        cudaSuccess) {
      return {memory, Destroy<cudaHostUnregister>{}};
    }
    cudaGetLastError();  // not every system can
    return {};
  }

  bool is_pinned(const void* memory, Index bytes) override {
    return attributes_of(memory).type == cudaMemoryTypeHost &&
           attributes_of(static_cast<const char*>(memory) + bytes - 1).type == cudaMemoryTypeHost;
  }

  bool is_device_memory(const void* memory) override {
    const cudaPointerAttributes attributes = attributes_of(memory);
    return attributes.type == cudaMemoryTypeDevice && attributes.device == ordinal_;
  }

  std::unique_ptr<GpuGraph> create_graph() override { return create_cuda_graph(); }

 private:
  int ordinal_ = 0;
  GpuInfo info_;
  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool_;
  std::mutex mutex_;
  std::vector<OwnedStream> streams_;
};

}  // namespace

void check(cudaError_t status, std::source_location where) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  const char* text = cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(fmt::format("CUDA is {}", text));
  if (const cudaError_t fault = lasting_error(); fault != cudaSuccess) {
    throw GpuFault(cudaGetErrorString(fault));
  }
  throw Error(fmt::format("{} (CUDA error {} in {})", text, static_cast<int>(status),
                          where.function_name()));
}

OwnedStream create_cuda_stream(Priority priority) {
  int least = 0, most = 0;
  check(cudaDeviceGetStreamPriorityRange(&least, &most));
  const int level = least + (most - least) * static_cast<int>(priority) / (priority_count - 1);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, level));
  return OwnedStream(stream);
}

std::unique_ptr<Gpu> open_gpu() {
  count_gpus();
  try {
    return std::make_unique<CudaGpu>();
  } catch (const Error& error) {
    throw NoGpu(fmt::format("the GPU cannot be used: {}", error.what()));
  }
}

void launch_kernel(void* kernel, Grid grid, Stream stream, const void** arguments) {
  static const Driver driver;
  // A function belongs to one device, as does the calling thread.
  thread_local std::unordered_map<void*, CUfunction> functions;
  if (kernel == nullptr) check(cudaGetLastError());
  CUfunction& function = functions[kernel];
  if (function == nullptr)
    check_driver(driver.function_of(&function, static_cast<CUkernel>(kernel)));
  check_driver(driver.launch(function, grid.blocks, 1, 1, grid.threads_x, grid.threads_y, 1, 0,
                             stream, const_cast<void**>(arguments), nullptr));
}

ProfilerRange::ProfilerRange(const char* name) { nvtxRangePushA(name); }
ProfilerRange::~ProfilerRange() { nvtxRangePop(); }

}  // namespace detail

std::vector<GpuInfo> find_gpus() {
  std::vector<GpuInfo> gpus(detail::count_gpus());
  for (int i = 0; i < std::ssize(gpus); ++i) gpus[i] = detail::describe(i);
  return gpus;
}

}  // namespace plait
