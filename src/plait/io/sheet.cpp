#include "plait/io/sheet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <sstream>
#include <utility>

#include "plait/io/text.hpp"
#include "plait/io/text_file.hpp"

namespace plait::io {
namespace {

constexpr char one_column = '\n';

/// NumPy's `savetxt` writes a header as a comment, so the mark goes and the words stay.
std::string without_comment_marks(std::string text) {
  for (std::size_t at = 0; text.compare(at, 2, "# ") == 0; at = text.find('\n', at) + 1) {
    text[at] = ' ';
  }
  return text;
}

/// Their lines stay, blank.
std::string without_comments(const std::string& text) {
  std::string rest;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    rest += (trimmed(line).starts_with('#') ? "" : line) + '\n';
  }
  return rest;
}

/// The lines that are not blank, with each quoted stretch reduced to a letter.
std::vector<std::string> bare_lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    std::string bare;
    bool quoted = false;
    for (const char c : trimmed(line)) {
      if (c == '"') quoted = !quoted;
      if (!quoted) bare += c == '"' ? 'q' : c;
    }
    if (!bare.empty()) lines.push_back(std::move(bare));
  }
  return lines;
}

char find_separator(const std::string& text) {
  const std::vector<std::string> lines = bare_lines(text);
  if (lines.empty()) return one_column;
  // In this order because cells often hold commas, seldom semicolons and never tabs.
  for (const char separator : {'\t', ';', ','}) {
    const auto has_it = [&](const std::string& line) { return line.find(separator) != line.npos; };
    // The first line may be a title, or the tip of a triangle.
    if (has_it(lines.front()) || 2 * std::ranges::count_if(lines, has_it) > std::ssize(lines)) {
      return separator;
    }
  }
  // Under a header of one word, a blank is part of its cell.
  const bool one_word = lines.front().find(' ') == std::string::npos;
  if (one_word && !parse_number(lines.front())) {
    // Tabs at the ends of lines are then the only sign of a column with no name.
    return text.find('\t') == std::string::npos ? one_column : '\t';
  }
  return ' ';
}

/// Cuts text whose last line is ended into rows, with quotes as in RFC 4180.
class Splitter {
 public:
  Splitter(std::string_view text, char separator, const Sheet& sheet)
      : rest_(text), ends_{separator, '\n'}, sheet_(sheet) {}

  std::vector<Row> rows() {
    std::vector<Row> found;
    for (; !rest_.empty(); ++line_) {
      Row row{.line = line_};
      for (bool more = true; more; rest_.remove_prefix(1)) {
        row.cells.push_back(next_cell(row));
        more = rest_.front() != '\n';
      }
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
      if (!row.cells.empty()) found.push_back(std::move(row));
    }
    return found;
  }

 private:
  std::string next_cell(const Row& row) {
    rest_ = skip(rest_, ends_[0] == '\t' ? " " : " \t");
    if (!rest_.starts_with('"')) return std::string(trimmed(take(rest_.find_first_of(ends_))));
    std::string cell;
    for (bool first = true; rest_.starts_with('"'); first = false) {
      const std::size_t close = rest_.find('"', 1);
      if (close == std::string_view::npos) refuse_quote(row);
      if (!first) cell += '"';
      cell += take(close + 1).substr(1, close - 1);
    }
    if (!trimmed(take(rest_.find_first_of(ends_))).empty()) refuse_quote(row);
    line_ += std::ranges::count(cell, '\n');
    return std::string(trimmed(cell));
  }

  std::string_view take(std::size_t count) {
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  [[noreturn]] void refuse_quote(const Row& row) const {
    throw sheet_.error_at(row, row.cells.size(), "a quote opens the cell but none ends it",
                          "close the quote, and double any quote inside it");
  }

  std::string_view rest_;
  std::string ends_;  // what ends a cell
  const Sheet& sheet_;
  std::int64_t line_ = 1;
};

/// 1,234 may be a thousand or so. It takes semicolons, or a number such as 0,5, to rule that out.
bool has_decimal_commas(std::span<const Row> rows, char separator) {
  bool shown = separator == ';';
  for (const Row& row : rows) {
    for (const std::string& cell : row.cells) {
      const std::size_t mark = cell.find_first_of(".,");
      if (mark == std::string::npos || !parse_with_comma(cell)) continue;
      if (cell[mark] == '.') return false;
      shown = shown || cell.size() - mark != 4 || skip(cell, "+-").starts_with('0');
    }
  }
  return shown;
}

}  // namespace

Sheet::Sheet(std::filesystem::path path, Comments comments) : path_(std::move(path)) {
  const std::string text = comments == Comments::skipped ? without_comments(read_text(path_))
                                                         : without_comment_marks(read_text(path_));
  separator_ = find_separator(text);
  rows_ = Splitter(text, separator_, *this).rows();
  if (rows_.empty()) throw FileError(path_, "has only blank lines", "check what wrote it");
  decimal_comma_ = has_decimal_commas(rows_, separator_);
}

std::optional<double> Sheet::number(std::string_view cell) const {
  return decimal_comma_ ? parse_with_comma(cell) : parse_number(cell);
}

FileError Sheet::error_at(const Row& row, std::size_t column, const std::string& cause,
                          const std::string& way_out) const {
  return {path_, fmt::format("line {}, column {}: {}", row.line, column + 1, cause), way_out};
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  if (parsed.ec != std::errc{} || parsed.ptr != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<double> parse_with_comma(std::string_view cell) {
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  return parse_number(text);
}

bool is_missing(std::string_view cell) {
  return cell.empty() || lower_case(std::string(cell)) == "n/a";
}

std::string list_text(std::span<const std::string> names) {
  constexpr std::size_t most = 20;
  std::string text;
  for (const std::string& name : names.first(std::min(most, names.size()))) {
    text += (text.empty() ? "" : ", ") + in_quotes(name);
  }
  if (names.size() > most) text += fmt::format(" and {} more", names.size() - most);
  return names.empty() ? "none" : text;
}

}  // namespace plait::io
