#include "plait/io/text_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "plait/io/file.hpp"
#include "plait/io/foreign_file.hpp"

namespace plait::io {

std::string read_text(const std::filesystem::path& path) {
  const File file = File::open_input(path);
  if (constexpr std::int64_t most = 256 << 20; file.size() > most) {
    throw FileError(path,
                    fmt::format("has {} bytes, and a table or list may have {}", file.size(), most),
                    "check that it is the file you meant, or keep only the columns you need");
  }
  std::string text, piece(1 << 16, '\0');
  char previous = 0;
  // In pieces, so that a scan named by mistake is refused before it fills the memory.
  for (std::int64_t offset = 0; !piece.empty(); offset += std::ssize(piece)) {
    piece.resize(file.read_at(offset, std::as_writable_bytes(std::span(piece))));
    for (const char c : piece) {
      if (c == '\0') {
        throw FileError(path, "holds zero bytes, so is UTF-16, a workbook or not text at all",
                        "save it as UTF-8 text, which spreadsheets call \"CSV UTF-8\"");
      }
      if (c != '\n' || previous != '\r') text += c == '\r' ? '\n' : c;
      previous = c;
    }
  }
  refuse_if_placeholder(text, path);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : {" ", "\t", "\xc2\xa0"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 60;
  return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

}  // namespace plait::io
