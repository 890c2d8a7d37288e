// What an equation is written in. V is a number, or a pack of neighbouring cells.
#pragma once

#include "plait/kernel/lanes.hpp"

namespace plait::flow {

template <class V, int count>
struct State {
  PLAIT_INLINE V& operator[](int field) { return fields[field]; }
  PLAIT_INLINE const V& operator[](int field) const { return fields[field]; }

  /// Field k is `function(k)`.
  template <class Function>
  PLAIT_INLINE static State each(const Function& function) {
    State state;
    PLAIT_UNROLL
    for (int k = 0; k < count; ++k) state[k] = function(k);
    return state;
  }

  V fields[count];
};

template <class V>
PLAIT_INLINE V magnitude(V value) {
  return greatest<V>(value, -value);
}

/// The change across a cell, by the monotonised central limiter.
template <class V>
PLAIT_INLINE V limited_slope(V before, V own, V after) {
  const V down = own - before, up = after - own, mean = (down + up) * NumberOf<V>(0.5);
  const V low = least<V>(2 * least(down, up), mean),
          high = greatest<V>(2 * greatest(down, up), mean);
  return greatest(low, least(high, V{}));
}

/// A cell and its neighbours along each axis.
template <class S, int axes>
struct Cross {
  /// Löhner's measure of one field: from 0 where it is smooth to 1 at a jump. Ripples of less than
  /// `filter` of its size do not count.
  PLAIT_INLINE auto lohner(int field, double filter = 0.01) const {
    using V = std::remove_cvref_t<decltype(own[0])>;
    V bends{}, changes{};
    PLAIT_UNROLL
    for (int a = 0; a < axes; ++a) {
      const V down = own[field] - before[a][field], up = after[a][field] - own[field];
      const V size =
          magnitude(before[a][field]) + magnitude(after[a][field]) + 2 * magnitude(own[field]);
      const V change = magnitude(down) + magnitude(up) + NumberOf<V>(filter) * size;
      bends += (up - down) * (up - down), changes += change * change;
    }
    return changes > 0 ? root<V>(bends / changes) : V{};
  }

  S own, before[axes], after[axes];
};

}  // namespace plait::flow
