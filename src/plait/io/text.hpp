#pragma once

#include <string>
#include <string_view>

// ASCII only: what a suffix or a magic string means must not depend on the locale.
namespace plait::io {

inline std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
  return text;
}

inline std::string upper_case(std::string text) {
  for (char& c : text) c = c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
  return text;
}

/// `text` from its first character that is not one of `skipped`.
inline std::string_view skip(std::string_view text, std::string_view skipped) {
  const std::size_t start = text.find_first_not_of(skipped);
  return start == std::string_view::npos ? std::string_view{} : text.substr(start);
}

}  // namespace plait::io
