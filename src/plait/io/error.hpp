#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

namespace plait::io {

/// A file that cannot be read or written. The message is "PATH: cause; way out".
class FileError : public std::runtime_error {
 public:
  FileError(const std::filesystem::path& path, const std::string& cause, const std::string& way_out)
      : std::runtime_error(path.string() + ": " + cause + "; " + way_out) {}
};

/// The way out for any damaged input.
inline constexpr const char* fetch_again = "copy or download the file again";

inline FileError changed_while_read(const std::filesystem::path& path) {
  return {path, "changed while it was being read", "wait for what writes it to end"};
}

}  // namespace plait::io
