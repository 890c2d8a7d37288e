#pragma once

#include <cstdint>
#include <functional>

namespace plait::io {

/// Calls `body(0)` to `body(count - 1)`, in any order and on any threads, and returns when all
/// have. This is how a caller lends its threads to io, which has none. `body` does not throw.
using ForEach =
    std::function<void(std::int64_t count, const std::function<void(std::int64_t)>& body)>;

inline void serial(std::int64_t count, const std::function<void(std::int64_t)>& body) {
  for (std::int64_t i = 0; i < count; ++i) body(i);
}

}  // namespace plait::io
