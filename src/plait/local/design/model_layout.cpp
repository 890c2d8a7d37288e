#include "plait/local/design/model_layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "plait/io/text_file.hpp"
#include "plait/local/design/labels.hpp"

namespace plait::local {
namespace {

using io::in_quotes;
using io::Row;
using Names = std::vector<std::string>;

bool contains(std::span<const std::string> names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

class ModelLayout {
 public:
  ModelLayout(const io::Sheet& sheet, std::span<const std::string> classes)
      : sheet_(sheet),
        classes_(canonical(classes)),
        rows_(sheet.rows().begin(), sheet.rows().end()) {
    const auto is_title = [&](const Row& row) { return row.cells.size() == 1 && is_word(row[0]); };
    while (rows_.size() > 1 && is_title(rows_.front())) rows_.erase(rows_.begin());
    for (const std::string& cell : rows_.front().cells) top_.push_back(canonical(cell, sheet_));
  }

  std::vector<ModelPlace> places() {
    const bool words = std::ranges::any_of(top_, [&](auto& cell) { return is_word(cell); });
    const bool all_classes =
        std::ranges::all_of(classes_, [&](auto& c) { return contains(top_, c); });
    return words || (all_classes && rows_.size() > classes_.size()) ? by_header() : by_position();
  }

 private:
  bool is_word(std::string_view cell) const {
    return !io::is_missing(cell) && !sheet_.number(cell) && !io::parse_number(cell);
  }

  std::size_t width() const {
    std::size_t widest = 0;
    for (const Row& row : rows_) widest = std::max(widest, row.cells.size());
    return widest;
  }

  /// A triangle without its diagonal has one blank row, which the sheet has dropped.
  void restore_blank_row(std::size_t size) {
    if (rows_.empty() || rows_.size() + 1 != size) return;
    const auto ends_in_zero = [&](const Row& row) { return sheet_.number(row.cells.back()) == 0; };
    if (rows_.front().cells.size() == 1 && !std::ranges::all_of(rows_, ends_in_zero)) {
      rows_.insert(rows_.begin(), Row{.line = std::max<std::int64_t>(rows_.front().line - 1, 1)});
    } else if (rows_.front()[0].empty()) {
      rows_.push_back({.line = rows_.back().line + 1});
    }
  }

  std::vector<ModelPlace> by_position() {
    // A corner unlike the rest of the diagonal, in a row of labels, suggests a header after all.
    const auto is_class = [&](auto& cell) { return cell.empty() || contains(classes_, cell); };
    if (rows_.size() == classes_.size() && top_.size() > 1 && std::ranges::all_of(top_, is_class) &&
        top_[0] != canonical(rows_[1][1], sheet_)) {
      refuse_as_ambiguous(rows_.front());
    }
    const std::size_t size = classes_.size(), found = rows_.size();
    restore_blank_row(size);
    if (rows_.size() != size || width() > size) {
      throw io::FileError(sheet_.path(),
                          fmt::format("has {} rows of up to {} cells, and no header that names the "
                                      "{} classes ({})",
                                      found, width(), size, io::list_text(classes_)),
                          fmt::format("add such a header, or give exactly {0} rows of {0}", size));
    }
    const Names order = sorted_names(classes_);
    std::vector<ModelPlace> places;
    for (const std::string& name : classes_) {
      const std::size_t index = std::ranges::find(order, name) - order.begin();
      places.push_back({rows_.at(index), index});
    }
    return places;
  }

  std::vector<ModelPlace> by_header() {
    const Row header = rows_.front();
    rows_.erase(rows_.begin());
    const std::string lead = rows_.empty() ? "" : canonical(rows_.front()[0], sheet_);
    const bool lead_is_name = is_word(lead) || contains(std::span(top_).subspan(1), lead);
    const bool top_names_a_row = std::ranges::any_of(
        rows_, [&](const Row& row) { return canonical(row[0], sheet_) == top_[0]; });
    const bool corner = top_[0].empty() || (is_word(lead) && !top_names_a_row) ||
                        (top_.size() == rows_.size() + 1 && lead_is_name);
    if (!top_[0].empty() && top_.size() == rows_.size() + 1 &&
        std::ranges::none_of(top_, [&](auto& cell) { return is_word(cell); })) {
      refuse_as_ambiguous(header);  // a square of numbers, larger than the classes
    }
    const Names labels(top_.begin() + (corner ? 1 : 0), top_.end());
    const bool named = corner || is_word(lead) || width() > labels.size();
    if (!named) restore_blank_row(labels.size());
    const std::size_t first = named ? 1 : 0;
    if (rows_.size() != labels.size() || width() > first + labels.size()) {
      throw io::FileError(
          sheet_.path(),
          fmt::format("is not square: the header on line {} names {} labels ({}) "
                      "above {} rows of up to {} cells",
                      header.line, labels.size(), io::list_text(labels), rows_.size(), width()),
          "give a row and a column for each label");
    }
    Names row_labels = labels;
    for (std::size_t i = 0; named && i < rows_.size(); ++i) {
      row_labels[i] = canonical(rows_[i][0], sheet_);
    }
    std::vector<ModelPlace> places;
    for (const std::string& name : classes_) {
      const std::size_t column = first + index_of(name, labels, "column");
      places.push_back({rows_[index_of(name, row_labels, "row")], column});
    }
    return places;
  }

  std::size_t index_of(const std::string& name, const Names& names, const char* kind) const {
    const auto count = std::ranges::count(names, name);
    if (count == 1) return std::ranges::find(names, name) - names.begin();
    throw io::FileError(sheet_.path(),
                        fmt::format("has {} {}s for the class {}, among {}", count, kind,
                                    in_quotes(name), io::list_text(names)),
                        "give each chosen class one row and one column");
  }

  [[noreturn]] void refuse_as_ambiguous(const Row& row) const {
    throw io::FileError(sheet_.path(),
                        fmt::format("line {} is ambiguous: its numbers may be labels or "
                                    "dissimilarities",
                                    row.line),
                        "name every class in a header and a first column, with a word such as "
                        "`label` in the corner");
  }

  const io::Sheet& sheet_;
  Names classes_;
  std::vector<Row> rows_;
  Names top_;  // the first row's cells, as names
};

}  // namespace

std::vector<ModelPlace> find_places(const io::Sheet& sheet, std::span<const std::string> classes) {
  return ModelLayout(sheet, classes).places();
}

}  // namespace plait::local
