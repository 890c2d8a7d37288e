#pragma once

#include <functional>

#include "plait/patterns/pipeline.hpp"

namespace plait {

/// Called on the calling thread, several times a second, with a stage's name and its share done.
/// To stop the analysis, throw: the exception reaches the caller once running tasks have ended.
using Progress = std::function<void(const char* stage, double share)>;

namespace local {

/// Sends `count` items through a pipeline, calling `before(number)` ahead of each.
inline void run_items(Pipeline& pipeline, Index count, const std::function<void(Index)>& before) {
  const auto next = [&](const Item& item) {
    if (item.number < count) before(item.number);
    return item.number < count ? 1 : 0;
  };
  with_own_errors([&] { pipeline.run("next", next); });
}

}  // namespace local
}  // namespace plait
