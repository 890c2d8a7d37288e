#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "plait/io/error.hpp"

namespace plait::io {

/// Owns a file descriptor, and the path by which errors name it.
class File {
 public:
  /// Opens a regular file that is not empty, or says what is there instead.
  static File open_input(const std::filesystem::path& path);

  File(int descriptor, std::filesystem::path path) noexcept;
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const { return descriptor_; }
  const std::filesystem::path& path() const { return path_; }
  std::int64_t size() const;
  std::int64_t time_written() const;

  /// Returns the count of bytes read, which is short only at the file's end. Thread-safe.
  std::int64_t read_at(std::int64_t offset, std::span<std::byte> out) const;
  void append(std::span<const std::byte> bytes);
  /// Thread-safe. Does not move the place at which `append` writes.
  void write_at(std::int64_t offset, std::span<const std::byte> bytes);
  /// Takes room for so many bytes in all, where the file system can, or says that there is none.
  void reserve(std::int64_t bytes);
  /// Returns once what was written is on the disk.
  void flush() const;
  /// Network file systems may report a failed write only here.
  void close();

 private:
  int descriptor_;
  std::filesystem::path path_;
};

/// "PATH: cannot ACTION (the system's reason); way out", for the errno value `code`.
FileError system_failure(const std::filesystem::path& path, const std::string& action, int code);

}  // namespace plait::io
