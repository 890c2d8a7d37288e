#include "runtime/harness/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <map>
#include <unordered_map>

namespace plait::test {
namespace {

using Logged = Entry::Action;
using Deeds = std::bitset<2048>;

struct Order {
  std::vector<Deeds> before;  // for each deed, those sure to have ended when it starts
  std::string complaint;
};

/// With `costly_only`, order that makes nothing wait is left out: that after deeds which had ended
/// before the later was planned, or before their lane was taken again.
Order derive_order(const Log& log, bool costly_only) {
  Order order{std::vector<Deeds>(log.deeds.size())};
  std::map<int, Deeds> lanes, marks;
  Deeds ended, observed, on_lanes;
  const auto through = [&](int deed) { return Deeds(order.before[deed]).set(deed); };
  for (const Entry& entry : log.entries) {
    if (costly_only && (lanes[entry.lane] & ~ended).none()) lanes[entry.lane].reset();
    switch (entry.action) {
      case Logged::plan:
        if (!costly_only) order.before[entry.deed] = ended;
        break;
      case Logged::start:
        for (const int earlier : entry.held_for) {
          if (ended[earlier]) order.before[entry.deed] |= through(earlier);
        }
        if (entry.lane < 0) break;
        order.before[entry.deed] |= lanes[entry.lane];
        lanes[entry.lane] = through(entry.deed);
        on_lanes.set(entry.deed);
        break;
      case Logged::end:
        if (on_lanes[entry.deed] && !observed[entry.deed]) {
          order.complaint =
              fmt::format("deed {} is taken to have ended on no evidence", entry.deed);
        }
        ended.set(entry.deed);
        break;
      case Logged::record:
        marks[entry.mark] = lanes[entry.lane];
        break;
      case Logged::wait:
        lanes[entry.lane] |= marks[entry.mark];
        break;
      case Logged::observe:
        observed |= marks[entry.mark];
        break;
    }
  }
  if (ended.count() != log.deeds.size()) order.complaint = "some deed never ends";
  return order;
}

bool meet(const Box& a, const Box& b) {
  for (int axis = 0; axis < max_axes; ++axis) {
    if (std::max(a[axis].begin, b[axis].begin) >= std::min(a[axis].end, b[axis].end)) return false;
  }
  return true;
}

bool conflict(const Deed& a, const Deed& b, int Touch::* where) {
  for (const Touch& x : a.touches) {
    for (const Touch& y : b.touches) {
      const bool one_writes = x.mode != Mode::read || y.mode != Mode::read;
      if (x.*where == y.*where && one_writes && meet(x.box, y.box)) return true;
    }
  }
  return false;
}

bool is_task_on(const Deed& deed, int array) {
  return deed.kind == Deed::Kind::task &&
         std::ranges::count(deed.touches, array, &Touch::array) > 0;
}

/// Memory is fullest when allocations run as early as they may, and frees as late.
std::string find_excess(const Log& log, const Order& order) {
  Deeds run;
  for (std::size_t i = 0; i < log.deeds.size(); ++i) {
    if (log.deeds[i].kind != Deed::Kind::allocate) continue;
    (run |= order.before[i]).set(i);
    Index used = 0;
    for (std::size_t j = 0; j < log.deeds.size(); ++j) used += run[j] ? log.deeds[j].budget : 0;
    if (used > log.budget) return fmt::format("allocation {} may pass the budget", i);
  }
  return "";
}

/// For each element, the number of the task whose value it holds, plus one.
class Versions {
 public:
  int& at(int key, const Point& point) {
    Index code = key;
    for (const Index index : point.at) code = code * 256 + index;  // no axis is that long
    return versions_[code];
  }

 private:
  std::unordered_map<Index, int> versions_;
};

void for_points(const Box& box, const auto& function) {
  for (Index i = 0, count = box.size(); i < count; ++i) function(Point(box, i));
}

}  // namespace

std::string find_race(const Log& log) {
  const Order order = derive_order(log, false);
  for (int later = 0; later < std::ssize(log.deeds); ++later) {
    const Deed& deed = log.deeds[later];
    for (int earlier = 0; earlier < later; ++earlier) {
      if (order.before[later][earlier]) continue;
      if (conflict(log.deeds[earlier], deed, &Touch::memory)) {
        return fmt::format("deeds {} and {} race", earlier, later);
      }
      if (deed.awaits_deed == earlier || is_task_on(log.deeds[earlier], deed.awaits_array)) {
        return fmt::format("wait {} may return before task {} ends", later, earlier);
      }
    }
  }
  return order.complaint.empty() ? find_excess(log, order) : order.complaint;
}

std::string find_stale_read(const Log& log) {
  Versions of_arrays, in_memory;
  for (int i = 0; i < std::ssize(log.deeds); ++i) {
    const Deed& deed = log.deeds[i];
    if (deed.kind == Deed::Kind::copy) {
      for_points(deed.touches[0].box, [&](const Point& point) {
        in_memory.at(deed.touches[1].memory, point) = in_memory.at(deed.touches[0].memory, point);
      });
    }
    if (deed.kind != Deed::Kind::task) continue;
    bool stale = false;
    for (const Touch& touch : deed.touches) {
      if (touch.mode == Mode::write) continue;
      for_points(touch.box, [&](const Point& point) {
        stale |= in_memory.at(touch.memory, point) != of_arrays.at(touch.array, point);
      });
    }
    if (stale) return fmt::format("task {} reads a stale value", i);
    for (const Touch& touch : deed.touches) {
      if (touch.mode == Mode::read) continue;
      for_points(touch.box, [&](const Point& point) {
        in_memory.at(touch.memory, point) = of_arrays.at(touch.array, point) = i + 1;
      });
    }
  }
  return "";
}

std::string find_needless_order(const Log& log) {
  const Order order = derive_order(log, true);
  std::vector<Deeds> needed(log.deeds.size());
  for (int later = 0; later < std::ssize(log.deeds); ++later) {
    if (log.deeds[later].kind != Deed::Kind::task) continue;
    for (int earlier = later - 1; earlier >= 0; --earlier) {
      if (log.deeds[earlier].kind != Deed::Kind::task) continue;
      if (conflict(log.deeds[earlier], log.deeds[later], &Touch::array)) {
        (needed[later] |= needed[earlier]).set(earlier);
      }
      if (order.before[later][earlier] && !needed[later][earlier]) {
        return fmt::format("task {} waits for task {} needlessly", later, earlier);
      }
    }
  }
  return "";
}

}  // namespace plait::test
