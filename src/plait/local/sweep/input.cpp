#include "plait/local/sweep/input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "plait/local/cleaning/cleaner.hpp"

namespace plait::local {
namespace {

constexpr Index most_voxels = (Index{1} << 31) - 1;
constexpr Index longest_series = Index{1} << 27;

}  // namespace

void check_shape(const std::array<Index, 4>& shape) {
  const auto refuse = [&](const std::string& rule) {
    throw std::invalid_argument(fmt::format("the series is {}; {}", fmt::join(shape, "x"), rule));
  };
  if (std::ranges::min(shape) < 1) refuse("no axis may be empty");
  if (shape[3] < 2 || shape[3] > longest_series) {
    refuse(fmt::format("it must have 2 to {} time points", longest_series));
  }
  if (static_cast<double>(shape[0]) * shape[1] * shape[2] > most_voxels) {
    refuse(fmt::format("it may have at most {} voxels", most_voxels));
  }
}

void check_input(const Source& source, const Scope& scope, bool may_be_complex) {
  const Series& series = source.series;
  check_shape(series.shape);
  for (const auto mask : {scope.mask, scope.centres}) {
    if (mask.empty() || std::ssize(mask) == series.voxels()) continue;
    throw std::invalid_argument(
        fmt::format("the mask has {} voxels but the series has {}", mask.size(), series.voxels()));
  }
  if (series.data == nullptr && !source.read) {
    throw std::invalid_argument("the series' pointer is null");
  }
  if (series.parts != 1 && !(may_be_complex && series.parts == 2)) {
    throw std::invalid_argument("only denoise takes a complex series; give its magnitude");
  }
  if (source.cleaner && source.cleaner->frames() != series.length()) {
    throw std::invalid_argument(fmt::format("the cleaning is for {} frames but the series has {}",
                                            source.cleaner->frames(), series.length()));
  }
  if (scope.memory < 0) {
    throw std::invalid_argument(
        fmt::format("the memory budget is {} bytes; give 0 for what is available", scope.memory));
  }
}

std::array<Index, 3> stored_grid(const Series& series) {
  const auto [x, y, z, length] = series.shape;
  return series.order == Order::time_fastest ? std::array{z, y, x} : std::array{x, y, z};
}

std::vector<Run> stored_runs(const Series& series, const Neighbourhood& neighbourhood) {
  return neighbourhood.runs({series.shape[0], series.shape[1], series.shape[2]},
                            series.order == Order::time_fastest);
}

}  // namespace plait::local
