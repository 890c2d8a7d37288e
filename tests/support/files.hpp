#pragma once

#include <gtest/gtest.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>

namespace plait::test {

/// Where the data that is not in the repository lies. Tests skip if it is absent.
inline std::filesystem::path shared_folder() {
  const char* folder = std::getenv("PLAIT_SHARED");
  return folder != nullptr ? folder : "../shared";
}

inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// A new, empty folder that is removed with all its contents on destruction.
class TempFolder {
 public:
  TempFolder() {
    std::string name = std::filesystem::temp_directory_path() / "plait-test-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), name);
    folder_ = name;
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path path(const std::string& name) const { return folder_ / name; }

  /// Creates or replaces a file, and returns its path.
  std::filesystem::path write(const std::string& name, std::string_view bytes) const {
    std::filesystem::remove(path(name));  // ext4 flushes a file that is truncated and rewritten
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }

  /// Everything in the folder, hidden files included.
  std::set<std::string> names() const {
    std::set<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      found.insert(entry.path().filename());
    }
    return found;
  }

 private:
  std::filesystem::path folder_;
};

/// A fixture that gives each test a folder of its own.
class FolderTest : public ::testing::Test, public TempFolder {};

}  // namespace plait::test
