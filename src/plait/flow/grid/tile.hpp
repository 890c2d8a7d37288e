// A leaf's cells with two layers of ghost cells, which are gathered for each use and never stored.
#pragma once

#include "plait/flow/grid/pool.hpp"
#include "plait/flow/grid/state.hpp"
#include "plait/kernel/crew.hpp"

namespace plait::flow {

/// A block's layout in the pool, for an equation.
template <class Equation>
struct Layout {
  using Real = typename Equation::Real;
  static constexpr int axes = Equation::axes, fields = Equation::fields;
  using Values = State<Real, fields>;
  static constexpr int side = block_side(axes), cells = block_cells(axes), family = 1 << axes;
  static constexpr int face_cells = cells / side;

  PLAIT_INLINE static Real* block(void* values, int node) {
    return static_cast<Real*>(values) + Index{node} * (fields * cells);
  }
  PLAIT_INLINE static Real* face(void* fluxes, int node, int axis, int end) {
    return static_cast<Real*>(fluxes) +
           (Index{node} * (2 * axes) + 2 * axis + end) * (fields * face_cells);
  }
  PLAIT_INLINE static int number(const Place& at) { return at[0] + side * (at[1] + side * at[2]); }
  PLAIT_INLINE static Place place(int number, int width = side) {
    return {number % width, number / width % width, number / (width * width)};
  }
  /// In a face, the other axes keep their order.
  PLAIT_INLINE static int in_face(const Place& at, int axis) {
    return at[axis == 0 ? 1 : 0] + side * at[axis == 2 ? 1 : 2];
  }
  PLAIT_INLINE static Values read(const Real* block, int cell) {
    return Values::each([&](int k) { return block[k * cells + cell]; });
  }

  /// Of `value(sibling)`, with the same bits if x and y are exchanged.
  template <int count, class Function>
  PLAIT_INLINE static auto mean_of(const Function& value) {
    const auto square = [&](int i) {
      return (value(i) + value(i + 3)) + (value(i + 1) + value(i + 2));
    };
    if constexpr (count == 2) return (value(0) + value(1)) / count;
    if constexpr (count == 4) return square(0) / count;
    if constexpr (count == 8) return (square(0) + square(4)) / count;
  }
};

/// Fields on a block's cells and their ghosts.
template <class Equation>
class Tile : public Layout<Equation> {
  using Base = Layout<Equation>;

 public:
  using Base::axes, Base::fields, Base::side, Base::family;
  using typename Base::Real;
  using typename Base::Values;
  static constexpr int ghosts = 2, pitch = side + 2 * ghosts;
  static constexpr int size = pitch * pitch * (axes == 3 ? pitch : 1);

  PLAIT_INLINE explicit Tile(Arena& arena) : data_(arena.take<Real>(fields * size + overrun)) {}

  PLAIT_INLINE static constexpr int stride(int axis) {
    return axis == 0 ? 1 : axis == 1 ? pitch : pitch * pitch;
  }
  /// Of a place in the block, which may be a ghost's.
  PLAIT_INLINE static constexpr int index(const Place& at) {
    return at[0] + ghosts + pitch * (at[1] + ghosts + (axes == 3 ? pitch * (at[2] + ghosts) : 0));
  }

  template <class V = Real>
  PLAIT_INLINE State<V, fields> get(int i) const {
    return State<V, fields>::each([&](int k) { return load_lanes<V>(data_ + k * size + i); });
  }
  template <class V>
  PLAIT_INLINE void set(int i, const State<V, fields>& state) const {
    PLAIT_UNROLL
    for (int k = 0; k < fields; ++k) store_lanes(data_ + k * size + i, state[k]);
  }

  /// Calls `function(index)` so that packs of V cover the cells from `low` to before `high` along
  /// `axis`, and `rim` beyond the block along the others. Packs may also cover later cells.
  template <class V, int axis, int low, int high, int rim, class Crew, class Function>
  PLAIT_INLINE static void cover(const Crew& crew, const Function& function) {
    constexpr auto from = [](int a) { return a >= axes ? 0 : a == axis ? low : -rim; };
    constexpr auto count = [from](int a) {
      return a >= axes ? 1 : (a == axis ? high : side + rim) - from(a);
    };
    constexpr int first = index({from(0), from(1), from(2)}), nx = count(0), ny = count(1),
                  nz = count(2);
    if constexpr (lanes_in<V> == 1) {
      for (int i = crew.rank; i < nx * ny * nz; i += Crew::size) {
        function(first + i % nx + pitch * (i / nx % ny + pitch * (i / (nx * ny))));
      }
    } else {
      constexpr bool by_rows = round_up(nx, lanes_in<V>) <= pitch;
      for (int row = 0; row < nz * (by_rows ? ny : 1); ++row) {
        const int start = first + pitch * (by_rows ? row % ny + pitch * (row / ny) : pitch * row);
        for (int i = 0; i < nx + (by_rows ? 0 : pitch * (ny - 1)); i += lanes_in<V>)
          function(start + i);
      }
    }
  }

  /// With the leaf's conserved values.
  template <class Crew>
  PLAIT_INLINE void fill(const Crew& crew, const Equation& equation, const Grid& grid,
                         const Pool& pool, const Node& node) const {
    constexpr int across = pitch / 2;
    for (int unit = crew.rank; unit < size / family; unit += Crew::size) {
      const Place half = Base::place(unit, across);
      fill_family(
          equation, pool, node,
          {2 * half[0] - ghosts, 2 * half[1] - ghosts, axes == 3 ? 2 * half[2] - ghosts : 0});
    }
    crew.sync();
    for (int axis = 0; axis < axes; ++axis) {
      for (int end = 0; end < 2; ++end) {
        if (grid.boundaries[axis][end].edge == Edge::periodic ||
            node.block.at[axis] != end * (grid.blocks_along(axis, node.block.level) - 1)) {
          continue;
        }
        fill_boundary(crew, equation, grid, node.block, pool.clock->now.time, axis, end);
        crew.sync();
      }
    }
  }

