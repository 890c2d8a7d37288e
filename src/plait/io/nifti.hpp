#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "plait/io/header.hpp"

namespace plait::io {

/// Whether the voxels follow the header, or lie in a .img beside it.
enum class Storage { single, pair };

/// Parses a file's first bytes. Empty if they are not NIfTI; a FileError if they are, but unusable.
std::optional<Header> parse_nifti(std::string_view bytes, Storage storage,
                                  const std::filesystem::path& path);

/// All that precedes unscaled float32 or complex64 voxels in native byte order.
std::string nifti_preamble(std::span<const std::int64_t> shape, const Geometry& geometry,
                           Storage storage, int parts);

}  // namespace plait::io
