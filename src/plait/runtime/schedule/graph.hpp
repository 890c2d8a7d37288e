#pragma once

#include <vector>

#include "plait/runtime/plan/operation.hpp"

namespace plait::detail {

/// Operations by priority, and within one in the order in which they became ready. That order is
/// breadth first, which the GPU needs: its queues overlap only what is interleaved.
class ReadyQueue {
 public:
  void push(Operation& operation) {
    Level& level = levels_[static_cast<int>(operation.priority)];
    operation.next = nullptr;
    (level.first == nullptr ? level.first : level.last->next) = &operation;
    level.last = &operation;
    ++size_;
  }

  /// Null if the queue is empty.
  Operation* pop() {
    if (size_ == 0) return nullptr;
    Operation*& first = most_urgent().first;
    --size_;
    return std::exchange(first, first->next);
  }
  const Operation* peek() { return size_ > 0 ? most_urgent().first : nullptr; }

  Index size() const { return size_; }

 private:
  struct Level {
    Operation* first = nullptr;
    Operation* last = nullptr;
  };

  Level& most_urgent() {
    Level* level = levels_ + priority_count - 1;
    while (level->first == nullptr) --level;
    return *level;
  }

  Level levels_[priority_count];
  Index size_ = 0;
};

/// The operations that have not ended, and which of them may start. It has no lock.
class Graph {
 public:
  /// Operations are added in program order.
  void add(Operation& operation);
  /// The operation is on its lane, so successors on lanes may follow it there.
  void issued(Operation& operation);
  void ended(Operation& operation);

  /// Whether `later` waits, however indirectly, for one of these, which have not been issued.
  static bool follows(const Operation& later, std::span<const Operation* const> earlier);

  ReadyQueue for_cpu;
  ReadyQueue for_gpu;  // lanes and staging
  /// Issued operations whose end the host is waiting to see.
  std::vector<OperationRef> watched;
  bool caller_was_granted = false;

 private:
  void release(Operation& operation);
};

}  // namespace plait::detail
