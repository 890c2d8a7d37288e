#pragma once

#include <optional>

#include "plait/io/table.hpp"

namespace plait::io {

/// Columns of numbers, with a header or, as AFNI and SPM write them, without.
class NumberTable {
 public:
  explicit NumberTable(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return sheet_.path(); }
  bool has_header() const { return named_.has_value(); }
  std::size_t width() const {
    return named_ ? named_->names().size() : rows().front().cells.size();
  }

  /// By name, or by number from 1. `column` throws a FileError if there is none.
  std::optional<std::size_t> find(std::string_view name) const;
  std::size_t column(std::string_view name) const;
  /// Those whose names, or else numbers, match a shell's pattern.
  std::vector<std::size_t> matching(const std::string& pattern) const;

  /// Throws a FileError unless there is a row for each frame.
  void check_rows(std::int64_t frames) const;
  /// Some rows of a column. The first may be missing, and is then 0.
  std::vector<double> numbers(std::size_t column, std::int64_t begin, std::int64_t end) const;
  /// The table's one column or one row, which has a number for each frame.
  std::vector<double> list(std::int64_t frames) const;

 private:
  std::span<const Row> rows() const { return named_ ? named_->rows() : sheet_.rows(); }
  double number(const Row& row, std::size_t column, bool may_be_missing) const;

  Sheet sheet_;
  std::optional<Table> named_;
};

}  // namespace plait::io
