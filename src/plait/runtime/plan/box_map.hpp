#pragma once

#include <iterator>
#include <map>
#include <utility>

#include "plait/runtime/box.hpp"

namespace plait::detail {

/// A value for every element of a box, kept as cells in which it is uniform. It is an interval map
/// of interval maps, slowest axis outermost, so finding a box takes logarithmic time.
template <class Value>
class BoxMap {
 public:
  explicit BoxMap(const Box& bounds, Value value = {}) : bounds_(bounds), root_{std::move(value)} {
    while (top_axis_ > 0 && bounds[top_axis_].size() <= 1) --top_axis_;
  }

  /// Calls `function(cell, const Value&)` on cells that tile `box`, in memory order.
  template <class Function>
  void visit(const Box& box, Function&& function) const {
    if (!box.empty()) visit(root_, top_axis_, box, function);
  }

  /// Calls `function(cell, Value&)` likewise, splitting cells at the edges of `box`.
  template <class Function>
  void update(const Box& box, Function&& function) {
    update(root_, top_axis_, box, function);
  }

  /// Joins equal cells in and next to `box`.
  void merge(const Box& box) { merge(root_, top_axis_, box); }

  void assign(const Box& box, const Value& value) {
    if (box.empty()) return;
    update(box, [&](const Box&, Value& old) { old = value; });
    merge(box);
  }

  const Box& bounds() const { return bounds_; }
  /// How often a cell has been cut in two.
  Index splits() const { return splits_; }

 private:
  struct Cell {
    Value value;
    std::map<Index, Cell> parts;  // by first index along the next axis; if none, `value` holds

    bool operator==(const Cell& other) const {
      return parts.empty() ? other.parts.empty() && value == other.value : parts == other.parts;
    }
  };

  template <class Function>
  void visit(const Cell& cell, int axis, Box box, Function& function) const {
    if (cell.parts.empty()) return function(std::as_const(box), cell.value);
    const Range range = box[axis];
    auto part = std::prev(cell.parts.upper_bound(range.begin));
    for (Index begin = range.begin; begin < range.end; begin = box[axis].end) {
      const Cell& inner = (part++)->second;
      box[axis] = {begin, part == cell.parts.end() ? range.end : lesser(range.end, part->first)};
      visit(inner, axis - 1, box, function);
    }
  }

  bool spans_up_to(int last_axis, const Box& box) const {
    for (int axis = 0; axis <= last_axis; ++axis) {
      if (box[axis] != bounds_[axis]) return false;
    }
    return true;
  }

  template <class Function>
  void update(Cell& cell, int axis, const Box& box, Function& function) {
    if (cell.parts.empty() && spans_up_to(axis, box)) {
      function(box, cell.value);
    } else {
      update_parts(cell, axis, box, function);
    }
  }

  template <class Function>
  void update_parts(Cell& cell, int axis, Box box, Function& function) {
    auto& parts = cell.parts;
    if (parts.empty()) parts.emplace(bounds_[axis].begin, Cell{std::exchange(cell.value, {})});
    const auto split = [&](auto part, Index at) {
      ++splits_;
      return parts.emplace_hint(std::next(part), at, part->second);
    };
    const Range range = box[axis];
    auto part = std::prev(parts.upper_bound(range.begin));
    if (part->first < range.begin) part = split(part, range.begin);
    for (Index begin = range.begin; begin < range.end; begin = box[axis].end) {
      auto next = std::next(part);
      const Index end = next == parts.end() ? bounds_[axis].end : next->first;
      if (end > range.end) next = split(part, range.end);
      box[axis] = {begin, lesser(end, range.end)};
      update(part->second, axis - 1, box, function);
      part = next;
    }
  }

  void merge(Cell& cell, int axis, const Box& box) {
    auto& parts = cell.parts;
    if (parts.empty()) return;
    auto part = std::prev(parts.upper_bound(box[axis].begin));
    while (part != parts.end() && part->first <= box[axis].end) {
      merge(part->second, axis - 1, box);
      const bool same = part != parts.begin() && std::prev(part)->second == part->second;
      part = same ? parts.erase(part) : std::next(part);
    }
    if (Cell& only = parts.begin()->second; parts.size() == 1 && only.parts.empty()) {
      cell.value = std::move(only.value);
      parts.clear();
    }
  }

  Box bounds_;
  Cell root_;
  int top_axis_ = max_axes - 1;
  Index splits_ = 0;
};

}  // namespace plait::detail
