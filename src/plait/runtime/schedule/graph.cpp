#include "plait/runtime/schedule/graph.hpp"

#include <unordered_set>

namespace plait::detail {

void Graph::add(Operation& operation) {
  operation.linked_id = operation.id;
  operation.issued = false;
  operation.successors.clear();
  operation.pending = 1;
  for (const OperationRef ref : operation.after) {
    Operation& earlier = *ref.operation;
    if (earlier.linked_id != ref.id) continue;
    if (earlier.issued) {
      if (operation.place == Place::lane) continue;
      watched.push_back(ref);
    }
    earlier.successors.push_back(&operation);
    ++operation.pending;
  }
  release(operation);
}

void Graph::issued(Operation& operation) {
  operation.issued = true;
  bool host_waits = false;
  for (Operation*& successor : operation.successors) {
    if (successor->place == Place::lane) {
      release(*std::exchange(successor, nullptr));
    } else {
      host_waits = true;
    }
  }
  if (host_waits) watched.push_back(operation.ref());
}

void Graph::ended(Operation& operation) {
  operation.linked_id = 0;
  for (Operation* successor : operation.successors) {
    if (successor != nullptr) release(*successor);
  }
}

bool Graph::follows(const Operation& later, std::span<const Operation* const> earlier) {
  std::vector<const Operation*> left(earlier.begin(), earlier.end());
  std::unordered_set<const Operation*> seen;
  while (!left.empty() && !seen.contains(&later)) {
    const Operation& operation = *left.back();
    left.pop_back();
    for (const Operation* successor : operation.successors) {
      if (seen.insert(successor).second) left.push_back(successor);
    }
  }
  return seen.contains(&later);
}

void Graph::release(Operation& operation) {
  if (--operation.pending > 0) return;
  if (operation.place == Place::caller) {
    caller_was_granted = true;
    operation.granted.store(true, std::memory_order_release);
  } else {
    (operation.place == Place::cpu ? for_cpu : for_gpu).push(operation);
  }
}

}  // namespace plait::detail
