#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "plait/io/table.hpp"
#include "plait/local/design/design.hpp"
#include "plait/local/design/labels.hpp"

namespace plait {
namespace {

using ColumnNumber = std::optional<std::size_t>;

std::vector<std::string> names_in(const io::Table& table, ColumnNumber column) {
  std::vector<std::string> names;
  if (!column) return names;
  for (const io::Row& row : table.rows()) {
    names.push_back(local::canonical(row[*column], table.sheet()));
  }
  return names;
}

/// A run for each volume, or nothing if the files are not runs.
std::vector<std::string> files_as_runs(std::span<const std::int64_t> frames_per_file) {
  std::vector<std::string> runs;
  if (frames_per_file.size() < 2 || std::ranges::min(frames_per_file) < 2) return runs;
  for (std::size_t file = 0; file < frames_per_file.size(); ++file) {
    runs.insert(runs.end(), frames_per_file[file], std::to_string(file + 1));
  }
  return runs;
}

/// `make_design` words its faults as "cause; way out", so the parts join up as they were.
io::FileError in_file(const std::filesystem::path& path, const std::string& message) {
  const std::size_t split = message.find("; ");
  return {path, message.substr(0, split), message.substr(split + 2)};
}

}  // namespace

Design read_design(const DesignTable& table, std::span<const std::int64_t> frames_per_file) {
  const io::Table text(table.path, table.label_column);
  const std::vector<std::string> labels = names_in(text, text.column(table.label_column));
  const std::int64_t frames = std::reduce(frames_per_file.begin(), frames_per_file.end());
  if (std::ssize(labels) != frames) {
    throw io::FileError(table.path,
                        fmt::format("has {} rows below its header but the series has {} volumes",
                                    labels.size(), frames),
                        "give a row for each volume, labelled n/a to leave it out");
  }

  std::vector<std::string> runs = files_as_runs(frames_per_file);
  const bool needs_runs = table.run_column != DesignTable{}.run_column;
  const ColumnNumber run =
      needs_runs ? text.column(table.run_column) : text.find_column(table.run_column);
  if (run) runs = names_in(text, run);
  const ColumnNumber block =
      table.block_column.empty() ? text.find_column("block") : text.column(table.block_column);
  try {
    return make_design(labels, runs, table.classes, names_in(text, block));
  } catch (const local::VolumeError& error) {
    const ColumnNumber column = error.field == local::VolumeError::Field::run ? run : block;
    throw text.sheet().error_at(text.rows()[error.volume], column.value_or(0), error.cause,
                                error.way_out);
  } catch (const std::invalid_argument& error) {
    throw in_file(table.path, error.what());
  }
}

}  // namespace plait
