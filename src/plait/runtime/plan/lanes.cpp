#include "plait/runtime/plan/lanes.hpp"

#include <algorithm>

namespace plait::detail {
namespace {

constexpr Index longest_unmarked = Lanes::capacity / 4;

bool may_be_awaited(const Operation& operation) {
  return operation.interest.load(std::memory_order_relaxed) > operation.followers ||
         operation.holders.load(std::memory_order_relaxed) > 1;
}

}  // namespace

int Lanes::choose(const Operation& operation) {
  for (const OperationRef ref : operation.after) {
    if (!on_lane(ref) || is_express(ref.operation->lane)) continue;
    const Lane& lane = lanes_[ref.operation->lane];
    if (lane.issued == ref.operation->position && lane.priority == operation.priority) {
      return ref.operation->lane;
    }
  }
  return free_lane(operation.priority);
}

int Lanes::free_lane(Priority priority) {
  int oldest = -1;
  int existing = 0;
  for (int i = 0; i < count(); ++i) {
    const Lane& lane = lanes_[i];
    if (lane.priority != priority || is_express(i)) continue;
    if (lane.in_flight.empty()) return i;
    ++existing;
    if (oldest < 0 || lane.last_used < lanes_[oldest].last_used) oldest = i;
  }
  return existing == lanes_per_priority_ ? oldest : add_lane(priority);
}

int Lanes::express() {
  if (express_ < 0) express_ = add_lane(Priority::normal);
  return express_;
}

int Lanes::add_lane(Priority priority) {
  lanes_.push_back({.priority = priority});
  for (Lane& lane : lanes_) lane.waited.resize(lanes_.size());
  return count() - 1;
}

void Lanes::place(Operation& operation, int index) {
  Lane& lane = lanes_[index];
  for (const OperationRef ref : operation.after) {
    if (on_lane(ref)) ++ref.operation->followers;
  }
  // Past this point a mark would wait for `operation` too. So mark the lane's end now if anything
  // else may come to wait for it, and often enough to see the lane drain.
  // On the express lane a later mark does as well.
  if (lane.marked < lane.issued && !lane.in_flight.empty() && !is_express(index) &&
      (may_be_awaited(*lane.in_flight.back()) || lane.issued - lane.marked >= longest_unmarked)) {
    find_mark(index, lane.issued);
  }
  // Latest first, since one wait covers all that is earlier on its lane.
  for (int i = operation.after.size(); i-- > 0;) {
    if (!on_lane(operation.after[i])) continue;
    const Operation& earlier = *operation.after[i].operation;
    if (earlier.lane == index || lane.waited[earlier.lane] >= earlier.position) continue;
    const Mark& mark = find_mark(earlier.lane, earlier.position);
    steps_.push_back({Step::Action::wait, index, mark.id});
    lane.waited[earlier.lane] = mark.position;
  }
  steps_.push_back({Step::Action::run, index, 0, &operation});
  operation.lane_id = operation.id;
  operation.lane = index;
  operation.followers = 0;
  operation.position = ++lane.issued;
  lane.last_used = ++placed_;
  lane.in_flight.push_back(&operation);
}

std::vector<Operation*> Lanes::abandon() {
  std::vector<Operation*> operations;
  for (const Lane& lane : std::exchange(lanes_, {})) {
    operations.insert(operations.end(), lane.in_flight.begin(), lane.in_flight.end());
  }
  for (Operation* operation : operations) operation->lane_id = 0;
  steps_.clear();
  express_ = -1;
  return operations;
}

/// Thousands of events in turn cost more than a few that stay in the cache.
void Lanes::drop_spent_mark(Lane& lane) {
  constexpr int recent = 2;  // whose followers are most likely yet to come
  if (std::ssize(lane.marks) < recent + 2) return;
  const auto mark = lane.marks.end() - recent - 1;
  const Operation& marked = *lane.in_flight[mark->position - lane.in_flight.front()->position];
  if (mark->for_host || may_be_awaited(marked) ||
      mark[1].position - mark[-1].position > longest_unmarked) {
    return;
  }
  spare_marks_.push_back(mark->id);
  lane.marks.erase(mark);
}

Lanes::Mark& Lanes::find_mark(int index, Index position) {
  Lane& lane = lanes_[index];
  if (lane.marked >= position) {
    return *std::ranges::lower_bound(lane.marks, position, {}, &Mark::position);
  }
  drop_spent_mark(lane);
  if (spare_marks_.empty()) spare_marks_.push_back(mark_count_++);
  lane.marked = lane.issued;
  lane.marks.push_back({lane.issued, spare_marks_.back()});
  spare_marks_.pop_back();
  steps_.push_back({Step::Action::record, index, lane.marks.back().id});
  return lane.marks.back();
}

}  // namespace plait::detail
