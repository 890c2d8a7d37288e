// Every reader of users' files, for feeding with damaged ones.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.hpp"

namespace plait::test {

struct Reader {
  const char* name;
  /// Files that it accepts.
  std::vector<std::string> (*samples)(const TempFolder& folder);
  /// Reads the bytes as a file and uses what it gives.
  void (*read)(const TempFolder& folder, std::string_view bytes);
};

std::span<const Reader> readers();

/// The message of the refusal, or nothing if the file is accepted. Any other failure escapes.
std::string refusal(const Reader& reader, const TempFolder& folder, std::string_view bytes);

}  // namespace plait::test
