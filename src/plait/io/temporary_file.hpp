#pragma once

#include <filesystem>

#include "plait/io/file.hpp"

namespace plait::io {

/// An unnamed file vanishes even if the process is killed, but NFS and others have none.
enum class Staging { unnamed_if_possible, named };

/// A new file that is removed on destruction, unless it has been renamed by then.
class TemporaryFile {
 public:
  /// Errors name `shown_as`, since the user never chose the temporary name.
  TemporaryFile(const std::filesystem::path& folder, const std::filesystem::path& shown_as,
                Staging staging);
  TemporaryFile(TemporaryFile&& other) noexcept;
  TemporaryFile& operator=(TemporaryFile&& other) noexcept;
  ~TemporaryFile() { remove_name(); }

  File& file() { return file_; }
  const File& file() const { return file_; }

  /// The file's hidden name in its folder; an unnamed file is given one.
  const std::filesystem::path& ensure_name();
  /// The contents last for as long as the file stays open.
  void remove_name() noexcept;

 private:
  std::filesystem::path folder_;
  std::filesystem::path name_;  // empty while it has none
  File file_;
};

}  // namespace plait::io
