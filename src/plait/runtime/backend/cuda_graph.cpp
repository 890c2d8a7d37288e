// CUDA graphs with exactly the edges given, built by capturing one body at a time.
#include <algorithm>
#include <vector>

#include "plait/runtime/backend/cuda.hpp"

namespace plait::detail {
namespace {

class CudaGraph final : public GpuGraph {
 public:
  CudaGraph() {
    cudaGraph_t graph = nullptr;
    check(cudaGraphCreate(&graph, 0));
    graph_.reset(graph);
  }

  void add(Body& body, const Binding* bindings, Priority priority,
           std::span<const int> after) override {
    std::vector<cudaGraphNode_t> before;
    for (const int node : after)
      before.insert(before.end(), ends_[node].begin(), ends_[node].end());
    std::ranges::sort(before);
    before.erase(std::unique(before.begin(), before.end()), before.end());

    // A captured kernel takes the priority of its stream.
    OwnedStream& owner = capture_streams_[static_cast<int>(priority)];
    if (!owner) owner = create_cuda_stream(priority);
    cudaStream_t stream = owner.get();
    check(cudaStreamBeginCaptureToGraph(stream, graph_.get(), before.data(), nullptr, before.size(),
                                        cudaStreamCaptureModeRelaxed));
    try {
      body.run_on_gpu(stream, bindings);
      check(cudaGetLastError());
      cudaStreamCaptureStatus status{};
      const cudaGraphNode_t* last = nullptr;
      std::size_t count = 0;
      check(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &last, nullptr, &count));
      ends_.emplace_back(last, last + count);
    } catch (...) {
      end_capture(stream);
      cudaGetLastError();
      throw;
    }
    check(end_capture(stream));
  }

  void launch(Stream stream) override {
    if (!executable_) {
      cudaGraphExec_t executable = nullptr;
      check(
          cudaGraphInstantiate(&executable, graph_.get(), cudaGraphInstantiateFlagUseNodePriority));
      executable_.reset(executable);
    }
    check(cudaGraphLaunch(executable_.get(), stream));
  }

 private:
  cudaError_t end_capture(cudaStream_t stream) {
    cudaGraph_t same = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream, &same);
    // Whether a capture that was invalidated leaves its graph alive is not documented.
    if (status != cudaSuccess)
      static_cast<void>(graph_.release());  // NOLINT(bugprone-unused-return-value)
    return status;
  }

  OwnedStream capture_streams_[priority_count];
  Owned<cudaGraph_t, cudaGraphDestroy> graph_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
  std::vector<std::vector<cudaGraphNode_t>> ends_;  // for each body, the nodes that end it
};

}  // namespace

std::unique_ptr<GpuGraph> create_cuda_graph() { return std::make_unique<CudaGraph>(); }

}  // namespace plait::detail
