#pragma once

#include "plait/patterns/tiles.hpp"

/// One step of heat flow on a plate whose edge keeps its temperature.
struct Diffuse {
  plait::Index side;

  template <class From, class To>
  PLAIT_HD void operator()(plait::Index x, plait::Index y, const From& from, const To& to) const {
    const bool inside = x > 0 && y > 0 && x + 1 < side && y + 1 < side;
    to(x, y) = inside ? (from(x - 1, y) + from(x + 1, y) + from(x, y - 1) + from(x, y + 1)) / 4
                      : from(x, y);
  }
};
