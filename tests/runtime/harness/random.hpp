#pragma once

#include <algorithm>
#include <random>

#include "plait/runtime/box.hpp"

namespace plait::test {

/// Draws that are the same with every standard library, so a seed names one case everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  Index below(Index limit) { return static_cast<Index>(engine_() % limit); }
  Index from(Index least, Index most) { return least + below(most - least + 1); }
  bool one_in(Index count) { return below(count) == 0; }

  /// One to four axes, and a few dozen elements at most.
  Box shape() {
    constexpr Index longest[max_axes] = {24, 7, 4, 3};
    Box box;
    const Index axes = from(1, max_axes);
    for (int axis = 0; axis < axes; ++axis) box[axis].end = from(1, longest[axes - 1]);
    return box;
  }

  /// It is not empty unless `whole` is.
  Box part_of(Box whole) {
    if (whole.empty()) return whole;
    for (Range& range : whole.axes) {
      if (one_in(3)) continue;
      const Index a = from(range.begin, range.end - 1), b = from(range.begin, range.end - 1);
      range = {std::min(a, b), std::max(a, b) + 1};
    }
    return whole;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace plait::test
