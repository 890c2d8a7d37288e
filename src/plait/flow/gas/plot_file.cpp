// AMReX's plot file: a text header, and for each level a list of boxes and a file of their values.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "plait/flow/gas/outputs.hpp"
#include "plait/io/atomic_file.hpp"

namespace plait::flow {
namespace {

namespace fs = std::filesystem;
using Level = std::map<Block, std::span<const double>>;  // conserved values

std::string along_axes(int axes, const char* between, const auto& value) {
  std::string text;
  for (int a = 0; a < axes; ++a) text += fmt::format("{}{}", a > 0 ? between : "", value(a));
  return text;
}

/// Of the blocks from `first` to before `end(axis)`.
std::string box_text(int axes, const Place& first, const auto& end) {
  const int side = block_side(axes);
  return fmt::format("(({}) ({}) ({}))",
                     along_axes(axes, ",", [&](int a) { return first[a] * side; }),
                     along_axes(axes, ",", [&](int a) { return end(a) * side - 1; }),
                     along_axes(axes, ",", [](int) { return 0; }));
}

/// Readers expect the blocks that finer ones cover too. `averages` keeps their values.
std::vector<Level> levels_of(const Snapshot& snapshot, int axes,
                             std::map<Block, std::vector<double>>& averages) {
  std::vector<Level> levels(snapshot.leaves.back().level + 1);
  for (std::size_t i = 0; i < snapshot.leaves.size(); ++i) {
    levels[snapshot.leaves[i].level][snapshot.leaves[i]] = snapshot.of(i);
  }
  const int side = block_side(axes), cells = block_cells(axes);
  const double share = 1.0 / (1 << axes);
  for (std::size_t level = levels.size() - 1; level > 0; --level) {
    std::vector<std::pair<Block, std::span<const double>>> blocks(levels[level].begin(),
                                                                  levels[level].end());
    for (const auto& [block, values] : blocks) {
      levels[level - 1][block.parent()] =
          averages.try_emplace(block.parent(), values.size()).first->second;
    }
    parallel_for({0, std::ssize(blocks)}, [&](Range some) {
      for (const auto& [block, values] : std::span(blocks).subspan(some.begin, some.size())) {
        std::vector<double>& parent = averages.at(block.parent());
        for (int cell = 0; cell < cells; ++cell) {
          const Place at = block.cell(axes, cell);
          const int coarse =
              at[0] / 2 % side + side * (at[1] / 2 % side + side * (at[2] / 2 % side));
          for (std::size_t field = 0; field < values.size(); field += cells)
            parent[field + coarse] += values[field + cell] * share;
        }
      }
    });
  }
  return levels;
}

void write_level(const fs::path& folder, const Gas& gas, const Level& level) {
  const char* number_format = gas.single ? "((8, (32 8 23 0 1 9 0 127)),(4, (4 3 2 1)))"
                                         : "((8, (64 11 52 0 1 12 0 1023)),(8, (8 7 6 5 4 3 2 1)))";
  const std::size_t cells = block_cells(gas.axes);
  struct Fab {
    std::span<const double> conserved;
    std::string line, minima, maxima;
    Index offset;
  };
  std::vector<Fab> fabs;
  std::string boxes, offsets, minima, maxima;
  Index size = 0;
  for (const auto& entry : level) {
    const Place& at = entry.first.at;
    const std::string box = box_text(gas.axes, at, [&](int a) { return at[a] + 1; });
    fabs.push_back({entry.second,
                    fmt::format("FAB {}{} {}\n", number_format, box, gas.fields()),
                    {},
                    {},
                    size});
    boxes += box + "\n";
    offsets += fmt::format("FabOnDisk: Cell_D_00000 {}\n", size);
    size += fabs.back().line.size() +
            entry.second.size() * (gas.single ? sizeof(float) : sizeof(double));
  }
  fs::create_directory(folder);
  io::AtomicFile data(folder / "Cell_D_00000", false);
  data.reserve(size);
  constexpr std::size_t fabs_per_write = 64;
  parallel_for({0, ceil_div(std::ssize(fabs), fabs_per_write)}, [&](Range writes) {
    std::string bytes;
    const auto append = [&](const auto& values) {
      bytes.append(reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes());
    };
    for (Index write = writes.begin; write < writes.end; ++write, bytes.clear()) {
      const auto rest = std::span(fabs).subspan(write * fabs_per_write);
      for (Fab& fab : rest.first(std::min(fabs_per_write, rest.size()))) {
        std::vector values(fab.conserved.begin(), fab.conserved.end());
        gas.make_primitive(values);
        bytes += fab.line;
        gas.single ? append(std::vector<float>(values.begin(), values.end())) : append(values);
        for (std::size_t field = 0; field < values.size(); field += cells) {
          const auto [least, most] = std::ranges::minmax(std::span(values).subspan(field, cells));
          fab.minima += fmt::format("{},", least), fab.maxima += fmt::format("{},", most);
        }
      }
      data.write_at(rest[0].offset, std::as_bytes(std::span(bytes)));
    }
  });
  data.flush();
  data.commit();
  for (const Fab& fab : fabs) minima += fab.minima + '\n', maxima += fab.maxima + '\n';
  io::write_file(folder / "Cell_H",
                 fmt::format("1\n0\n{0}\n0\n({1} 0\n{2})\n{1}\n{3}\n{1},{0}\n{4}\n{1},{0}\n{5}",
                             gas.fields(), level.size(), boxes, offsets, minima, maxima),
                 false, io::Flush::always);
}

std::string header_of(const Grid& grid, const Moment& moment, const std::vector<Level>& levels) {
  const int axes = grid.axes, count = static_cast<int>(levels.size());
  const auto spaced = [](int many, const auto& value) {
    return along_axes(many, " ", value) + "\n";
  };
  std::string text = fmt::format(
      "HyperCLaw-V1.1\n{}\ndensity\n{}\npressure\n{}\n{}\n{}\n", axes + 2,
      along_axes(axes, "\n", [](int a) { return fmt::format("{}_velocity", "xyz"[a]); }), axes,
      moment.time, count - 1);
  text += spaced(axes, [&](int a) { return grid.low[a]; });
  text += spaced(axes, [&](int a) { return grid.high[a]; });
  text += spaced(count - 1, [](int) { return 2; });
  text += spaced(count, [&](int level) {
    return box_text(axes, {}, [&](int a) { return grid.blocks_along(a, level); });
  });
  text += spaced(count, [&](int) { return moment.steps; });
  for (int level = 0; level < count; ++level)
    text += spaced(axes, [&](int a) { return grid.spacing(a, level); });
  text += "0\n0\n";
  for (int level = 0; level < count; ++level) {
    text += fmt::format("{} {} {}\n{}\n", level, levels[level].size(), moment.time, moment.steps);
    for (const auto& entry : levels[level]) {
      for (int a = 0; a < axes; ++a) {
        const double width = grid.spacing(a, level) * block_side(axes);
        text += spaced(2, [&](int end) { return grid.low[a] + (entry.first.at[a] + end) * width; });
      }
    }
    text += fmt::format("Level_{}/Cell\n", level);
  }
  return text;
}

}  // namespace

void write_plot_file(const fs::path& path, const Case& problem, const Snapshot& snapshot) {
  const fs::path partial = path.parent_path() / ("." + path.filename().string() + ".partial");
  fs::remove_all(partial);
  try {
    fs::create_directory(partial);
    std::map<Block, std::vector<double>> averages;
    const std::vector<Level> levels = levels_of(snapshot, problem.grid.axes, averages);
    parallel_for({0, std::ssize(levels)}, [&](Range some) {
      for (Index level = some.begin; level < some.end; ++level) {
        write_level(partial / fmt::format("Level_{}", level), problem.gas, levels[level]);
      }
    });
    io::write_file(partial / "Header", header_of(problem.grid, snapshot.moment, levels), false,
                   io::Flush::always);
    fs::remove_all(path);
    fs::rename(partial, path);
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(partial, ignored);
    throw;
  }
}

}  // namespace plait::flow
