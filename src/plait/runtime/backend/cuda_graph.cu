// CUDA graphs with exactly the edges given, built by capturing one body at a time.
#include <algorithm>
#include <numeric>
#include <set>
#include <vector>

#include "plait/runtime/backend/cuda.hpp"
#include "plait/runtime/errors.hpp"

namespace plait::detail {
namespace {

using Nodes = std::vector<cudaGraphNode_t>;

__global__ void test_condition(cudaGraphConditionalHandle handle,
                               const __grid_constant__ Condition condition) {
  bool holds = *condition.flag != 0;
  for (int i = 0; condition.alarms[i] != nullptr; ++i) holds &= *condition.alarms[i] == 0;
  cudaGraphSetConditional(handle, holds ? 1 : 0);
}

/// What a graph shares with the branches inside it.
struct Whole {
  OwnedStream capture_streams[priority_count];
  Owned<cudaGraph_t, cudaGraphDestroy> graph;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable;
};

class CudaGraph final : public GpuGraph {
 public:
  CudaGraph() : whole_(std::make_shared<Whole>()) {
    check(cudaGraphCreate(&graph_, 0));
    whole_->graph.reset(graph_);
  }

  void add(Body& body, const Binding* bindings, Priority priority,
           std::span<const int> after) override {
    const Nodes before = ends_of(after);
    // A captured kernel takes the priority of its stream.
    OwnedStream& owner = whole_->capture_streams[static_cast<int>(priority)];
    if (!owner) owner = create_cuda_stream(priority);
    cudaStream_t stream = owner.get();
    check(cudaStreamBeginCaptureToGraph(stream, graph_, before.data(), nullptr, before.size(),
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
    if (is_branch()) check_new_nodes();
  }

  void add_conditional(const Condition& condition, bool repeats,
                       std::span<const std::function<void(GpuGraph&)>> branches,
                       std::span<const int> after) override {
    cudaGraphNodeParams parameters{};
    parameters.type = cudaGraphNodeTypeConditional;
    cudaConditionalNodeParams& conditional = parameters.conditional;
    conditional.type = repeats ? cudaGraphCondTypeWhile : cudaGraphCondTypeIf;
    conditional.size = branches.size();
    check(cudaGraphConditionalHandleCreate(&conditional.handle, graph_));
    cudaGraphNode_t test = add_test(conditional.handle, condition, after), node = nullptr;
    check(cudaGraphAddNode(&node, graph_, &test, nullptr, 1, &parameters));
    ends_.push_back({node});
    for (std::size_t i = 0; i < branches.size(); ++i) {
      CudaGraph branch(whole_, conditional.phGraph_out[i]);
      branches[i](branch);
      if (!repeats) continue;
      std::vector<int> every(branch.ends_.size());
      std::iota(every.begin(), every.end(), 0);
      branch.add_test(conditional.handle, condition, every);
    }
  }

  void launch(Stream stream) override {
    if (!whole_->executable) {
      cudaGraphExec_t executable = nullptr;
      check(cudaGraphInstantiate(&executable, graph_, cudaGraphInstantiateFlagUseNodePriority));
      whole_->executable.reset(executable);
    }
    check(cudaGraphLaunch(whole_->executable.get(), stream));
  }

 private:
  CudaGraph(std::shared_ptr<Whole> whole, cudaGraph_t branch)
      : whole_(std::move(whole)), graph_(branch) {}

  bool is_branch() const { return graph_ != whole_->graph.get(); }

  /// The nodes to wait for, less those that another of them already follows directly.
  Nodes ends_of(std::span<const int> numbers) const {
    std::set<cudaGraphNode_t> nodes;
    for (const int number : numbers) nodes.insert(ends_[number].begin(), ends_[number].end());
    for (cudaGraphNode_t node : nodes.size() > 1 ? Nodes(nodes.begin(), nodes.end()) : Nodes{}) {
      for (cudaGraphNode_t earlier : predecessors(node)) nodes.erase(earlier);
    }
    return {nodes.begin(), nodes.end()};
  }

  static Nodes predecessors(cudaGraphNode_t node) {
    std::size_t count = 0;
    check(cudaGraphNodeGetDependencies(node, nullptr, nullptr, &count));
    Nodes nodes(count);
    std::vector<cudaGraphEdgeData> edges(count);
    if (count > 0) check(cudaGraphNodeGetDependencies(node, nodes.data(), edges.data(), &count));
    return nodes;
  }

  cudaGraphNode_t add_test(cudaGraphConditionalHandle handle, Condition condition,
                           std::span<const int> after) {
    const Nodes before = ends_of(after);
    void* arguments[] = {&handle, &condition};
    const cudaKernelNodeParams kernel{
        reinterpret_cast<void*>(test_condition), 1, 1, 0, arguments, nullptr};
    cudaGraphNode_t node = nullptr;
    check(cudaGraphAddKernelNode(&node, graph_, before.data(), before.size(), &kernel));
    return node;
  }

  /// CUDA would refuse these only once the graph is whole, without saying whose they are.
  void check_new_nodes() {
    for (Nodes left = ends_.back(); !left.empty();) {
      cudaGraphNode_t node = left.back();
      left.pop_back();
      if (!checked_.insert(node).second) continue;
      cudaGraphNodeType type{};
      check(cudaGraphNodeGetType(node, &type));
      if (type == cudaGraphNodeTypeMemAlloc || type == cudaGraphNodeTypeMemFree) {
        throw Error(
            "it allocates memory, which it cannot where the GPU decides; give it an array instead, "
            "and cuBLAS a workspace");
      }
      if (type == cudaGraphNodeTypeHost || type == cudaGraphNodeTypeWaitEvent ||
          type == cudaGraphNodeTypeEventRecord) {
        throw Error("it uses a host function or an event, which it cannot where the GPU decides");
      }
      for (cudaGraphNode_t earlier : predecessors(node)) left.push_back(earlier);
    }
  }

  cudaError_t end_capture(cudaStream_t stream) {
    cudaGraph_t same = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream, &same);
    // Whether a capture that was invalidated leaves its graph alive is not documented.
    if (status != cudaSuccess) {
      static_cast<void>(whole_->graph.release());  // NOLINT(bugprone-unused-return-value)
    }
    return status;
  }

  std::shared_ptr<Whole> whole_;
  cudaGraph_t graph_ = nullptr;
  std::vector<Nodes> ends_;  // for each body, the nodes that end it
  std::set<cudaGraphNode_t> checked_;
};

}  // namespace

std::unique_ptr<GpuGraph> create_cuda_graph() { return std::make_unique<CudaGraph>(); }

}  // namespace plait::detail
