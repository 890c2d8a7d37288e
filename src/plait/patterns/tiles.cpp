#include "plait/patterns/tiles.hpp"

#include <algorithm>

namespace plait {

std::vector<Tile> cut_into_tiles(const Box& whole, const Extents& size, const Halo& halo) {
  if (size.box.empty() || std::ranges::min(halo) < 0) {
    throw std::invalid_argument("a tile cannot be empty, nor its halo negative");
  }
  std::vector<Tile> tiles;
  if (!whole.empty()) tiles.push_back({whole, whole});
  for (int axis = max_axes - 1; axis >= 0; --axis) {
    const auto [first, end] = whole[axis];
    for (Tile tile : std::exchange(tiles, {})) {
      for (Index begin = first; begin < end; begin = tile.centre[axis].end) {
        const Index length = lesser(size.box[axis].size(), end - begin);
        tile.centre[axis] = {begin, begin + length};
        tile.region[axis] = {begin - lesser(halo[axis], begin - first),
                             begin + length + lesser(halo[axis], end - begin - length)};
        tiles.push_back(tile);
      }
    }
  }
  return tiles;
}

Extents tile_size(const Context& ctx, const Box& whole, Index bytes_per_element, const Halo& halo) {
  constexpr Index ample_bytes = 32 << 20;
  constexpr Index tiles_in_flight = 8;
  const Index bytes =
      ctx.has_gpu() ? lesser(ample_bytes, ctx.device_budget() / tiles_in_flight) : ample_bytes;
  Index size[max_axes], reach[max_axes];
  for (int axis = 0; axis < max_axes; ++axis) {
    size[axis] = greater(whole[axis].size(), 1);
    reach[axis] = lesser(greater(halo[axis], 0), size[axis]);
  }
  const auto fits = [&] {
    Index elements = 1;
    for (int axis = 0; axis < max_axes; ++axis) {
      elements *= lesser(size[axis] + 2 * reach[axis], whole[axis].size());
    }
    return elements * bytes_per_element <= bytes;
  };
  // Slow axes first, which keeps copies long; and thinner than the halos only if nothing else fits.
  for (const Index halos : {8, 2, 0}) {
    for (int axis = max_axes - 1; axis >= 0; --axis) {
      while (!fits() && size[axis] > greater(halos * reach[axis], 1))
        size[axis] = (size[axis] + 1) / 2;
    }
  }
  return {size[0], size[1], size[2], size[3]};
}

}  // namespace plait
