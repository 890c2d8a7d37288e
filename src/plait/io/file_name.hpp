#pragma once

#include <filesystem>
#include <optional>

namespace plait::io {

enum class Suffix { nii, hdr, img, npy, other };

/// What a file's name says, in any case.
struct FileName {
  explicit FileName(const std::filesystem::path& path);

  bool is_pair() const { return suffix == Suffix::hdr || suffix == Suffix::img; }

  Suffix suffix = Suffix::other;  ///< the one before any .gz
  bool gz = false;
};

/// The name of an image to be written. Throws a FileError if it asks for no known format.
FileName output_name(const std::filesystem::path& path);

/// The path without its suffix, and without any .gz after that.
std::string without_suffix(const std::filesystem::path& path);

/// x.img for x.hdr and the reverse, keeping the case and any .gz.
std::filesystem::path other_half(const std::filesystem::path& half);

/// The other half as it exists on disk, where it may differ in case or compression.
std::optional<std::filesystem::path> find_other_half(const std::filesystem::path& half);

/// The parent, which is "." for a bare name.
std::filesystem::path folder_of(const std::filesystem::path& path);

/// Whether anything has this name, a broken symlink included.
bool name_is_taken(const std::filesystem::path& path);

}  // namespace plait::io
