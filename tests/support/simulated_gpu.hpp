#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <vector>

#include "plait/runtime/backend/gpu.hpp"

namespace plait::test {

/// What a simulated GPU was asked to do, and how it is to misbehave. It outlives the GPU.
struct Ledger {
  using Count = std::atomic<Index>;

  Count uploads, downloads, device_copies;
  Count uploaded_bytes, downloaded_bytes;
  Count pageable_bytes;  // copied to or from host memory that is not pinned
  Count records, waits, streams, allocations, graphs;
  Count longest_queue;  // commands waiting in one stream
  Count live_bytes, peak_bytes, live_allocations, live_events, live_pinned;
  Count stray_uses;  // of device memory that was not allocated at that moment

  std::atomic<bool> out_of_memory, out_of_pinned_memory;
  Count refused_allocation;  // the one with this number, counted from 1
  /// Planted faults: the wait or copy with this number, counted from 1, does nothing.
  Count ignored_wait, ignored_copy;
};

/// A GPU with its own memory, whose streams advance at random and uneven speeds. It has no thread:
/// it moves on while it is polled, and so is as late as a real one may be.
class SimulatedGpu final : public detail::Gpu {
 public:
  /// Work for a stream. It is called again, later, until it returns true.
  using Command = std::function<bool()>;

  static constexpr Index memory_bytes = Index{1000} << 20;

  SimulatedGpu(std::uint64_t seed, std::shared_ptr<Ledger> ledger);
  ~SimulatedGpu() override;

  /// For the bodies of tasks.
  void launch(Stream stream, Command kernel);
  void launch_faulting_kernel(Stream stream);
  void refuse_launch() { launch_refused_ = true; }
  static Priority priority_of(Stream stream);

  std::string name() const override { return "simulated GPU"; }
  Index free_memory() const override { return memory_bytes; }
  void attach_thread() override {}
  Stream create_stream(Priority priority) override;
  detail::Event create_event(bool timed) override;
  void record(const detail::Event& event, Stream stream) override;
  void wait(Stream stream, const detail::Event& event) override;
  bool reached(const detail::Event& event) override;
  void synchronize(const detail::Event& event) override;
  void let_finish(Stream stream) noexcept override;
  double seconds_between(const detail::Event& start, const detail::Event& end) override;
  void* allocate(Index bytes, Stream stream) override;
  void free(void* memory, Stream stream) override;
  void copy(const detail::Transfer& transfer, Stream stream) override;
  void check_launch() override;
  void clear_error() override;
  std::shared_ptr<void> allocate_pinned(Index bytes) override;
  bool is_pinned(const void* memory, Index bytes) override;
  bool is_device_memory(const void* memory) override;
  std::unique_ptr<detail::GpuGraph> create_graph() override;

 private:
  class Graph;
  struct Queue {
    Priority priority;
    double speed;
    std::deque<Command> commands;
  };
  struct Block {
    std::vector<std::byte> bytes;
    bool live = false;
  };
  struct PinnedBlock {
    std::weak_ptr<void> memory;
    Index bytes;
  };

  /// Throws GpuFault after a fault.
  std::unique_lock<std::mutex> enter();
  void push(Stream stream, Command command);
  void advance();
  Block* block_at(const void* address);
  bool lies_in_pinned_block(const void* address);

  const std::shared_ptr<Ledger> ledger_;
  std::mutex mutex_;
  std::mt19937_64 random_;
  std::deque<Queue> queues_;                  // the first is the null stream's
  std::map<const std::byte*, Block> blocks_;  // freed ones too, so that late uses are seen
  std::map<const std::byte*, PinnedBlock> pinned_;
  bool faulted_ = false;
  std::atomic<bool> launch_refused_ = false;
};

}  // namespace plait::test
