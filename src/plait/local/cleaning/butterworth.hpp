#pragma once

#include <vector>

#include "plait/local/cleaning/steps.hpp"

namespace plait::local {

inline constexpr int butterworth_order = 5;

/// Edges are shares of the Nyquist frequency; 0 and 1 stand for none.
std::vector<Section> butterworth(double low, double high);

}  // namespace plait::local
