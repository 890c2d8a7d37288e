// Cases in TOML. docs/flow.md lists the keys.
#define TOML_ENABLE_FORMATTERS 0
#include <fmt/format.h>
#include <fmt/ranges.h>

// toml++ asserts, or else assumes, things that some mistyped files break. Without that it refuses
// them.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "plait/flow/gas/case.hpp"
#include "plait/io/error.hpp"
#include "plait/io/file_name.hpp"
#include "plait/io/text_file.hpp"

namespace plait::flow {
namespace {

using Keys = std::vector<std::string_view>;
constexpr const char* way_out = "see the keys in docs/flow.md";

const std::map<std::string, std::string_view>& built_in() {
  static const std::map<std::string, std::string_view> texts{
#include "cases.inc"
  };
  return texts;
}

/// A table, whose errors name the line and the key.
class Section {
 public:
  Section(const std::filesystem::path& path, const toml::table& table, std::string prefix,
          const Keys& keys)
      : path_(path), table_(table), prefix_(std::move(prefix)) {
    for (const auto& [key, value] : table) {
      require(std::ranges::count(keys, key.str()) > 0, key.str(),
              fmt::format("is not one of {}", fmt::join(keys, ", ")));
    }
  }

  bool has(std::string_view key) const { return table_.contains(key); }
  const toml::node& at(std::string_view key) const {
    require(has(key), key, "is missing");
    return *table_.get(key);
  }
  void require(bool holds, std::string_view key, const std::string& otherwise) const {
    if (holds) return;
    const toml::node& place = has(key) ? *table_.get(key) : table_;
    throw io::FileError(path_,
                        fmt::format("line {}: {} {}", place.source().begin.line,
                                    io::in_quotes(prefix_ + std::string(key)), otherwise),
                        way_out);
  }

  double number(std::string_view key, std::optional<double> usual = {}) const {
    return !has(key) && usual ? *usual : number_in(at(key), key);
  }
  double positive(std::string_view key, std::optional<double> usual = {}) const {
    const double value = number(key, usual);
    require(value > 0, key, "must be above 0");
    return value;
  }
  int whole(std::string_view key, int least, int most, std::optional<double> usual = {}) const {
    const double value = number(key, usual);
    require(value >= least && value <= most && value == std::floor(value), key,
            fmt::format("must be a whole number from {} to {}", least, most));
    return static_cast<int>(value);
  }
  Point point(std::string_view key, int axes, std::optional<Point> usual = {}) const {
    Point result = usual.value_or(Point{});
    if (!has(key) && usual) return result;
    const toml::array* list = at(key).as_array();
    require(list != nullptr && std::ssize(*list) == axes, key,
            fmt::format("must be a list of {} numbers", axes));
    for (int a = 0; a < axes; ++a) result[a] = number_in((*list)[a], key);
    return result;
  }

  Section section(std::string_view key, const Keys& keys) const {
    static const toml::table nothing;
    require(!has(key) || at(key).is_table(), key, "must be a table");
    return {path_, has(key) ? *at(key).as_table() : nothing, fmt::format("{}{}.", prefix_, key),
            keys};
  }
  std::vector<Section> sections(std::string_view key, const Keys& keys) const {
    std::vector<Section> result;
    if (!has(key)) return result;
    require(at(key).is_array_of_tables(), key,
            fmt::format("must be written [[{}{}]]", prefix_, key));
    for (const toml::node& table : *at(key).as_array()) {
      result.emplace_back(path_, *table.as_table(), fmt::format("{}{}.", prefix_, key), keys);
    }
    return result;
  }

 private:
  double number_in(const toml::node& node, std::string_view key) const {
    const double value = node.value_or(std::nan(""));
    require(node.is_number() && std::isfinite(value), key, "must be a finite number");
    return value;
  }

