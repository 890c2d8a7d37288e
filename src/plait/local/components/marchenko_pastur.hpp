// The estimators exp1 (Veraart et al. 2016, NeuroImage 142:394) and exp2 (Cordero-Grande et al.
// 2019, NeuroImage 200:391). MRtrix's developers state that US patent 10698065 restricts their
// commercial use. No other file has any part of them.
#pragma once

#include "plait/kernel/lanes.hpp"

namespace plait::local {

/// Whether the `count` eigenvalues after the first `rank`, which span `span` and have this mean,
/// span less than those of pure noise would. exp2 also takes the rank off the long side.
template <class V>
PLAIT_INLINE auto looks_like_noise(bool exp2, int rank, V count, V long_side, V span, V mean) {
  return span * span * (exp2 ? long_side - rank : long_side) < 16 * count * mean * mean;
}

}  // namespace plait::local
