#pragma once

#include "runtime/harness/judge.hpp"
#include "runtime/harness/program.hpp"

namespace plait::test {

struct DryRunOptions {
  Index budget;  // elements
  int lanes;
  Index element_size;
  /// Operations start and end while the program is still being planned.
  bool eager = false;
  bool serial = false;
  bool keeps_history = false;
};

/// Takes a program through the planner, the graph and the lanes, on one thread and with no memory,
/// in an order that depends only on the seed.
Log dry_run(const Program& program, const DryRunOptions& options, Index seed);

}  // namespace plait::test
