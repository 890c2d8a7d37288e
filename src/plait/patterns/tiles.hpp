// Work on an array a tile at a time, so that it may be larger than the GPU's memory, or than RAM.
#pragma once

#include <array>
#include <vector>

#include "plait/patterns/loop.hpp"

namespace plait {

/// How far a tile reads beyond its centre along each axis.
using Halo = std::array<Index, max_axes>;

struct Tile {
  Box centre;
  Box region;  // with its halo, cut at the edges of the whole
};

/// Tiles of `size` whose centres cover `whole` once, in memory order.
std::vector<Tile> cut_into_tiles(const Box& whole, const Extents& size, const Halo& halo);

/// A size at which several tiles fit the context's budget, so that copies overlap the work.
Extents tile_size(const Context& ctx, const Box& whole, Index bytes_per_element, const Halo& halo);

/// Calls `function(x, ..., from, to)` for every element of `to`, which it must set. It may read
/// `from`, a different array of the same extents, within `halo` of that element.
template <int axes, class Function, class In, class Out, class Compiler = detail::Compiler>
void for_each_tile(Context& ctx, const Label& label, const Array<In>& from, const Array<Out>& to,
                   const Halo& halo, const Function& function) {
  if (from.box() != to.box() || from.read().request.array == to.read().request.array) {
    throw std::invalid_argument("tiles need two arrays of the same extents, not " +
                                (from.box() == to.box()
                                     ? "one array twice"
                                     : to_string(from.box()) + " and " + to_string(to.box())));
  }
  const Extents size = tile_size(ctx, to.box(), sizeof(In) + sizeof(Out), halo);
  for (const Tile& tile : cut_into_tiles(to.box(), size, halo)) {
    for_each<axes>(ctx, label, tile.centre, function, from.read(tile.region),
                   to.write(tile.centre));
  }
}

}  // namespace plait
