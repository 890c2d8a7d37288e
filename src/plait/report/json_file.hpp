#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string_view>

namespace plait::report {

struct SyntaxError {
  std::size_t byte = 0;
  bool at_end = false;
};

/// Parses a file into `root`, which after an error holds what came before it. The elements of the
/// list `root[list]` go to `take` one by one and are not kept, so a long list costs no memory.
std::optional<SyntaxError> parse_json_file(const std::filesystem::path& path, nlohmann::json& root,
                                           std::string_view list,
                                           const std::function<void(const nlohmann::json&)>& take);

}  // namespace plait::report
