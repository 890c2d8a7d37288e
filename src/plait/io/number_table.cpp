#include "plait/io/number_table.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>

#include "plait/io/text.hpp"
#include "plait/io/text_file.hpp"

namespace plait::io {
namespace {

/// The last row above the first that has a number; titles may lie above it.
const Row* header_of(const Sheet& sheet) {
  const auto has_data = [](const Row& row) {
    return std::ranges::any_of(row.cells,
                               [](auto& cell) { return parse_with_comma(cell).has_value(); }) ||
           std::ranges::all_of(row.cells, is_missing);
  };
  const auto data = std::ranges::find_if(sheet.rows(), has_data);
  return data == sheet.rows().begin() ? nullptr : &data[-1];
}

}  // namespace

NumberTable::NumberTable(const std::filesystem::path& path) : sheet_(path, Comments::skipped) {
  const Sheet marked(path);
  const Row* header = header_of(marked);
  // A comment is a header only if it has a word for each column.
  const bool only_comment = header_of(sheet_) == nullptr;
  if (header != nullptr && (!only_comment || header->cells.size() == width())) {
    named_.emplace(path, header->cells.back());
    return;
  }
  for (const Row& row : rows()) {
    if (row.cells.size() == width()) continue;
    throw sheet_.error_at(
        row, std::min(row.cells.size(), width()),
        fmt::format("the row has {} cells but the first has {}", row.cells.size(), width()),
        "give every row a number in each column");
  }
}

std::optional<std::size_t> NumberTable::find(std::string_view name) const {
  if (named_) return named_->find_column(name);
  for (std::size_t i = 0; i < width(); ++i) {
    if (name == std::to_string(i + 1)) return i;
  }
  return std::nullopt;
}

std::size_t NumberTable::column(std::string_view name) const {
  if (named_) return named_->column(name);
  if (const auto found = find(name)) return *found;
  throw FileError(path(), fmt::format("has no header, so no column {}", in_quotes(name)),
                  fmt::format("choose by number, from 1 to {}", width()));
}

std::vector<std::size_t> NumberTable::matching(const std::string& pattern) const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < width(); ++i) {
    // A column with no name holds the rows' names.
    const std::string name = named_ ? named_->names()[i] : std::to_string(i + 1);
    if (!name.empty() && fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0)
      found.push_back(i);
  }
  return found;
}

void NumberTable::check_rows(std::int64_t frames) const {
  if (std::ssize(rows()) == frames) return;
  throw FileError(path(),
                  fmt::format("has {} rows of numbers for {} frames", rows().size(), frames),
                  "give a row for each frame, dummy scans too");
}

double NumberTable::number(const Row& row, std::size_t column, bool may_be_missing) const {
  const std::string_view cell = row[column];
  const std::optional<double> value = (named_ ? named_->sheet() : sheet_).number(cell);
  if (value && std::isfinite(*value)) return *value;
  const bool missing = is_missing(cell) || cell == "NA" || (value && std::isnan(*value));
  if (missing && may_be_missing) return 0;
  const std::string name = named_ ? fmt::format(" ({})", in_quotes(named_->names()[column])) : "";
  if (!value && parse_with_comma(cell)) {
    throw sheet_.error_at(
        row, column,
        fmt::format("the comma in {}{} may not be a decimal one", in_quotes(cell), name),
        "write every number with a decimal point and no thousands separator");
  }
  throw sheet_.error_at(row, column,
                        missing ? fmt::format("a value{} is missing", name)
                                : fmt::format("{}{} is not a finite number", in_quotes(cell), name),
                        missing ? "fill it in; only a run's first row may lack one" : "correct it");
}

std::vector<double> NumberTable::numbers(std::size_t column, std::int64_t begin,
                                         std::int64_t end) const {
  std::vector<double> values;
  for (std::int64_t i = begin; i < end; ++i)
    values.push_back(number(rows()[i], column, i == begin));
  return values;
}

std::vector<double> NumberTable::list(std::int64_t frames) const {
  const std::vector<std::size_t> columns = matching("*");
  const bool across = rows().size() == 1;
  if (across ? std::ssize(columns) != frames : columns.size() != 1) {
    throw FileError(path(), fmt::format("has {} columns", columns.size()),
                    fmt::format("give one column, or one row, of {} numbers", frames));
  }
  if (!across) check_rows(frames);
  std::vector<double> values;
  for (const Row& row : rows()) {
    for (const std::size_t column : columns) values.push_back(number(row, column, false));
  }
  return values;
}

}  // namespace plait::io
