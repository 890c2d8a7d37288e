#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "plait/io/header.hpp"

namespace plait::io {

/// Parses a file's first bytes. Empty if they are not .npy; a FileError if they are, but unusable.
std::optional<Header> parse_npy(std::string_view bytes, const std::filesystem::path& path);

/// All that precedes float32 or complex64 values in Fortran order and native byte order.
std::string npy_preamble(std::span<const std::int64_t> shape, int parts);

}  // namespace plait::io
