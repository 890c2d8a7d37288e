#include "support/simulated_gpu.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <optional>
#include <thread>

#include "plait/runtime/errors.hpp"
#include "plait/runtime/host_buffer.hpp"

namespace plait::test {
namespace {

using detail::Event;
using Clock = std::chrono::steady_clock;

constexpr std::byte poison{0xDB};

/// When a stream passed one recording of an event. As in CUDA, a wait keeps the recording that it
/// saw, whatever is recorded later.
using Passage = std::shared_ptr<std::optional<Clock::time_point>>;

struct EventState {
  bool timed;
  Passage latest;
};

EventState& state_of(const Event& event) { return *static_cast<EventState*>(event.get()); }
bool has_passed(const Passage& passage) { return !passage || passage->has_value(); }

void raise_to(Ledger::Count& most, Index value) { most = greater(most, value); }

/// The entry whose key is the last at or before `address`.
template <class Map>
typename Map::value_type* entry_before(Map& map, const void* address) {
  const auto next = map.upper_bound(static_cast<const std::byte*>(address));
  return next == map.begin() ? nullptr : &*std::prev(next);
}

}  // namespace

/// Runs its nodes in a random order that its edges allow.
class SimulatedGpu::Graph final : public detail::GpuGraph {
 public:
  explicit Graph(SimulatedGpu& gpu) : gpu_(gpu) {}

  void add(detail::Body& body, const detail::Binding* bindings, Priority priority,
           std::span<const int> after) override {
    Queue capture{priority, 0};
    body.run_on_gpu(reinterpret_cast<Stream>(&capture), bindings);
    gpu_.check_launch();
    nodes_.push_back({std::move(capture.commands), {after.begin(), after.end()}});
  }

  void add_conditional(const detail::Condition&, bool,
                       std::span<const std::function<void(GpuGraph&)>>,
                       std::span<const int>) override {
    throw Error("the simulated GPU takes no decisions");
  }

  void launch(Stream stream) override {
    gpu_.launch(stream, [nodes = nodes_, &random = gpu_.random_]() mutable {
      std::vector<Node*> ready;
      for (Node& node : nodes) {
        if (!std::ranges::all_of(node.after, [&](int i) { return nodes[i].done; })) continue;
        node.done = node.commands.empty();
        if (!node.done) ready.push_back(&node);
      }
      if (ready.empty()) return true;
      auto& commands = ready[random() % ready.size()]->commands;
      if (commands.front()()) commands.pop_front();
      return false;
    });
  }

 private:
  struct Node {
    std::deque<Command> commands;
    std::vector<int> after;
    bool done = false;
  };

