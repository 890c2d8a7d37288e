#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace plait::io {

/// A text file's bytes, less any byte order mark, with every line ended by "\n". Nothing is
/// decoded.
std::string read_text(const std::filesystem::path& path);

/// `text` without the spaces, no-break spaces and tabs at its ends.
std::string_view trimmed(std::string_view text);

/// Text from a file, fit for a message: in quotes, cut short, with control characters escaped.
std::string in_quotes(std::string_view text);

}  // namespace plait::io
