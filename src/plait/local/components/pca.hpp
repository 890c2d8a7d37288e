#pragma once

#include "plait/local/sweep/sweep.hpp"

namespace plait {

struct PcaOptions {
  /// Each series loses its mean. With this it is also scaled to unit length.
  bool normalise = true;
  /// Gets each centre's first component: of unit length, and with the sign of the centre's series.
  Sink component;
};

struct PcaResult : Maps {
  using Maps::Maps;

  /// The first component's share of the neighbourhood's variance.
  std::span<const float> share() const { return map(1); }
};

PcaResult pca(Context& ctx, const Source& source, const Scope& scope = {},
              const PcaOptions& options = {});

}  // namespace plait
