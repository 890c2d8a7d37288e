#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plait/io/error.hpp"

namespace plait::io {

struct Row {
  std::int64_t line = 0;           ///< in the file, from 1
  std::vector<std::string> cells;  ///< without quotes, padding, or empty cells at the end

  /// Empty past the row's end.
  std::string_view operator[](std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : std::string_view{};
  }
};

/// What becomes of lines that start with #. NumPy writes a header so.
enum class Comments { kept_without_mark, skipped };

/// The cells of a text file, separated by tabs, semicolons, commas or blanks. It knows no header.
class Sheet {
 public:
  explicit Sheet(std::filesystem::path path, Comments comments = Comments::kept_without_mark);

  const std::filesystem::path& path() const { return path_; }
  /// At least one. Blank rows are dropped.
  std::span<const Row> rows() const { return rows_; }
  /// If so, an empty cell leaves no trace and its neighbours move left.
  bool separated_by_blanks() const { return separator_ == ' '; }

  /// A cell's value, if it is a number. The decimal mark may be a comma where the file shows so.
  std::optional<double> number(std::string_view cell) const;

  /// "PATH: line L, column C: cause; way out". `column` counts from 0, and the message from 1.
  FileError error_at(const Row& row, std::size_t column, const std::string& cause,
                     const std::string& way_out) const;

 private:
  std::filesystem::path path_;
  char separator_;
  std::vector<Row> rows_;
  bool decimal_comma_;
};

/// The value of text that is all one number, with a decimal point. It may be NaN or infinite.
std::optional<double> parse_number(std::string_view text);
/// The same, with a comma or a point.
std::optional<double> parse_with_comma(std::string_view cell);

/// Whether a cell is empty or `n/a`, in any case.
bool is_missing(std::string_view cell);

/// The first names, quoted for a message.
std::string list_text(std::span<const std::string> names);

}  // namespace plait::io
