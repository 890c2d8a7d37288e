#pragma once

#include <vector>

#include "plait/local/sweep/sweep.hpp"

namespace plait {

/// Each voxel's mean over time, before any cleaning; of a complex series, the mean's magnitude. It
/// is NaN where a value is not finite.
std::vector<float> mean_image(Context& ctx, Source source, Index memory = 0);

}  // namespace plait
