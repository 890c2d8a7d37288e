// The planner's choice of what is in the device's memory, within the budget.
#include <fmt/format.h>

#include <algorithm>

#include "plait/runtime/errors.hpp"
#include "plait/runtime/plan/planner.hpp"

namespace plait::detail {
namespace {

/// What one task needs of one array. All its accesses share a replica, so they alias as on the
/// host.
struct Need {
  ArrayState* array;
  Box box;
  Box stored;        // the replica's box
  Replica* replica;  // null until allocated

  Index bytes() const {
    return array->origin == Origin::adopted ? 0 : stored.size() * array->host->element_size;
  }
};

using Needs = InlineVector<Need, 8>;

Need* find_need(const Needs& needs, const ArrayState* array) {
  return std::ranges::find(needs, array, &Need::array);
}

/// With `tight`, nothing beyond the box itself is stored.
void choose_storage(Need& need, Index budget, bool tight) {
  const ArrayState& array = *need.array;
  for (const auto& replica : array.on_device) {
    const bool fits = tight && array.origin != Origin::adopted ? replica->box == need.box
                                                               : replica->box.contains(need.box);
    if (fits && !replica->lost.load(std::memory_order_relaxed)) {
      need.replica = replica.get();
      need.stored = replica->box;
      return;
    }
  }
  // A whole array spares later tasks the copies between parts, if it leaves room for others.
  const Index whole_up_to = array.origin == Origin::owned ? budget : budget / 4;
  need.replica = nullptr;
  need.stored = !tight && array.host->bytes() <= whole_up_to ? array.host->box : need.box;
}

}  // namespace

Replica& Planner::host_replica(ArrayState& array) {
  Replica& host = *array.host;
  if (host.data == nullptr) {
    host.host_memory = options_.allocate_host(host.bytes(), host.pinned);
    host.data = static_cast<std::byte*>(host.host_memory.get());
  }
  return host;
}

void Planner::choose_device_replicas(const Operation& task, std::span<const Request> requests) {
  Needs needs;
  for (const Request& request : requests) {
    if (request.box.empty()) continue;
    if (Need* need = find_need(needs, request.array); need != needs.end()) {
      need->box = hull(need->box, request.box);
    } else {
      needs.push_back({request.array, request.box, {}, nullptr});
    }
  }
  const auto bytes_needed = [&](bool tight) {
    Index bytes = 0;
    for (Need& need : needs) {
      choose_storage(need, options_.device_budget, tight);
      bytes += need.bytes();
    }
    return bytes;
  };
  if (bytes_needed(false) > options_.device_budget && bytes_needed(true) > options_.device_budget) {
    throw OutOfMemory(fmt::format(
        "task '{}' needs {} bytes on the GPU but the budget is {}; give it smaller ranges",
        task.name, bytes_needed(true), options_.device_budget));
  }

  for (const Need& need : needs) {
    if (need.replica == nullptr || need.array->origin == Origin::adopted) continue;
    least_recently_used_.splice(least_recently_used_.end(), least_recently_used_,
                                need.replica->place_in_queue);
  }
  for (Need& need : needs) {
    if (need.replica == nullptr) need.replica = &allocate(*need.array, need.stored);
  }
  for (const Request& request : requests) {
    chosen_.push_back(request.box.empty() ? nullptr : find_need(needs, request.array)->replica);
  }
}

Replica& Planner::allocate(ArrayState& array, const Box& box) {
  // A replica whose allocation failed makes way for a new try.
  for (std::size_t i = array.on_device.size(); i-- > 0;) {
    if (array.on_device[i]->lost.load(std::memory_order_relaxed)) evict(*array.on_device[i]);
  }
  auto replica = std::make_unique<Replica>(array.host->array_id, array.host->box, box,
                                           array.host->element_size, true, !options_.keeps_history);
  const Index bytes = replica->bytes();
  // The current task's replicas are last in the queue, and fit together.
  while (resident_bytes_ + bytes > options_.device_budget) evict(*least_recently_used_.front());
  resident_bytes_ += bytes;

  Operation& allocation = begin(Kind::allocate, Place::lane, "allocate");
  while (!credits_.empty() && has_ended(credits_.front().free) && !options_.keeps_history) {
    unused_bytes_ += credits_.front().bytes;
    credits_.pop_front();
  }
  Index lacking = bytes - lesser(bytes, unused_bytes_);
  unused_bytes_ -= bytes - lacking;
  while (lacking > 0) {
    Credit& credit = credits_.front();
    depend(allocation, credit.free);
    const Index taken = lesser(lacking, credit.bytes);
    lacking -= taken;
    credit.bytes -= taken;
    if (credit.bytes == 0) credits_.pop_front();
  }
  add_use(allocation, *replica, box, Mode::write);
  publish(allocation);

  replica->array = &array;
  replica->place_in_queue = least_recently_used_.insert(least_recently_used_.end(), replica.get());
  return *array.on_device.emplace_back(std::move(replica));
}

void Planner::evict(Replica& replica) {
  ArrayState& array = *replica.array;
  Replica& host = host_replica(array);
  if (replica.lost.load(std::memory_order_relaxed)) {
    // What it was to get by copies is still wherever it came from.
    replica.valid.visit(replica.box, [&](const Box& cell, bool valid) {
      if (valid) fetch(host, cell);
    });
  } else {
    copy_missing(replica, host, replica.box);
  }
  const auto owner = std::ranges::find(array.on_device, &replica, &std::unique_ptr<Replica>::get);
  free(std::move(*owner));
  array.on_device.erase(owner);
  if (array.evictions.size() == array.evictions.capacity()) {
    std::erase_if(array.evictions, has_ended);
    array.evictions.reserve(2 * array.evictions.size());
  }
  array.evictions.push_back(planned_.back()->ref());
}

void Planner::free(std::unique_ptr<Replica> replica) {
  if (replica->box.empty()) return;
  const bool in_budget = replica->on_device && replica->array->origin != Origin::adopted;
  Operation& release = begin(Kind::free, in_budget ? Place::lane : Place::cpu, "free");
  if (in_budget) {
    least_recently_used_.erase(replica->place_in_queue);
    resident_bytes_ -= replica->bytes();
    credits_.push_back({release.ref(), replica->bytes()});
  }
  Replica& freed = *replica.release();  // the operation's from here on
  add_use(release, freed, freed.box, Mode::write);
  publish(release);
}

}  // namespace plait::detail