  /// Calls `function(number, values)` for the children of a cell. They add up to it.
  template <class Function>
  PLAIT_INLINE static void prolong(const Equation& equation, const Cross<Values, axes>& cross,
                                   const Function& function) {
    Values steps[axes];
    PLAIT_UNROLL
    for (int a = 0; a < axes; ++a) {
      steps[a] = Values::each([&](int k) {
        return limited_slope(cross.before[a][k], cross.own[k], cross.after[a][k]) / 4;
      });
    }
    const auto child = [&](int number) {
      return Values::each([&](int k) {
        Real change = 0;
        PLAIT_UNROLL
        for (int a = 0; a < axes; ++a)
          change += (number >> a & 1) != 0 ? steps[a][k] : -steps[a][k];
        return cross.own[k] + change;
      });
    };
    bool physical = true;
    for (int i = 0; i < family; ++i) physical &= equation.is_physical(equation.primitive(child(i)));
    for (int i = 0; i < family; ++i) function(i, physical ? child(i) : cross.own);
  }

  template <class V = Real>
  PLAIT_INLINE Cross<State<V, fields>, axes> cross(int i) const {
    Cross<State<V, fields>, axes> result;
    result.own = get<V>(i);
    PLAIT_UNROLL
    for (int a = 0; a < axes; ++a) {
      result.before[a] = get<V>(i - stride(a)), result.after[a] = get<V>(i + stride(a));
    }
    return result;
  }

 private:
  static constexpr int overrun = 16;  // the widest pack

  struct Found {
    int node, cell;
  };
  PLAIT_INLINE static Found find(const Node& node, const Place& at) {
    const auto way = [&](int a) { return at[a] < 0 ? -1 : at[a] >= side ? 1 : 0; };
    return {node.beside(way(0), way(1), way(2)),
            Base::number({at[0] & (side - 1), at[1] & (side - 1), at[2] & (side - 1)})};
  }

  /// The 2^axes cells from `at`, which lie in one block of this level or one cell of the coarser.
  PLAIT_INLINE void fill_family(const Equation& equation, const Pool& pool, const Node& node,
                                const Place& at) const {
    const auto put = [&](int i, const Values& values) {
      set(index(at) + index(Base::place(i, 2)) - index({}), values);
    };
    if (const Found same = find(node, at); same.node != nobody) {
      Values values[family];
      PLAIT_UNROLL
      for (int i = 0; i < family; ++i) {
        values[i] = Base::read(Base::block(pool.values, same.node),
                               same.cell + Base::number(Base::place(i, 2)));
      }
      PLAIT_UNROLL
      for (int i = 0; i < family; ++i) put(i, values[i]);
      return;
    }
    if (node.parent == nobody) return;
    const Node& parent = pool.nodes[node.parent];
    Place coarse;
    for (int a = 0; a < 3; ++a) coarse[a] = (node.block.at[a] % 2 * side + at[a]) / 2;
    const Found middle = find(parent, coarse);
    if (middle.node == nobody) return;  // beyond a boundary
    Cross<Values, axes> cross;
    cross.own = Base::read(Base::block(pool.values, middle.node), middle.cell);
    const auto read = [&](int axis, int shift) {
      Place there = coarse;
      there[axis] += shift;
      const Found found = find(parent, there);
      return found.node == nobody ? cross.own
                                  : Base::read(Base::block(pool.values, found.node), found.cell);
    };
    PLAIT_UNROLL
    for (int a = 0; a < axes; ++a) cross.before[a] = read(a, -1), cross.after[a] = read(a, 1);
    prolong(equation, cross, put);
  }

  template <class Crew>
  PLAIT_INLINE void fill_boundary(const Crew& crew, const Equation& equation, const Grid& grid,
                                  const Block& block, double time, int axis, int end) const {
    const Boundary& boundary = grid.boundaries[axis][end];
    for (int i = crew.rank; i < size / pitch * ghosts; i += Crew::size) {
      const int depth = i / (size / pitch), first = i % pitch - ghosts;
      const int second = axes == 3 ? i / pitch % pitch - ghosts : 0;
      const auto place = [&](int along) {
        return axis == 0   ? Place{along, first, second}
               : axis == 1 ? Place{first, along, second}
                           : Place{first, second, along};
      };
      const Place ghost = place(end == 0 ? -1 - depth : side + depth);
      const int inward = boundary.edge == Edge::wall ? depth : 0;
      Values values = get(index(place(end == 0 ? inward : side - 1 - inward)));
      if (boundary.edge == Edge::wall) values = equation.mirrored(values, axis);
      const auto take = [&](const auto& state) {
        values = Values::each([&](int k) { return static_cast<Real>(state[k]); });
      };
      if (boundary.edge == Edge::inflow) take(boundary.state);
      if (boundary.has_front) {
        const Point point =
            grid.centre(block.level, {block.at[0] * side + ghost[0], block.at[1] * side + ghost[1],
                                      block.at[2] * side + ghost[2]});
        double height = 0;
        for (int a = 0; a < axes; ++a) height += boundary.normal[a] * point[a];
        if (height < boundary.offset + boundary.speed * time) take(boundary.behind);
      }
      set(index(ghost), values);
    }
  }

  Real* data_;
};

}  // namespace plait::flow
