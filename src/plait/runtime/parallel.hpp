#pragma once

#include "plait/runtime/box.hpp"

namespace plait {
namespace detail {

/// A reference to a callable that takes a Range.
struct RangeFunction {
  const void* callable;
  void (*call)(const void*, Range);

  void operator()(Range range) const { call(callable, range); }
};

void split_among_threads(Range range, RangeFunction function);

/// Calls `function` with {0, 1}, while another thread may take {1, 2}.
void offer_second(RangeFunction function);

template <class Function>
RangeFunction refer_to(const Function& function) {
  return {&function, [](const void* callable, Range piece) {
            (*static_cast<const Function*>(callable))(piece);
          }};
}

}  // namespace detail

/// Calls `function` with {i, i + 1} on each of `count` new threads, and waits. Unlike tasks, they
/// may submit and wait as any thread does. `function` must not throw.
void on_own_threads(int count, detail::RangeFunction function);

/// Calls `function(Range)` on pieces that cover `range`, on the threads of the calling task's
/// context, and returns when all have ended. Outside a task it makes one call.
template <class Function>
void parallel_for(Range range, const Function& function) {
  if (range.size() == 1) {
    function(range);
  } else if (range.size() > 1) {
    detail::split_among_threads(range, detail::refer_to(function));
  }
}

}  // namespace plait
