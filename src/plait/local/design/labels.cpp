#include "plait/local/design/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "plait/io/text_file.hpp"

namespace plait::local {
namespace {

std::string spelling(std::string_view name, std::optional<double> number) {
  constexpr double exact_limit = 0x1p53;  // beyond it, different identifiers would merge
  if (number && std::abs(*number) < exact_limit) {
    return *number == 0 ? "0" : fmt::format("{}", *number);
  }
  return io::is_missing(name) ? "" : std::string(name);
}

}  // namespace

std::string canonical(std::string_view name) {
  name = io::trimmed(name);
  return spelling(name, io::parse_number(name));
}

std::vector<std::string> canonical(std::span<const std::string> names) {
  std::vector<std::string> result;
  for (const std::string& name : names) result.push_back(canonical(name));
  return result;
}

std::string canonical(std::string_view cell, const io::Sheet& sheet) {
  return spelling(cell, sheet.number(cell));
}

std::vector<std::string> sorted_names(std::vector<std::string> names) {
  std::erase(names, "");
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  const auto value = [](const std::string& name) { return io::parse_number(name).value_or(NAN); };
  if (std::ranges::all_of(names, [](double x) { return std::isfinite(x); }, value)) {
    std::ranges::stable_sort(names, {}, value);
  }
  return names;
}

VolumeError::VolumeError(std::size_t at, Field in, const std::string& why,
                         const std::string& remedy)
    : std::invalid_argument(fmt::format("volume {}: {}; {}", at, why, remedy)),
      volume(at),
      field(in),
      cause(why),
      way_out(remedy) {}

}  // namespace plait::local
