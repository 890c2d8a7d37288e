#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "plait/io/text_file.hpp"
#include "plait/local/design/design.hpp"
#include "plait/local/design/model_layout.hpp"

namespace plait {
namespace {

using io::in_quotes;
using local::ModelPlace;

/// Relative to the largest value. A matrix computed in float32 is symmetric only this far.
constexpr double symmetry_tolerance = 1e-6;

/// The two cells of a pair of classes. `there` is in `a`'s row and `back` in `b`'s.
struct Pair {
  std::size_t a, b;
  std::optional<double> there, back;
};

std::optional<double> read_cell(const io::Sheet& sheet, const io::Row& row, std::size_t column) {
  if (io::is_missing(row[column])) return std::nullopt;
  const std::optional<double> value = sheet.number(row[column]);
  if (value && std::isfinite(*value)) return value;
  throw sheet.error_at(row, column,
                       fmt::format("{} is not a finite number", in_quotes(row[column])),
                       "write a dissimilarity such as 0.5");
}

}  // namespace

std::vector<double> read_model(const std::filesystem::path& path,
                               std::span<const std::string> classes) {
  if (classes.size() < 3) {
    throw io::FileError(
        path, fmt::format("is constant over the pairs of only {} classes", classes.size()),
        "choose three or more");
  }
  const io::Sheet sheet(path);
  const std::vector<ModelPlace> places = local::find_places(sheet, classes);
  std::vector<Pair> pairs;
  double largest = 0;
  bool both_triangles = false;
  for (std::size_t a = 0; a < classes.size(); ++a) {
    for (std::size_t b = a + 1; b < classes.size(); ++b) {
      const auto there = read_cell(sheet, places[a].row, places[b].column);
      const auto back = read_cell(sheet, places[b].row, places[a].column);
      pairs.push_back({a, b, there, back});
      largest = std::max({largest, std::abs(there.value_or(0)), std::abs(back.value_or(0))});
      both_triangles = both_triangles || (there && back);
    }
  }

  std::vector<double> model;
  for (const auto& [a, b, there, back] : pairs) {
    const auto pair = [&, &one = classes[a], &other = classes[b]] {
      return fmt::format("{} and {}", in_quotes(one), in_quotes(other));
    };
    if (both_triangles ? !there || !back : !there && !back) {
      throw sheet.error_at(places[there ? b : a].row, places[there ? a : b].column,
                           fmt::format("the cell for {} is empty", pair()),
                           "fill the whole table, or the whole of one triangle");
    }
    const double first = there.value_or(back.value_or(0)), second = back.value_or(first);
    if (std::abs(first - second) > symmetry_tolerance * largest) {
      throw sheet.error_at(places[b].row, places[a].column,
                           fmt::format("the model is not symmetric: {} are {} apart here but {} on "
                                       "line {}",
                                       pair(), second, first, places[a].row.line),
                           "make the two agree, or leave one triangle empty");
    }
    model.push_back(std::midpoint(first, second));
  }
  if (std::ranges::min(model) == std::ranges::max(model)) {
    throw io::FileError(path,
                        fmt::format("is constant, {}, over the pairs of the chosen classes, so "
                                    "nothing correlates with it",
                                    model.front()),
                        "choose classes that it tells apart");
  }
  return model;
}

}  // namespace plait
