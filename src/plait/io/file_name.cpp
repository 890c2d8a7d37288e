#include "plait/io/file_name.hpp"

#include <string>
#include <system_error>

#include "plait/io/error.hpp"
#include "plait/io/text.hpp"

namespace plait::io {
namespace {

/// Where the three letters of a pair's suffix begin.
std::size_t suffix_start(const std::filesystem::path& half) {
  return half.native().size() - (FileName(half).gz ? 6 : 3);
}

}  // namespace

FileName::FileName(const std::filesystem::path& path) {
  std::string name = lower_case(path.native());
  gz = name.ends_with(".gz");
  if (gz) name.resize(name.size() - 3);
  if (name.ends_with(".nii")) suffix = Suffix::nii;
  if (name.ends_with(".hdr")) suffix = Suffix::hdr;
  if (name.ends_with(".img")) suffix = Suffix::img;
  if (name.ends_with(".npy")) suffix = Suffix::npy;
}

FileName output_name(const std::filesystem::path& path) {
  const FileName name(path);
  if (name.suffix == Suffix::other || (name.suffix == Suffix::npy && name.gz)) {
    throw FileError(path, "the suffix names no format that plait writes",
                    "end the name in .nii, .nii.gz, .hdr, .img or .npy");
  }
  return name;
}

std::filesystem::path other_half(const std::filesystem::path& half) {
  const std::string letters = FileName(half).suffix == Suffix::hdr ? "img" : "hdr";
  const std::size_t start = suffix_start(half);
  std::string name = half.native();
  const bool capitals = name[start] == 'H' || name[start] == 'I';
  return name.replace(start, 3, capitals ? upper_case(letters) : letters);
}

std::optional<std::filesystem::path> find_other_half(const std::filesystem::path& half) {
  std::string alike = other_half(half);
  if (name_is_taken(alike)) return alike;
  const std::size_t start = suffix_start(half);
  const std::string stem = alike.substr(0, start);
  const std::string letters = alike.substr(start, 3);
  for (const std::string& suffix : {lower_case(letters), upper_case(letters)}) {
    for (const char* gz : {"", ".gz", ".GZ"}) {
      std::filesystem::path name = stem + suffix;
      name += gz;
      if (name_is_taken(name)) return name;
    }
  }
  return std::nullopt;
}

std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

bool name_is_taken(const std::filesystem::path& path) {
  std::error_code unreachable;
  return std::filesystem::exists(std::filesystem::symlink_status(path, unreachable));
}

std::string without_suffix(const std::filesystem::path& path) {
  std::filesystem::path stem = path;
  if (FileName(path).gz) stem.replace_extension();
  return stem.replace_extension();
}

}  // namespace plait::io
