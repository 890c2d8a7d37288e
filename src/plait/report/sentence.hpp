#pragma once

#include <string>

#include "plait/report/analysis.hpp"

namespace plait::report {

/// One line, safe to print on a terminal, that names the bottleneck. It gives advice only where the
/// figures support it.
std::string bottleneck_sentence(const Trace& trace, const Analysis& analysis);

}  // namespace plait::report
