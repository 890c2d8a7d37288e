#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plait/io/sheet.hpp"

namespace plait::io {

/// A sheet with a header row that names its columns.
class Table {
 public:
  /// The header is the first row, or the first that holds `known_name`; titles may lie above that.
  explicit Table(std::filesystem::path path, std::string_view known_name = {});

  const Sheet& sheet() const { return sheet_; }
  std::span<const std::string> names() const { return header_.cells; }
  /// Those below the header, less any repeats of it.
  std::span<const Row> rows() const { return rows_; }

  /// The index of the column with this name, else with this name in another case, else with this
  /// number, counted from 1. Throws a FileError if two have the name.
  std::optional<std::size_t> find_column(std::string_view name) const;
  /// The same, but throws a FileError that lists the columns if there is none.
  std::size_t column(std::string_view name) const;

 private:
  void check_widths() const;

  Sheet sheet_;
  Row header_;
  std::vector<Row> rows_;
};

}  // namespace plait::io
