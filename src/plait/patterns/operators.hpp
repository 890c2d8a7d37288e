#pragma once

#include "plait/runtime/portable.hpp"

namespace plait {

struct Plus {
  template <class T>
  PLAIT_HD T operator()(const T& a, const T& b) const {
    return a + b;
  }
};

struct Min {
  template <class T>
  PLAIT_HD T operator()(const T& a, const T& b) const {
    return b < a ? b : a;
  }
};

struct Max {
  template <class T>
  PLAIT_HD T operator()(const T& a, const T& b) const {
    return a < b ? b : a;
  }
};

struct Less {
  template <class T>
  PLAIT_HD bool operator()(const T& a, const T& b) const {
    return a < b;
  }
};

}  // namespace plait
