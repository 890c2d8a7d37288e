// A node of the dependency graph.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <string>

#include "plait/runtime/array.hpp"
#include "plait/runtime/body.hpp"
#include "plait/runtime/plan/inline_vector.hpp"
#include "plait/runtime/task.hpp"

namespace plait::detail {

struct Operation;
struct Replica;

/// Operations are numbered from 1 in program order.
using OperationId = std::uint64_t;

/// Operations are reused and never freed, so a reference may outlive the one it names.
struct OperationRef {
  Operation* operation = nullptr;
  OperationId id = 0;

  bool operator==(const OperationRef&) const = default;
};

inline void prefetch_to_write(const void* address) {
#ifdef __x86_64__
  // The builtin would fetch a shared copy, unless all of plait were compiled for newer processors.
  asm("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

enum class Kind : std::uint8_t {
  task,
  copy,      // from uses[0] to uses[1]
  allocate,  // uses[0]
  free,      // uses[0], whose replica the operation owns
};

enum class Place : std::uint8_t {
  cpu,      // a CPU thread, once all predecessors have ended
  lane,     // a GPU stream, once predecessors have ended or are on streams too
  staging,  // the threads that copy pageable memory
  caller,   // the thread that waits for it
};

/// A box of one replica. The replica is null if the box is empty.
struct Use {
  Replica* replica = nullptr;
  std::uint64_t array_id = 0;
  Box box;
  Mode mode = Mode::read;

  bool writes() const { return mode != Mode::read; }
};

struct alignas(64) Operation {
  // The scheduler's, under its lock.
  OperationId linked_id = 0;  // 0 unless in the graph
  int pending = 0;            // predecessors still to wait for
  bool issued = false;
  Operation* next = nullptr;  // in a ready queue or the pool
  InlineVector<Operation*, 3> successors;

  // The planner's; fixed once published.
  OperationId id = 0;
  Kind kind = Kind::task;
  Place place = Place::cpu;
  Priority priority = Priority::normal;
  bool timed = false;
  bool always_runs = false;  // neither failures nor cancellation drop it
  bool body_is_inline = false;
  Body* body = nullptr;
  Operation* prerequisites[2] = {};  // held until it ends
  InlineVector<OperationRef, 4> after;
  InlineVector<Use, 3> uses;
  alignas(16) std::byte body_storage[80];
  std::string name;
  std::chrono::steady_clock::time_point submitted, started;  // for the timeline

  // The issuer's.
  OperationId lane_id = 0;  // 0 unless on a lane
  int lane = 0;
  bool measured = false;  // events lie before and after it
  int followers = 0;      // successors that have been put on lanes
  Index position = 0;

  // Shared. The first two are hints that a later operation or a user may wait for just this one.
  std::atomic<Index> interest = 0;  // successors, plus elements that it was the last to write
  std::atomic<int> holders = 0;     // the scheduler, and each Task handle
  std::atomic<bool> cancel_requested = false;
  std::atomic<bool> granted = false;  // Place::caller: its turn has come
  std::atomic<Outcome> outcome = Outcome::pending;
  // Set before `outcome`.
  Outcome verdict = Outcome::succeeded;
  std::exception_ptr error;
  double seconds = 0;

  OperationRef ref() { return {this, id}; }
  void take_body(const BodySource& source);
  void drop_body();
  /// Its cache lines were last written by another thread.
  void prefetch() const;
};

/// Whether the operation has ended. For the planner, which alone reuses operations.
inline bool has_ended(OperationRef ref) {
  return ref.operation == nullptr || ref.operation->id != ref.id ||
         ref.operation->outcome.load(std::memory_order_acquire) != Outcome::pending;
}

/// One thread at a time acquires; any thread releases.
class OperationPool {
 public:
  /// The operation has one holder.
  Operation& acquire(Kind kind, Place place, const Label& label);
  /// Drops one holder.
  void release(Operation& operation);

 private:
  std::deque<Operation> operations_;
  Operation* spare_ = nullptr;
  alignas(64) std::atomic<Operation*> returned_ = nullptr;
};

}  // namespace plait::detail
