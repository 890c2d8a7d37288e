#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

#include "plait/io/temporary_file.hpp"

namespace plait::io {

/// Bytes kept on disk in a file with no name, which vanishes however the process ends.
class ScratchFile {
 public:
  explicit ScratchFile(const std::filesystem::path& folder,
                       Staging staging = Staging::unnamed_if_possible);

  std::int64_t size() const { return temporary_.file().size(); }
  /// Thread-safe. The file grows as needed, and gaps read as zeros.
  void write_at(std::int64_t offset, std::span<const std::byte> bytes) {
    temporary_.file().write_at(offset, bytes);
  }
  /// Thread-safe.
  void read_at(std::int64_t offset, std::span<std::byte> out) const;

 private:
  TemporaryFile temporary_;
};

}  // namespace plait::io
