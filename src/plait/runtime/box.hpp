#pragma once

#include <limits>
#include <string>

#include "plait/runtime/portable.hpp"

namespace plait {

inline constexpr int max_axes = 4;

/// The indices from `begin` up to, but not including, `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  PLAIT_HD constexpr Index size() const { return end - begin; }
  PLAIT_HD constexpr bool contains(Index i) const { return begin <= i && i < end; }
  bool operator==(const Range&) const = default;
};

/// A whole axis, in an access such as `a.read(all, {2, 4})`.
inline constexpr Range all{0, std::numeric_limits<Index>::max()};

/// A range along each axis. In memory, axis 0 varies fastest.
struct Box {
  Range axes[max_axes] = {{0, 1}, {0, 1}, {0, 1}, {0, 1}};

  PLAIT_HD constexpr Range& operator[](int axis) { return axes[axis]; }
  PLAIT_HD constexpr const Range& operator[](int axis) const { return axes[axis]; }
  bool operator==(const Box&) const = default;

  PLAIT_HD constexpr Index size() const {
    Index product = 1;
    for (const Range& range : axes) product *= greater(range.size(), 0);
    return product;
  }
  PLAIT_HD constexpr bool empty() const { return size() == 0; }
  PLAIT_HD constexpr bool contains(const Box& other) const {
    for (int axis = 0; axis < max_axes; ++axis) {
      if (other[axis].begin < axes[axis].begin || other[axis].end > axes[axis].end) return false;
    }
    return true;
  }
};

constexpr Box intersection(Box a, const Box& b) {
  for (int axis = 0; axis < max_axes; ++axis) {
    a[axis] = {greater(a[axis].begin, b[axis].begin), lesser(a[axis].end, b[axis].end)};
  }
  return a;
}

/// The smallest box that holds both.
constexpr Box hull(Box a, const Box& b) {
  for (int axis = 0; axis < max_axes; ++axis) {
    a[axis] = {lesser(a[axis].begin, b[axis].begin), greater(a[axis].end, b[axis].end)};
  }
  return a;
}

constexpr bool overlap(const Box& a, const Box& b) { return !intersection(a, b).empty(); }

/// An array's length along each axis, fastest first.
struct Extents {
  Box box;

  constexpr Extents(Index x, Index y = 1, Index z = 1, Index t = 1)
      : box{{{0, x}, {0, y}, {0, z}, {0, t}}} {}
};

/// Such as "[0, 8) x [2, 3)". Trailing axes of [0, 1) are left out.
std::string to_string(const Box& box);

}  // namespace plait
