#pragma once

#include <vector>

#include "plait/report/trace.hpp"

namespace plait::report {

/// A span on the critical path, with the two gaps before it. The times never decrease.
struct Step {
  int span = no_span;
  Nanoseconds begin = 0;  // where the step before ends; the program has yet to submit the span
  Nanoseconds ready = 0;  // nothing holds it up but the launch
  Nanoseconds start = 0;
  Nanoseconds end = 0;  // short of the span's end if the next step overlaps it

  Nanoseconds submission() const { return ready - begin; }
  Nanoseconds launch() const { return start - ready; }
  Nanoseconds running() const { return end - start; }
};

/// Steps in order of time, which cover all of it from 0 to the end of the last task or copy.
std::vector<Step> critical_path(const Trace& trace);

}  // namespace plait::report
