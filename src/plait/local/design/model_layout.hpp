#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "plait/io/sheet.hpp"

namespace plait::local {

/// Where a class has its dissimilarities in a model's table.
struct ModelPlace {
  io::Row row;
  std::size_t column;
};

/// A place for each class, whichever header and names the table has. Throws io::FileError.
std::vector<ModelPlace> find_places(const io::Sheet& sheet, std::span<const std::string> classes);

}  // namespace plait::local
