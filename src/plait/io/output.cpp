#include "plait/io/output.hpp"

#include <fmt/format.h>

#include <system_error>
#include <vector>

#include "plait/io/atomic_file.hpp"
#include "plait/io/file_name.hpp"

namespace plait::io {
namespace {

namespace fs = std::filesystem;

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent);
}

std::vector<fs::path> files_written(const fs::path& path) {
  if (FileName(path).is_pair()) return {path, other_half(path)};
  return {path};
}

bool is_part_of(const fs::path& file, const fs::path& input) {
  if (same_file(file, input)) return true;
  if (!FileName(input).is_pair()) return false;
  const auto other = find_other_half(input);
  return other && same_file(file, *other);
}

void check_files(const std::vector<fs::path>& files, std::span<const fs::path> inputs, bool force) {
  // Inputs come first, so that the advice is never --force where it would not help.
  for (const fs::path& file : files) {
    for (const fs::path& input : inputs) {
      if (is_part_of(file, input)) {
        throw FileError(files.front(), fmt::format("would overwrite the input {}", input.string()),
                        "choose another name for the output");
      }
    }
  }
  for (const fs::path& file : files) AtomicFile::check_target(file, force);
}

/// Writing replaces a name, never what it links to, so only the folders are resolved.
bool same_name(const fs::path& a, const fs::path& b) {
  return a == b || (a.filename() == b.filename() && same_file(folder_of(a), folder_of(b)));
}

}  // namespace

void check_output(const fs::path& path, std::span<const fs::path> inputs, bool force) {
  std::error_code absent;
  // A folder has no suffix either, but is better refused as a folder.
  if (!fs::is_directory(path, absent)) output_name(path);
  check_files(files_written(path), inputs, force);
}

void check_file_output(const fs::path& path, std::span<const fs::path> inputs, bool force) {
  check_files({path}, inputs, force);
}

bool outputs_collide(const fs::path& a, const fs::path& b) {
  return same_name(a, b) || (FileName(a).is_pair() && same_name(other_half(a), b));
}

void check_distinct(const fs::path& a, const fs::path& b) {
  if (!a.empty() && !b.empty() && outputs_collide(a, b)) {
    throw FileError(b, "is named as two outputs", "give each its own name");
  }
}

}  // namespace plait::io
