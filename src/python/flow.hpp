#pragma once

#include "python/jobs.hpp"

namespace plait::python {

/// The leaves at the end, with their primitive fields, as flat arrays.
nb::dict solve_flow(Keywords& keywords, const RunOptions& run);

}  // namespace plait::python
