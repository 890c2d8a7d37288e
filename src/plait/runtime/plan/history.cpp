#include "plait/runtime/plan/history.hpp"

#include <algorithm>

namespace plait::detail {
namespace {

/// Only lanes read `interest`, so a CPU task is spared the cache miss. Only the planner writes it.
void add_interest(const Operation& by, OperationRef ref, Index amount) {
  if (by.place == Place::cpu || ref.operation == nullptr || ref.operation->id != ref.id) return;
  std::atomic<Index>& interest = ref.operation->interest;
  interest.store(interest.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

}  // namespace

void depend(Operation& operation, OperationRef earlier) {
  if (earlier.operation == nullptr || earlier.id == operation.id) return;
  // A repeated edge is harmless, so only the latest are searched.
  constexpr int searched = 8;
  auto& after = operation.after;
  auto* first = after.end() - std::min(after.size(), searched);
  if (std::any_of(first, after.end(), [&](auto ref) { return ref.id == earlier.id; })) {
    return;
  }
  after.push_back(earlier);
  add_interest(operation, earlier, 1);
}

void History::record(Operation& operation, const Box& box, bool writes) {
  int cells = 0;
  cells_.update(box, [&](const Box& cell, Users& users) {
    ++cells;
    writes ? record_write(operation, cell.size(), users) : record_read(operation, users);
  });
  if (writes && cells > 1) cells_.merge(box);
  if (forgets_ && cells_.splits() >= next_sweep_) forget_ended();
}

void History::record_read(Operation& operation, Users& users) const {
  depend(operation, users.writer);
  auto& readers = users.readers;
  constexpr std::size_t worth_pruning = 32;
  if (forgets_ && readers.size() == readers.capacity() && readers.size() >= worth_pruning) {
    std::erase_if(readers, has_ended);
    readers.reserve(2 * readers.size());
  }
  readers.push_back(operation.ref());
}

void History::record_write(Operation& operation, Index elements, Users& users) {
  // Each reader follows the writer already.
  if (users.readers.empty()) depend(operation, users.writer);
  for (const OperationRef reader : users.readers) depend(operation, reader);
  users.readers.clear();
  add_interest(operation, users.writer, -elements);
  users.writer = operation.ref();
  add_interest(operation, users.writer, elements);
}

void History::forget_ended() {
  Index live = 0;
  cells_.update(cells_.bounds(), [&](const Box&, Users& users) {
    std::erase_if(users.readers, has_ended);
    if (has_ended(users.writer)) users.writer = {};
    live += users != Users{} ? 1 : 0;
  });
  cells_.merge(cells_.bounds());
  next_sweep_ = cells_.splits() + greater(live, splits_between_sweeps);
}

std::vector<Box> History::pieces(const Box& box) const {
  std::vector<Box> result;
  cells_.visit(box, [&](const Box& cell, const Users&) { result.push_back(cell); });
  return result;
}

}  // namespace plait::detail
