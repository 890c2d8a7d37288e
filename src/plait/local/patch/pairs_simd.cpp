// Products of pairs on the CPU, with time across the lanes.
#include "plait/kernel/pack.hpp"
#include "plait/local/patch/pairs.hpp"

namespace plait::local {
namespace {

template <int width>
struct Brick {
  static constexpr int size = width * cpu_bricks.lines;

  Brick(const Slab& slab, Range lines, int x, int y, int z) {
    for (int k = 0; k < size; ++k) {
      rows[k] = brick_row(slab, lines, {x, y, z}, width, k);
      if (rows[k] != TileGrid::absent) some_row = rows[k];
    }
  }

  bool empty() const { return some_row == TileGrid::absent; }
  /// An absent voxel borrows a row. Nothing reads its products.
  int readable(int k) const { return rows[k] == TileGrid::absent ? some_row : rows[k]; }

  int rows[size];
  int some_row = TileGrid::absent;
};

using Own = Brick<cpu_bricks.own>;
using Partners = Brick<cpu_bricks.partner>;

/// The sums of neighbouring lanes of `a`, then those of `b`.
template <class V>
[[gnu::always_inline]] inline V fold(V a, V b) {
  return [&]<int... i>(std::integer_sequence<int, i...>) {
    return __builtin_shufflevector(a, b, (2 * i)...) +
           __builtin_shufflevector(a, b, (2 * i + 1)...);
  }(std::make_integer_sequence<int, lanes_in<V>>{});
}

/// Lane k is the sum of the lanes of pack `first` + k, of which there are `count`.
template <int first, int packs, int count, class V>
[[gnu::always_inline]] inline V totals_of(const V (&sums)[count]) {
  if constexpr (first >= count) {
    return V{};
  } else if constexpr (packs == 1) {
    return sums[first];
  } else {
    return fold(totals_of<first, packs / 2>(sums), totals_of<first + packs / 2, packs / 2>(sums));
  }
}

template <class V>
[[gnu::always_inline]] inline void multiply(const float* const* own, const float* const* partners,
                                            Segment segment, int shift,
                                            NumberOf<V> (*products)[Partners::size]) {
  constexpr int at_once = vector_registers == 32 ? 6 : 3, count = Own::size * at_once;
  for (int first = 0; first < Partners::size; first += at_once) {
    V sums[count] = {};
    for (Index t = segment.begin; t < segment.end; t += lanes_in<V>) {
      V values[at_once];
      PLAIT_UNROLL
      for (int j = 0; j < at_once; ++j) values[j] = load_lanes<V>(partners[first + j] + shift + t);
      PLAIT_UNROLL
      for (int i = 0; i < Own::size; ++i) {
        const V value = load_lanes<V>(own[i] + t);
        PLAIT_UNROLL
        for (int j = 0; j < at_once; ++j) sums[i * at_once + j] += value * values[j];
      }
    }
    [&]<int... pack>(std::integer_sequence<int, pack...>) {
      const V totals[] = {totals_of<pack * lanes_in<V>, lanes_in<V>>(sums)...};
      PLAIT_UNROLL
      for (int k = 0; k < count; ++k) {
        products[k / at_once][first + k % at_once] = totals[k / lanes_in<V>][k % lanes_in<V>];
      }
    }(std::make_integer_sequence<int, ceil_div(count, lanes_in<V>)>{});
  }
}

template <class V>
void multiply_bricks(const Slab& slab, const PairPlan& plan, const Own& own,
                     const Partners& partners, int brick) {
  using Real = NumberOf<V>;
  const int* places = slab.tables[plan.brick_places] + brick * Own::size * Partners::size;
  const float *own_rows[Own::size], *partner_rows[Partners::size];
  PairKeeper<Real, Partners::size> keepers[Own::size];
  for (int i = 0; i < Own::size; ++i) {
    own_rows[i] = slab.ring.series<float>(own.readable(i));
    keepers[i] = {slab, own.rows[i], places + i * Partners::size};
  }
  for (int j = 0; j < Partners::size; ++j) {
    partner_rows[j] = slab.ring.series<float>(partners.readable(j));
  }
  for (int layer = 0; layer < plan.layers(); ++layer) {
    Real products[Own::size][Partners::size];
    multiply<V>(own_rows, partner_rows, slab.tables[plan.segments][layer / plan.parts],
                layer % plan.parts * plan.part_shift, products);
    for (int i = 0; i < Own::size; ++i) keepers[i].keep(plan, layer, products[i]);
  }
  for (const auto& keeper : keepers) keeper.finish(plan);
}

}  // namespace

template <>
void multiply_pairs<this_level>(const Slab& slab, const PairPlan& plan, Range xs, int y, int z) {
  const Offset* corners = slab.tables[plan.bricks];
  const Range readable{slab.lines_read.begin, slab.lines.end};
  // One line pair of partners at a time, which is then fetched from far memory only once.
  for (int begin = 0, end = 0; begin < plan.bricks.size; begin = end) {
    const Offset line = corners[begin];
    while (end < plan.bricks.size && corners[end].y == line.y && corners[end].z == line.z) ++end;
    for (int x = xs.begin; x < xs.end; x += cpu_bricks.own) {
      const Own own(slab, slab.lines, x, y, z);
      for (int brick = begin; !own.empty() && brick < end; ++brick) {
        const Partners partners(slab, readable, x + corners[brick].x, y + line.y, z + line.z);
        if (partners.empty()) continue;
        plan.wide ? multiply_bricks<Doubles>(slab, plan, own, partners, brick)
                  : multiply_bricks<Floats>(slab, plan, own, partners, brick);
      }
    }
  }
}

}  // namespace plait::local
