#pragma once

#include <filesystem>
#include <span>

#include "plait/io/error.hpp"

namespace plait::io {

/// Refuses, before any work is done, an image that could not or should not be written. Either half
/// of a .hdr/.img pair stands for both, here and among the inputs. `force` never permits an input.
void check_output(const std::filesystem::path& path, std::span<const std::filesystem::path> inputs,
                  bool force);

/// The same for a file with any suffix, such as a report.
void check_file_output(const std::filesystem::path& path,
                       std::span<const std::filesystem::path> inputs, bool force);

/// Whether writing both would write one file twice. Neither need exist.
bool outputs_collide(const std::filesystem::path& a, const std::filesystem::path& b);

/// Refuses two outputs that collide. An empty path collides with nothing.
void check_distinct(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace plait::io
