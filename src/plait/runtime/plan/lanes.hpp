#pragma once

#include <deque>
#include <vector>

#include "plait/runtime/plan/operation.hpp"

namespace plait::detail {

/// One call for the device's executor. Lanes stand for streams and marks for events.
struct Step {
  enum class Action : std::uint8_t { run, record, wait };

  Action action;
  int lane;
  int mark = 0;                    // record, wait
  Operation* operation = nullptr;  // run
};

/// Turns operations into steps on lanes. An operation continues the lane of a predecessor if it
/// can and takes a free lane if not, so only edges between lanes cost a mark and a wait.
class Lanes {
 public:
  /// A launch blocks once about 1,020 wait in its stream, which would hold up every other lane.
  static constexpr Index capacity = 512;

  explicit Lanes(int lanes_per_priority) : lanes_per_priority_(lanes_per_priority) {}

  /// The lane for an operation whose predecessors have ended or are on lanes.
  int choose(const Operation& operation);
  /// The lane that brief tasks share, whether or not they depend on each other. `choose` avoids it.
  int express();
  /// The last operation there, if any is in flight.
  OperationRef last_express() const {
    return express_ < 0 || in_flight(express_).empty() ? OperationRef{}
                                                       : in_flight(express_).back()->ref();
  }
  bool is_express(int lane) const { return lane == express_; }
  /// Appends the steps that put `operation` on the lane numbered `index`.
  void place(Operation& operation, int index);
  /// These make sure that a mark follows an operation that is on a lane, or a lane's last.
  void mark_after(const Operation& operation) {
    find_mark(operation.lane, operation.position).for_host = true;
  }
  void mark_end(int lane) {
    if (!in_flight(lane).empty()) mark_after(*in_flight(lane).back());
  }

  /// Drops the operations before the last mark for which `reached(mark)` holds, passing each to
  /// `retire`, never before its predecessors. Returns whether there were any.
  template <class Reached, class Retire>
  bool advance(int lane, Reached&& reached, Retire&& retire) {
    Lane& state = lanes_[lane];
    // Marks are reached in order. Most often none or all are.
    std::size_t passed = 0, limit = state.marks.size();
    for (int probe = 0; passed < limit; ++probe) {
      const std::size_t i = probe == 0 ? passed : probe == 1 ? limit - 1 : (passed + limit) / 2;
      reached(state.marks[i].id) ? passed = i + 1 : limit = i;
    }
    if (passed == 0) return false;
    retire_through(lane, state.marks[passed - 1].position, retire);
    return true;
  }

  /// Empties every lane, and returns what was in flight.
  std::vector<Operation*> abandon();

  int count() const { return static_cast<int>(lanes_.size()); }
  const std::deque<Operation*>& in_flight(int lane) const { return lanes_[lane].in_flight; }
  static bool on_lane(OperationRef ref) { return ref.operation->lane_id == ref.id; }

  /// Steps made and not yet taken by the caller.
  std::vector<Step>& steps() { return steps_; }

 private:
  struct Mark {
    Index position;
    int id;
    bool for_host = false;
  };
  struct Lane {
    Priority priority;
    Index issued = 0;  // the position of the last operation, from 1
    Index marked = 0;  // that of the last mark
    Index last_used = 0;
    std::deque<Operation*> in_flight;
    std::deque<Mark> marks;
    std::vector<Index> waited;  // for each other lane, the position that this one follows
  };

  template <class Retire>
  void retire_through(int lane, Index position, Retire& retire) {
    Lane& state = lanes_[lane];
    while (!state.in_flight.empty() && state.in_flight.front()->position <= position) {
      Operation& operation = *state.in_flight.front();
      if (state.in_flight.size() > 2) state.in_flight[2]->prefetch();
      // Each lane is on this stack at most once, since the graph has no cycle.
      for (const OperationRef ref : operation.after) {
        if (on_lane(ref)) retire_through(ref.operation->lane, ref.operation->position, retire);
      }
      state.in_flight.pop_front();
      if (!state.marks.empty() && state.marks.front().position == operation.position) {
        spare_marks_.push_back(state.marks.front().id);
        state.marks.pop_front();
      }
      operation.lane_id = 0;
      retire(operation);
    }
  }

  int free_lane(Priority priority);
  int add_lane(Priority priority);
  void drop_spent_mark(Lane& lane);
  Mark& find_mark(int index, Index position);

  int lanes_per_priority_;
  std::vector<Lane> lanes_;
  std::vector<Step> steps_;
  std::vector<int> spare_marks_;
  int express_ = -1;
  int mark_count_ = 0;
  Index placed_ = 0;
};

}  // namespace plait::detail
