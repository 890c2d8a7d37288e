#pragma once

#include "plait/local/sweep/sweep.hpp"

namespace plait {

/// Writes each centre's series, as the source's cleaner leaves it, to `sink`. The scope's
/// neighbourhood is not used, so the count is 1 for a voxel that is usable.
Maps residuals(Context& ctx, const Source& source, const Sink& sink, Scope scope = {});

}  // namespace plait