  SimulatedGpu& gpu_;
  std::vector<Node> nodes_;
};

SimulatedGpu::SimulatedGpu(std::uint64_t seed, std::shared_ptr<Ledger> ledger)
    : ledger_(std::move(ledger)), random_(seed), queues_{{Priority::normal, 1}} {}

SimulatedGpu::~SimulatedGpu() {
  // Work that nobody waited for still runs.
  for (Queue& queue : queues_) {
    while (!faulted_ && !queue.commands.empty() && queue.commands.front()())
      queue.commands.pop_front();
  }
  for (const auto& [address, block] : blocks_) {
    const auto untouched = [](std::byte byte) { return byte == poison; };
    if (!block.live && !std::ranges::all_of(block.bytes, untouched)) ++ledger_->stray_uses;
    // Only the end of the process gives a faulted GPU's memory back.
    if (block.live && faulted_) --ledger_->live_allocations;
  }
}

std::unique_lock<std::mutex> SimulatedGpu::enter() {
  std::unique_lock lock(mutex_);
  if (faulted_) throw GpuFault("a simulated illegal address");
  return lock;
}

// Streams

Stream SimulatedGpu::create_stream(Priority priority) {
  const auto lock = enter();
  ++ledger_->streams;
  return reinterpret_cast<Stream>(&queues_.emplace_back(Queue{priority, 1}));
}

Priority SimulatedGpu::priority_of(Stream stream) {
  return reinterpret_cast<Queue*>(stream)->priority;
}

void SimulatedGpu::push(Stream stream, Command command) {
  Queue& queue = stream != nullptr ? *reinterpret_cast<Queue*>(stream) : queues_.front();
  if (queue.commands.empty()) queue.speed = std::exp2(random_() % 7);
  queue.commands.push_back(std::move(command));
  raise_to(ledger_->longest_queue, std::ssize(queue.commands));
}

void SimulatedGpu::advance() {
  for (auto steps = random_() % 8; steps > 0 && !faulted_; --steps) {
    Queue* chosen = nullptr;
    double total = 0;
    for (Queue& queue : queues_) {
      if (queue.commands.empty()) continue;
      total += queue.speed;
      if (std::uniform_real_distribution(0.0, total)(random_) <= queue.speed) chosen = &queue;
    }
    if (chosen == nullptr) return;
    if (chosen->commands.front()()) chosen->commands.pop_front();
  }
}

void SimulatedGpu::launch(Stream stream, Command kernel) {
  const std::lock_guard lock(mutex_);
  push(stream, std::move(kernel));
}

void SimulatedGpu::launch_faulting_kernel(Stream stream) {
  launch(stream, [this] { return faulted_ = true; });
}

void SimulatedGpu::check_launch() {
  const auto lock = enter();
  if (launch_refused_.exchange(false)) throw Error("invalid launch configuration");
}

void SimulatedGpu::clear_error() {
  const auto lock = enter();
  launch_refused_ = false;
}

std::unique_ptr<detail::GpuGraph> SimulatedGpu::create_graph() {
  ++ledger_->graphs;
  return std::make_unique<Graph>(*this);
}

// Events

Event SimulatedGpu::create_event(bool timed) {
  const auto lock = enter();
  ++ledger_->live_events;
  return {new EventState{timed}, [ledger = ledger_](EventState* event) {
            --ledger->live_events;
            delete event;
          }};
}

void SimulatedGpu::record(const Event& event, Stream stream) {
  const auto lock = enter();
  ++ledger_->records;
  state_of(event).latest = std::make_shared<Passage::element_type>();
  push(stream, [passage = state_of(event).latest] {
    *passage = Clock::now();
    return true;
  });
}

void SimulatedGpu::wait(Stream stream, const Event& event) {
  const auto lock = enter();
  if (++ledger_->waits == ledger_->ignored_wait) return;
  push(stream, [passage = state_of(event).latest] { return has_passed(passage); });
}

bool SimulatedGpu::reached(const Event& event) {
  const auto lock = enter();
  if (!has_passed(state_of(event).latest)) advance();
  return has_passed(state_of(event).latest);
}

void SimulatedGpu::synchronize(const Event& event) {
  for (int polls = 1; !reached(event); ++polls) {
    if (polls % 64 == 0) std::this_thread::yield();
  }
}

void SimulatedGpu::let_finish(Stream stream) noexcept {
  const std::lock_guard lock(mutex_);
  while (!faulted_ && !reinterpret_cast<Queue*>(stream)->commands.empty()) advance();
}

double SimulatedGpu::seconds_between(const Event& start, const Event& end) {
  const auto lock = enter();
  const auto time_of = [](const EventState& event) {
    const auto time = event.timed && event.latest ? *event.latest : std::nullopt;
    if (!time) throw Error("the event has no time");
    return *time;
  };
  return std::chrono::duration<double>(time_of(state_of(end)) - time_of(state_of(start))).count();
}

// Memory

SimulatedGpu::Block* SimulatedGpu::block_at(const void* address) {
  auto* entry = entry_before(blocks_, address);
  const bool inside = entry != nullptr &&
                      std::less<const void*>()(address, entry->first + entry->second.bytes.size());
  return inside ? &entry->second : nullptr;
}

void* SimulatedGpu::allocate(Index bytes, Stream stream) {
  const auto lock = enter();
  if (++ledger_->allocations == ledger_->refused_allocation || ledger_->out_of_memory) {
    throw OutOfMemory("the simulated GPU is out of memory");
  }
  std::vector<std::byte> memory(bytes, poison);
  std::byte* address = memory.data();
  Block& block = blocks_[address] = {std::move(memory)};
  push(stream, [this, &block, bytes] {
    std::ranges::fill(block.bytes, poison);
    ++ledger_->live_allocations;
    raise_to(ledger_->peak_bytes, ledger_->live_bytes += bytes);
    return block.live = true;
  });
  return address;
}

void SimulatedGpu::free(void* memory, Stream stream) {
  const auto lock = enter();
  push(stream, [this, &block = blocks_.at(static_cast<std::byte*>(memory))] {
    if (!std::exchange(block.live, false)) ++ledger_->stray_uses;
    std::ranges::fill(block.bytes, poison);
    --ledger_->live_allocations;
    ledger_->live_bytes -= std::ssize(block.bytes);
    return true;
  });
}

void SimulatedGpu::copy(const detail::Transfer& transfer, Stream stream) {
  const auto lock = enter();
  const Block* source = block_at(transfer.source);
  const Block* target = block_at(transfer.target);
  Ledger& ledger = *ledger_;
  if (source != nullptr && target != nullptr) {
    ++ledger.device_copies;
  } else {
    const bool up = source == nullptr;
    ++(up ? ledger.uploads : ledger.downloads);
    (up ? ledger.uploaded_bytes : ledger.downloaded_bytes) += transfer.bytes();
    if (!lies_in_pinned_block(up ? transfer.source : transfer.target)) {
      ledger.pageable_bytes += transfer.bytes();
    }
  }
  if (ledger.uploads + ledger.downloads + ledger.device_copies == ledger.ignored_copy) return;
  push(stream, [&ledger, transfer, source, target] {
    for (const Block* block : {source, target}) {
      if (block != nullptr && !block->live) ++ledger.stray_uses;
    }
    transfer.copy_on_host();
    return true;
  });
}

std::shared_ptr<void> SimulatedGpu::allocate_pinned(Index bytes) {
  const auto lock = enter();
  if (ledger_->out_of_pinned_memory) throw OutOfMemory("no memory can be pinned");
  auto buffer = std::make_shared<HostBuffer>(bytes);
  std::byte* address = buffer->data();
  std::memset(address, static_cast<int>(poison), bytes);
  ++ledger_->live_pinned;
  std::shared_ptr<void> memory(address, [ledger = ledger_, buffer](void*) mutable {
    buffer = nullptr;
    --ledger->live_pinned;
  });
  std::erase_if(pinned_, [](const auto& entry) { return entry.second.memory.expired(); });
  pinned_[address] = {memory, bytes};
  return memory;
}

bool SimulatedGpu::lies_in_pinned_block(const void* address) {
  const auto* entry = entry_before(pinned_, address);
  return entry != nullptr && !entry->second.memory.expired() &&
         std::less<const void*>()(address, entry->first + entry->second.bytes);
}

bool SimulatedGpu::is_pinned(const void* memory, Index bytes) {
  const auto lock = enter();
  return lies_in_pinned_block(memory) &&
         lies_in_pinned_block(static_cast<const std::byte*>(memory) + bytes - 1);
}

bool SimulatedGpu::is_device_memory(const void* memory) {
  const auto lock = enter();
  return block_at(memory) != nullptr;
}

}  // namespace plait::test
