#pragma once

#include <filesystem>
#include <string>

namespace plait::report {

/// Draws a plait trace as one self-contained HTML page, and returns the sentence that names the
/// bottleneck. Throws io::FileError. Without `force`, an existing `page` is never replaced.
std::string write_report(const std::filesystem::path& trace, const std::filesystem::path& page,
                         bool force);

}  // namespace plait::report
