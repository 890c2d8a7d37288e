#include "plait/io/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "plait/io/text.hpp"
#include "plait/io/text_file.hpp"

namespace plait::io {
namespace {

bool same_letters(std::string_view a, std::string_view b) {
  return lower_case(std::string(a)) == lower_case(std::string(b));
}

std::span<const Row> from_header(std::span<const Row> rows, std::string_view known_name) {
  if (known_name.empty() || parse_number(known_name)) return rows;
  const auto header = std::ranges::find_if(rows, [&](const Row& row) {
    return std::ranges::any_of(row.cells, [&](auto& c) { return same_letters(c, known_name); });
  });
  return header == rows.end() ? rows : std::span(header, rows.end());
}

/// R's `write.table` begins each row with a name of its own, and gives that column no heading.
bool has_row_names(const Row& header, std::span<const Row> rows) {
  std::set<std::string_view> seen;
  return rows.size() > 1 && std::ranges::all_of(rows, [&](const Row& row) {
           return row.cells.size() == header.cells.size() + 1 && seen.insert(row[0]).second;
         });
}

}  // namespace

Table::Table(std::filesystem::path path, std::string_view known_name) : sheet_(std::move(path)) {
  const std::span<const Row> rows = from_header(sheet_.rows(), known_name);
  header_ = rows.front();
  for (const Row& row : rows) {
    if (row.cells != header_.cells) rows_.push_back(row);  // `cat` of tables repeats the header
  }
  if (has_row_names(header_, rows_)) header_.cells.insert(header_.cells.begin(), "");
  check_widths();
}

void Table::check_widths() const {
  const std::size_t width = names().size();
  for (const Row& row : rows_) {
    const std::size_t count = row.cells.size();
    if (count == width || (count < width && !sheet_.separated_by_blanks())) continue;
    throw sheet_.error_at(
        row, std::min(count, width),
        fmt::format("the row has {} cell{} but the header on line {} has {} ({})", count,
                    count == 1 ? "" : "s", header_.line, width, list_text(names())),
        "name every column, quote cells that hold the separator, and write n/a "
        "in empty ones");
  }
}

std::optional<std::size_t> Table::find_column(std::string_view name) const {
  for (const bool exact : {true, false}) {
    std::optional<std::size_t> found;
    for (std::size_t i = 0; i < names().size(); ++i) {
      if (exact ? names()[i] != name : !same_letters(names()[i], name)) continue;
      if (found) {
        throw sheet_.error_at(header_, i,
                              fmt::format("a second column is named {}", in_quotes(name)),
                              "rename one, or choose it by number");
      }
      found = i;
    }
    if (found) return found;
  }
  for (std::size_t i = 0; i < names().size(); ++i) {
    if (name == std::to_string(i + 1)) return i;
  }
  return std::nullopt;
}

std::size_t Table::column(std::string_view name) const {
  if (const auto found = find_column(name)) return *found;
  throw FileError(sheet_.path(),
                  fmt::format("has no column {}: the header on line {} has {}", in_quotes(name),
                              header_.line, list_text(names())),
                  "choose one by name or by number from 1, or add a header row");
}

}  // namespace plait::io