  const std::filesystem::path& path_;
  const toml::table& table_;
  std::string prefix_;
};

Keys state_and(Keys keys) {
  keys.insert(keys.begin(), {"density", "velocity", "pressure"});
  return keys;
}

GasState read_state(const Section& section, int axes, bool is_change = false) {
  const auto scalar = [&](const char* key) {
    return is_change ? section.number(key, 0) : section.positive(key);
  };
  GasState state{scalar("density")};
  std::ranges::copy(section.point("velocity", axes, Point{}).at, state.begin() + 1);
  state[axes + 1] = scalar("pressure");
  return state;
}

void read_box(const Section& section, int axes, Point& low, Point& high) {
  low = section.point("low", axes, low), high = section.point("high", axes, high);
  for (int a = 0; a < axes; ++a)
    section.require(low[a] < high[a], "high", "must lie above low along each axis");
}

void read_domain(const Section& top, Grid& grid) {
  top.at("domain");
  const Section domain = top.section("domain", {"cells", "low", "high"});
  const toml::array* list = domain.at("cells").as_array();
  domain.require(list != nullptr && (list->size() == 2 || list->size() == 3), "cells",
                 "must be a list of 2 or 3 numbers");
  grid.axes = static_cast<int>(list->size());
  const Point cells = domain.point("cells", grid.axes);
  const int side = block_side(grid.axes);
  for (int a = 0; a < grid.axes; ++a) {
    domain.require(
        cells[a] >= side && cells[a] <= Grid::most_cells && std::fmod(cells[a], side) == 0, "cells",
        fmt::format("must be multiples of {}, up to {}", side, Grid::most_cells));
    grid.roots[a] = static_cast<int>(cells[a]) / side;
  }
  read_box(domain, grid.axes, grid.low, grid.high);
}

Boundary read_boundary(const Section& boundaries, const std::string& key, const Gas& gas) {
  const auto edge_at = [](const Section& section, std::string_view name) {
    const Keys words{"periodic", "wall", "outflow", "inflow"};  // as in Edge
    const auto found = std::ranges::find(words, section.at(name).value_or(std::string_view()));
    section.require(found != words.end(), name,
                    fmt::format("must be one of {}, in quotes", fmt::join(words, ", ")));
    return static_cast<Edge>(found - words.begin());
  };
  if (!boundaries.at(key).is_table()) {
    const Edge edge = edge_at(boundaries, key);
    boundaries.require(edge != Edge::inflow, key,
                       R"(needs a state: {kind = "inflow", density = ...})");
    return {edge};
  }
  const Section section = boundaries.section(key, state_and({"kind", "front"}));
  Boundary boundary{edge_at(section, "kind")};
  if (boundary.edge == Edge::inflow)
    std::ranges::copy(gas.conserved(read_state(section, gas.axes)), boundary.state);
  for (const std::string_view name : state_and({})) {
    section.require(boundary.edge == Edge::inflow || !section.has(name), name,
                    "is only for inflow");
  }
  boundary.has_front = section.has("front");
  if (!boundary.has_front) return boundary;
  section.require(boundary.edge != Edge::periodic, "front", "cannot be on a periodic boundary");
  const Section front = section.section("front", state_and({"normal", "offset", "speed"}));
  boundary.normal = front.point("normal", gas.axes);
  boundary.offset = front.number("offset"), boundary.speed = front.number("speed", 0);
  std::ranges::copy(gas.conserved(read_state(front, gas.axes)), boundary.behind);
  return boundary;
}

void read_boundaries(const Section& top, Case& problem) {
  Keys keys{"x", "x_low", "x_high", "y", "y_low", "y_high", "z", "z_low", "z_high"};
  keys.resize(3 * std::size_t(problem.grid.axes));
  const Section section = top.section("boundaries", keys);
  for (int a = 0; a < problem.grid.axes; ++a) {
    const std::string both(1, static_cast<char>('x' + a));
    auto& ends = problem.grid.boundaries[a];
    std::string given = both;
    for (int end = 0; end < 2; ++end) {
      const std::string own = both + (end == 0 ? "_low" : "_high");
      if (section.has(own)) given = own;
      if (section.has(own) || section.has(both))
        ends[end] = read_boundary(section, section.has(own) ? own : both, problem.gas);
    }
    section.require((ends[0].edge == Edge::periodic) == (ends[1].edge == Edge::periodic), given,
                    "leaves just one end periodic, which is the default");
  }
}

void read_refinement(const Section& top, Grid& grid) {
  const Section section =
      top.section("refinement", {"levels", "refine_above", "merge_below", "margin", "zone"});
  grid.levels = section.whole("levels", 0, Grid::most_levels, 0);
  grid.refine_above = section.positive("refine_above", grid.refine_above);
  grid.merge_below = section.number("merge_below", grid.refine_above / 4);
  section.require(grid.merge_below >= 0 && grid.merge_below <= grid.refine_above, "merge_below",
                  "must be from 0 to refine_above");
  grid.margin = section.whole("margin", 1, block_side(grid.axes), grid.margin_cells());
  for (const Section& given : section.sections("zone", {"low", "high", "level"})) {
    given.require(grid.zone_count < Grid::most_zones, "level",
                  fmt::format("is in a zone past the {} allowed", Grid::most_zones));
    Zone& zone = grid.zones[grid.zone_count++];
    zone = {grid.low, grid.high, given.whole("level", 0, Grid::most_levels)};
    read_box(given, grid.axes, zone.low, zone.high);
  }
}

void read_initial(const Section& top, Case& problem) {
  const Grid& grid = problem.grid;
  const int axes = grid.axes;
  top.at("initial");
  problem.regions.push_back({read_state(top.section("initial", state_and({})), axes)});
  for (const Section& given :
       top.sections("region", state_and({"low", "high", "centre", "radius", "normal", "offset"}))) {
    GasRegion& region = problem.regions.emplace_back(GasRegion{read_state(given, axes)});
    read_box(given, axes, region.low, region.high);
    if (given.has("centre") || given.has("radius")) {
      region.centre = given.point("centre", axes), region.radius = given.positive("radius");
    }
    if (given.has("normal") || given.has("offset")) {
      region.normal = given.point("normal", axes), region.offset = given.number("offset");
    }
  }
  for (const Section& given : top.sections("wave", state_and({"cycles"}))) {
    problem.waves.push_back({read_state(given, axes, true), given.point("cycles", axes)});
  }
  for (const Section& given : top.sections("heat", {"centre", "energy"})) {
    const Point centre = given.point("centre", axes);
    for (int a = 0; a < axes; ++a) {
      given.require(centre[a] >= grid.low[a] && centre[a] <= grid.high[a], "centre",
                    "lies outside the domain");
    }
    problem.heats.push_back({centre, given.positive("energy")});
  }
}

toml::table parse(const std::filesystem::path& name) try {
  if (const auto found = built_in().find(name.string()); found != built_in().end())
    return toml::parse(found->second);
  if (!name.has_extension() && !io::name_is_taken(name)) {
    throw io::FileError(name, "is neither a file nor a built-in case",
                        fmt::format("those are {}", fmt::join(built_in_cases(), ", ")));
  }
  std::string text = io::read_text(name);
  // Only comments have a use for more than ASCII, some of which toml++ takes for impossible.
  std::ranges::replace_if(text, [](unsigned char c) { return c > 127; }, '?');
  constexpr std::size_t longest_line =
      4000;  // each dot of a key takes toml++ deeper into the stack
  for (std::size_t at = 0; at < text.size(); at = text.find('\n', at) + 1) {
    if (text.find('\n', at) - at <= longest_line) continue;
    throw io::FileError(name, fmt::format("has a line of over {} bytes", longest_line), "break it");
  }
  return toml::parse(text);
} catch (const toml::parse_error& error) {
  throw io::FileError(name,
                      fmt::format("line {}: {}", error.source().begin.line, error.description()),
                      "write it as TOML");
}

}  // namespace

Case read_case(const std::filesystem::path& name) {
  const toml::table table = parse(name);
  const Section top(name, table, "",
                    {"until", "every", "gamma", "courant", "domain", "boundaries", "refinement",
                     "initial", "region", "wave", "heat"});
  Case problem;
  read_domain(top, problem.grid);
  problem.until = top.positive("until");
  problem.every = top.number("every", problem.until / 10);
  top.require(problem.every >= 0, "every", "must be 0 or more");
  problem.gas = {problem.grid.axes, top.number("gamma", problem.gas.gamma)};
  top.require(problem.gas.gamma > 1, "gamma", "must be above 1");
  problem.grid.courant = top.positive("courant", problem.grid.courant);
  top.require(problem.grid.courant <= 1, "courant", "must be at most 1");
  read_boundaries(top, problem);
  read_refinement(top, problem.grid);
  read_initial(top, problem);
  return problem;
}

std::vector<std::string> built_in_cases() {
  std::vector<std::string> names;
  for (const auto& [name, text] : built_in()) names.push_back(name);
  return names;
}

}  // namespace plait::flow
