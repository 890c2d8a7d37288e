#pragma once

#include <functional>

#include "plait/runtime/parallel.hpp"

namespace plait::local {

/// Lends the calling task's threads to io.
inline void on_task_threads(Index count, const std::function<void(Index)>& function) {
  parallel_for({0, count}, [&](Range piece) {
    for (Index i = piece.begin; i < piece.end; ++i) function(i);
  });
}

}  // namespace plait::local
