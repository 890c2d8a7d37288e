#pragma once

#include <string>

#include "plait/report/analysis.hpp"

namespace plait::report {

/// The whole HTML file.
std::string page_html(const Trace& trace, const Analysis& analysis, const std::string& sentence,
                      const std::string& title);

}  // namespace plait::report
