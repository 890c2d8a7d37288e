#include "plait/runtime/plan/planner.hpp"

#include <algorithm>

namespace plait::detail {
namespace {

/// A copy is cut along its source's writers, so that it overlaps them, but no finer than this:
/// a smaller copy costs more to start than to run.
constexpr Index smallest_copy_bytes = 1 << 20;

/// Appends `box`, joining it to those before it while they form one box and one is small.
void append_joined(std::vector<Box>& boxes, Box box, Index small_size) {
  while (!boxes.empty() && lesser(boxes.back().size(), box.size()) < small_size &&
         hull(boxes.back(), box).size() == boxes.back().size() + box.size()) {
    box = hull(boxes.back(), box);
    boxes.pop_back();
  }
  boxes.push_back(box);
}

bool uniformly(const BoxMap<bool>& map, const Box& box, bool wanted) {
  bool result = true;
  map.visit(box, [&](const Box&, bool value) { result = result && value == wanted; });
  return result;
}

void set_valid(Replica& replica, const Box& box, bool valid) {
  const Box part = intersection(box, replica.box);
  if (!uniformly(replica.valid, part, valid)) replica.valid.assign(part, valid);
}

}  // namespace

Planner::Planner(OperationPool& pool, PlannerOptions options)
    : pool_(pool), options_(std::move(options)), unused_bytes_(options_.device_budget) {}

std::unique_ptr<ArrayState> Planner::create_array(const Box& box, Index element_size, Origin origin,
                                                  void* memory, bool pinned) {
  auto array = std::make_unique<ArrayState>();
  const std::uint64_t id = ++last_array_id_;
  const auto whole_replica = [&](bool on_device) {
    auto replica =
        std::make_unique<Replica>(id, box, box, element_size, on_device, !options_.keeps_history);
    replica->array = array.get();
    return replica;
  };
  array->origin = origin;
  array->host = whole_replica(false);
  array->host->pinned = pinned;
  if (origin == Origin::adopted) array->on_device.push_back(whole_replica(true));
  if (Replica* home = array->home()) {
    home->data = static_cast<std::byte*>(memory);
    home->valid.assign(box, true);
  }
  return array;
}

void Planner::plan(Operation& task, bool on_device, std::span<const Request> requests,
                   OperationRef also_after) {
  priority_ = task.priority;
  chosen_.clear();
  if (on_device) {
    choose_device_replicas(task, requests);
  } else {
    for (const Request& request : requests) {
      chosen_.push_back(request.box.empty() ? nullptr : &host_replica(*request.array));
    }
  }
  const bool has_device = options_.device_budget > 0;
  for (std::size_t i = 0; has_device && i < requests.size(); ++i) {
    if (chosen_[i] != nullptr && requests[i].mode != Mode::write) {
      fetch(*chosen_[i], requests[i].box);
    }
  }

  number(task);
  depend(task, also_after);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const Request& request = requests[i];
    if (chosen_[i] == nullptr) {
      task.uses.push_back({nullptr, 0, request.box, request.mode});
      continue;
    }
    add_use(task, *chosen_[i], request.box, request.mode);
    if (has_device && request.mode != Mode::read) keep_only(*chosen_[i], request.box);
  }
  publish(task);
}

void Planner::plan_wait(Operation& marker, ArrayState& array) {
  priority_ = Priority::normal;
  hand_back(array);
  away_from_home_.erase(&array);
  number(marker);
  const auto follow = [&](Replica& replica) {
    if (!replica.box.empty()) add_use(marker, replica, replica.box, Mode::update);
  };
  follow(*array.host);
  for (const auto& replica : array.on_device) follow(*replica);
  for (const OperationRef eviction : array.evictions) depend(marker, eviction);
  publish(marker);
}

void Planner::hand_back_all() {
  priority_ = Priority::normal;
  for (ArrayState* array : away_from_home_) hand_back(*array);
  away_from_home_.clear();
}

void Planner::hand_back(ArrayState& array) {
  if (Replica* home = array.home(); home != nullptr && options_.device_budget > 0) {
    fetch(*home, home->box);
    keep_only(*home, home->box);
  }
}

void Planner::destroy(std::unique_ptr<ArrayState> array) {
  priority_ = Priority::normal;
  hand_back(*array);
  away_from_home_.erase(array.get());
  for (auto& replica : array->on_device) free(std::move(replica));
  free(std::move(array->host));
}

Operation& Planner::begin(Kind kind, Place place, const char* name) {
  Operation& operation = pool_.acquire(kind, place, {name, priority_});
  number(operation);
  return operation;
}

void Planner::number(Operation& operation) {
  operation.id = ++last_id_;
  if (!options_.serial) return;
  depend(operation, previous_);
  if (operation.place != Place::caller) previous_ = operation.ref();
}

void Planner::add_use(Operation& operation, Replica& replica, const Box& box, Mode mode) {
  operation.uses.push_back({&replica, replica.array_id, box, mode});
  replica.history.record(operation, box, mode != Mode::read);
}

void Planner::publish(Operation& operation) { planned_.push_back(&operation); }

void Planner::fetch(Replica& target, const Box& box) {
  if (uniformly(target.valid, box, true)) return;
  ArrayState& array = *target.array;
  const auto copy_from_device = [&](bool lost) {
    for (const auto& source : array.on_device) {
      if (source.get() == &target || source->lost.load(std::memory_order_relaxed) != lost) continue;
      copy_missing(*source, target, box, lost);
    }
  };
  copy_from_device(false);
  if (target.on_device) copy_missing(*array.host, target, box);
  // Only tasks that fail can have written the rest, and its readers must follow them to know.
  copy_from_device(true);
  set_valid(target, box, true);  // what no replica had was never written
  if (array.origin != Origin::owned && &target != array.home()) away_from_home_.insert(&array);
}

void Planner::copy_missing(Replica& source, Replica& target, const Box& box, bool only_orders) {
  std::vector<Box> missing;
  target.valid.visit(intersection(box, source.box), [&](const Box& cell, bool present) {
    if (present) return;
    source.valid.visit(cell, [&](const Box& part, bool available) {
      if (available) append_joined(missing, part, all.end);
    });
  });
  const Replica& host = *target.array->host;
  const bool within_device = source.on_device && target.on_device;
  const Place place = within_device || host.pinned ? Place::lane : Place::staging;
  const char* name = within_device ? "device copy" : target.on_device ? "upload" : "download";
  for (const Box& part : missing) {
    std::vector<Box> pieces;
    for (const Box& piece : source.history.pieces(part)) {
      append_joined(pieces, piece, smallest_copy_bytes / source.element_size);
    }
    for (const Box& piece : pieces) {
      Operation& copy = begin(Kind::copy, place, name);
      copy.always_runs = only_orders;
      add_use(copy, source, piece, Mode::read);
      add_use(copy, target, piece, Mode::write);
      publish(copy);
    }
    set_valid(target, part, true);
  }
}

void Planner::keep_only(Replica& replica, const Box& box) {
  ArrayState& array = *replica.array;
  if (array.origin != Origin::owned && &replica != array.home()) away_from_home_.insert(&array);
  set_valid(*array.host, box, &replica == array.host.get());
  for (const auto& other : array.on_device) set_valid(*other, box, &replica == other.get());
}

}  // namespace plait::detail
