#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "plait/io/sheet.hpp"

// The names of classes, runs and blocks.
namespace plait::local {

/// One spelling for each name: without padding, a number in its shortest form, `n/a` as nothing.
std::string canonical(std::string_view name);
std::vector<std::string> canonical(std::span<const std::string> names);
/// The same for a cell of `sheet`, which may have a decimal comma.
std::string canonical(std::string_view cell, const io::Sheet& sheet);

/// Each name once, but for the empty one: as numbers if all are numbers, else bytewise.
std::vector<std::string> sorted_names(std::vector<std::string> names);

/// A fault in one volume's run or block, in parts, so that a table's reader can name the cell.
struct VolumeError : std::invalid_argument {
  enum class Field { run, block };

  VolumeError(std::size_t at, Field in, const std::string& why, const std::string& remedy);

  std::size_t volume;
  Field field;
  std::string cause, way_out;
};

}  // namespace plait::local
