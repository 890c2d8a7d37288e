#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "plait/io/temporary_file.hpp"

namespace plait::io {

/// When a file is put on the disk before it gets its name. One that replaces another always is, so
/// that a power cut leaves one of them; so must be one that a record or a checkpoint vouches for.
enum class Flush : std::uint8_t { if_replacing, always };

/// A file that appears whole on `commit`, or not at all.
class AtomicFile {
 public:
  /// Without `force`, a file at `path` is never replaced, even one that appears later.
  AtomicFile(const std::filesystem::path& path, bool force,
             Staging staging = Staging::unnamed_if_possible);

  const std::filesystem::path& path() const { return temporary_.file().path(); }
  void append(std::span<const std::byte> bytes) { temporary_.file().append(bytes); }
  /// Thread-safe.
  void write_at(std::int64_t offset, std::span<const std::byte> bytes) {
    temporary_.file().write_at(offset, bytes);
  }
  void reserve(std::int64_t bytes) { temporary_.file().reserve(bytes); }
  /// After the last write. It may take long, but unlike `finish` it makes no name for a kill to
  /// leave.
  void flush(Flush when = Flush::always);
  /// Does all of `commit` that a full disk can stop.
  void finish();
  void commit();

  /// Throws the FileError that the constructor would, without creating anything.
  static void check_target(const std::filesystem::path& path, bool force);

 private:
  TemporaryFile temporary_;
  bool force_;
  bool flushed_ = false;
};

/// The same for contents that are all at hand.
void write_file(const std::filesystem::path& path, std::string_view contents, bool force,
                Flush when = Flush::if_replacing);

}  // namespace plait::io
