#include <algorithm>
#include <cmath>

#include "plait/flow/gas/outputs.hpp"
#include "plait/io/atomic_file.hpp"
#include "plait/io/png.hpp"

namespace plait::flow {

void write_picture(const std::filesystem::path& path, const Grid& grid, const Snapshot& snapshot) {
  constexpr double longest = 1024;  // pixels
  const int side = block_side(grid.axes);
  const double across[] = {grid.high[0] - grid.low[0], grid.high[1] - grid.low[1]};
  const auto pixels_along = [&](int a) {
    return std::lround(std::max(1.0, longest * across[a] / std::max(across[0], across[1])));
  };
  const Index size[] = {pixels_along(0), pixels_along(1)};
  std::vector<double> density(size[0] * size[1]);
  std::vector<bool> is_edge(density.size());
  for (std::size_t leaf = 0; leaf < snapshot.leaves.size(); ++leaf) {
    const Block& block = snapshot.leaves[leaf];
    const int layer =
        grid.axes == 2 ? 0 : (grid.blocks_along(2, block.level) / 2.0 - block.at[2]) * side;
    if (layer < 0 || layer >= side) continue;
    const auto first_pixel = [&](int a, int shift) {
      return ceil_div((block.at[a] + shift) * size[a], Index{grid.blocks_along(a, block.level)});
    };
    const auto cell_at = [&](int a, Index pixel) {
      return pixel * grid.blocks_along(a, block.level) * side / size[a] % side;
    };
    const Range xs{first_pixel(0, 0), first_pixel(0, 1)}, ys{first_pixel(1, 0), first_pixel(1, 1)};
    for (Index y = ys.begin; y < ys.end; ++y) {
      for (Index x = xs.begin; x < xs.end; ++x) {
        density[x + size[0] * y] =
            snapshot.of(leaf)[cell_at(0, x) + side * (cell_at(1, y) + Index{side} * layer)];
        is_edge[x + size[0] * y] = x == xs.begin || y == ys.begin;
      }
    }
  }
  const auto [least, most] = std::ranges::minmax(density);
  std::vector<io::Colour> pixels(density.size());
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    pixels[i] = io::colour_of(most > least ? (density[i] - least) / (most - least) : 0.5);
    for (std::uint8_t& part : pixels[i]) part += is_edge[i] ? (255 - part) / 4 : 0;
  }
  io::write_file(path, io::png_of(pixels, size[0]), true);
}

}  // namespace plait::flow
