#pragma once

#include <filesystem>
#include <string_view>

namespace plait::io {

/// Refuses a file that stands in for data never downloaded: a pointer or a web page. These are
/// told by enough text that bare voxels will not be mistaken for one.
void refuse_if_placeholder(std::string_view first_bytes, const std::filesystem::path& path);

/// Refuses a file that is neither NIfTI nor .npy, saying what it is if that can be told.
[[noreturn]] void refuse_foreign(std::string_view first_bytes, const std::filesystem::path& path);

}  // namespace plait::io
