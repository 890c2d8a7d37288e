// The work on one leaf, for any equation and on either device: a step of MUSCL-Hancock, unsplit,
// and what keeps the levels consistent. Sums take x and y first, so that a state that is symmetric
// in them stays so to the bit, provided that the compiler fuses no multiplications and additions.
#pragma once

#include "plait/flow/grid/tile.hpp"
#include "plait/patterns/atomic.hpp"

namespace plait::flow {

template <int axis>
struct Axis {
  PLAIT_HD constexpr int operator()() const { return axis; }
};

template <class Equation, class V, class Crew>
class LeafWork {
  using Cells = Tile<Equation>;
  using Real = typename Cells::Real;
  using Values = typename Cells::Values;
  using Pack = State<V, Cells::fields>;
  static constexpr int axes = Cells::axes, fields = Cells::fields, side = Cells::side;
  static constexpr int cells = Cells::cells, family = Cells::family, lanes = lanes_in<V>;
  static_assert(side % lanes == 0 && fields <= most_fields);

 public:
  /// Of the memory that a stage works in.
  static Index bytes(Stage stage) {
    Arena arena;
    const int tiles = stage == Stage::advance                           ? 3
                      : stage == Stage::flag || stage == Stage::prolong ? 1
                                                                        : 0;
    for (int i = 0; i < tiles; ++i) const Cells tile(arena);
    return arena.used();
  }

  PLAIT_INLINE LeafWork(const Equation& equation, const Grid& grid, const Pool& pool, int node)
      : equation_(equation), grid_(grid), pool_(pool), number_(node), node_(pool.nodes[node]) {}

  template <Stage stage>
  PLAIT_INLINE void run(std::byte* memory) const {
    Arena arena(memory);
    if constexpr (stage == Stage::advance) advance(arena);
    if constexpr (stage == Stage::reflux) reflux();
    if constexpr (stage == Stage::reflux || stage == Stage::survey) survey();
    if constexpr (stage == Stage::flag) flag(Cells(arena));
    if constexpr (stage == Stage::prolong) prolong(Cells(arena));
    crew_.sync();
  }

 private:
  /// Calls `function(cell, place)` for packs of the block's own cells.
  template <class Function>
  PLAIT_INLINE void each_pack(const Function& function) const {
    for (int cell = crew_.rank * lanes; cell < cells; cell += Crew::size * lanes) {
      function(cell, Cells::place(cell));
    }
  }
  template <class Function>
  PLAIT_INLINE static void each_axis(const Function& function) {
    function(Axis<0>{});
    function(Axis<1>{});
    if constexpr (axes == 3) function(Axis<2>{});
  }

  PLAIT_INLINE Real ratio(int axis) const {
    return pool_.clock->step / grid_.spacing(axis, node_.block.level);
  }
  PLAIT_INLINE int across(int axis, int end) const {
    const int way = 2 * end - 1;
    return node_.beside(axis == 0 ? way : 0, axis == 1 ? way : 0, axis == 2 ? way : 0);
  }
  PLAIT_INLINE bool has_finer(int axis, int end) const {
    return across(axis, end) != nobody && pool_.nodes[across(axis, end)].children != nobody;
  }

  PLAIT_INLINE void fill_primitive(const Cells& tile) const {
    tile.fill(crew_, equation_, grid_, pool_, node_);
    for (int i = crew_.rank * lanes; i < Cells::size; i += Crew::size * lanes) {
      tile.set(i, equation_.primitive(tile.template get<V>(i)));
    }
    crew_.sync();
  }

  PLAIT_INLINE static Pack slope(const Cells& tile, int i, int axis) {
    const Pack before = tile.template get<V>(i - Cells::stride(axis)),
               own = tile.template get<V>(i);
    const Pack after = tile.template get<V>(i + Cells::stride(axis));
    return Pack::each([&](int k) { return limited_slope(before[k], own[k], after[k]); });
  }

  PLAIT_INLINE void advance(Arena& arena) const {
    const Cells now(arena), halfway(arena), fluxes(arena);
    fill_primitive(now);
    const Real ratios[] = {ratio(0), ratio(1), ratio(axes - 1)};
    Cells::template cover<V, 0, -1, side + 1, 1>(crew_, [&](int i) {
      const Pack own = now.template get<V>(i);
      Pack change{};
      each_axis([&](auto axis) {
        const Pack part = equation_.template drift<axis()>(own, slope(now, i, axis()));
        change = Pack::each([&](int k) { return change[k] + ratios[axis()] * part[k]; });
      });
      halfway.set(i, Pack::each([&](int k) { return own[k] - change[k] * Real(0.5); }));
    });
    crew_.sync();
    each_axis([&](auto axis) {
      // A cell's value at one of its faces; of the first order if the second would not be physical.
      const auto at_face = [&](int i, Real way) {
        const Pack own = now.template get<V>(i), middle = halfway.template get<V>(i);
        const Pack change = slope(now, i, axis());
        const Pack face = Pack::each([&](int k) { return middle[k] + way * change[k]; });
        const auto physical = equation_.is_physical(face);
        return Pack::each([&](int k) { return physical ? face[k] : own[k]; });
      };
      Cells::template cover<V, axis(), 0, side + 1, 0>(crew_, [&](int i) {
        fluxes.set(i, equation_.template flux<axis()>(at_face(i - Cells::stride(axis()), 0.5),
                                                      at_face(i, -0.5)));
      });
      crew_.sync();
      apply<axis()>(fluxes, ratios[axis()]);
      crew_.sync();
    });
  }

  template <int axis>
  PLAIT_INLINE void apply(const Cells& fluxes, Real step_ratio) const {
    const Real* const old = Cells::block(pool_.values, number_);
    Real* const stepped = Cells::block(pool_.stepped, number_);
    each_pack([&](int cell, const Place& at) {
      const int i = Cells::index(at);
      const Pack in = fluxes.template get<V>(i),
                 out = fluxes.template get<V>(i + Cells::stride(axis));
      const Pack result = Pack::each([&](int k) {
        V change = (in[k] - out[k]) * step_ratio;
        if constexpr (axis > 0) change += load_lanes<V>(stepped + k * cells + cell);
        if constexpr (axis == axes - 1) change += load_lanes<V>(old + k * cells + cell);
        return change;
      });
      PLAIT_UNROLL
      for (int k = 0; k < fields; ++k) store_lanes(stepped + k * cells + cell, result[k]);
    });
    for (int end = 0; end < 2; ++end) {
      if (across(axis, end) != nobody && !has_finer(axis, end)) continue;
      Real* const kept = Cells::face(pool_.fluxes, number_, axis, end);
      for (int i = crew_.rank; i < Cells::face_cells; i += Crew::size) {
        const Values flux = fluxes.get(Cells::index(on_face(i, axis, end * side)));
        for (int k = 0; k < fields; ++k) kept[k * Cells::face_cells + i] = flux[k];
      }
    }
  }

  PLAIT_INLINE static Place on_face(int i, int axis, int along) {
    const int first = i % side, second = i / side;
    return axis == 0   ? Place{along, first, second}
           : axis == 1 ? Place{first, along, second}
                       : Place{first, second, along};
  }

  /// What a cell on a face gains if the finer side's fluxes replace its own.
  PLAIT_INLINE Values correction(const Place& at, int axis, int end) const {
    int birth = 0;
    Place fine{};
    for (int a = 0; a < axes; ++a) {
      birth |= (a == axis ? 1 - end : 2 * at[a] / side) << a;
      fine[a] = 2 * at[a] % side;
    }
    const int child = pool_.nodes[across(axis, end)].children + birth;
    const Real* theirs =
        Cells::face(pool_.fluxes, child, axis, 1 - end) + Cells::in_face(fine, axis);
    const Real* own = Cells::face(pool_.fluxes, number_, axis, end) + Cells::in_face(at, axis);
    const Real gain = ratio(axis) * (1 - 2 * end);
    return Values::each([&](int k) {
      const int start = k * Cells::face_cells;
      const auto flux = [&](int i) { return theirs[start + i % 2 + i / 2 * side]; };
      return gain * (Cells::template mean_of<family / 2>(flux) - own[start]);
    });
  }

  PLAIT_INLINE void reflux() const {
    const Real* const stepped = Cells::block(pool_.stepped, number_);
    Real* const values = Cells::block(pool_.values, number_);
    int finer = 0;  // a bit for each face
    for (int face = 0; grid_.refluxes && face < 2 * axes; ++face) {
      finer |= has_finer(face / 2, face % 2) ? 1 << face : 0;
    }
    each_pack([&](int cell, const Place& /*at*/) {
      const Pack pack =
          Pack::each([&](int k) { return load_lanes<V>(stepped + k * cells + cell); });
      PLAIT_UNROLL
      for (int k = 0; k < fields; ++k) store_lanes(values + k * cells + cell, pack[k]);
    });
    for (int cell = crew_.rank; finer != 0 && cell < cells; cell += Crew::size) {
      const Place at = Cells::place(cell);
      Values gain{};
      bool gains = false;
      each_axis([&](auto axis) {
        const int end = at[axis()] / (side - 1);
        if (at[axis()] != end * (side - 1) || (finer >> (2 * axis() + end) & 1) == 0) return;
        const Values part = correction(at, axis(), end);
        gain = Values::each([&](int k) { return gain[k] + part[k]; });
        gains = true;
      });
      for (int k = 0; gains && k < fields; ++k) values[k * cells + cell] += gain[k];
    }
    crew_.sync();
  }

  PLAIT_INLINE void survey() const {
    const Real* const values = Cells::block(pool_.values, number_);
    Clock& clock = *pool_.clock;
    Real densities[axes];  // cells in a unit of length
    for (int a = 0; a < axes; ++a) densities[a] = 1 / grid_.spacing(a, node_.block.level);
    V crossing{}, fastest{};
    each_pack([&](int cell, const Place& /*at*/) {
      const Pack state = equation_.primitive(
          Pack::each([&](int k) { return load_lanes<V>(values + k * cells + cell); }));
      V sum{};
      each_axis([&](auto axis) {
        const V speed = equation_.template speed<axis()>(state) * densities[axis()];
        sum += speed, fastest = greatest(fastest, speed);
      });
      crossing = greatest(crossing, sum);
      const auto sound = equation_.is_physical(state) && sum * 0 == 0;
      if (!any_lane(!sound)) return;
      int lane = 0;
      while (lane_of(sound, lane) != 0) ++lane;
      if (detail::swap_in(clock.faults, 1) == 0) {
        clock.fault = grid_.centre(node_.block.level, node_.block.cell(axes, cell + lane));
      }
    });
    heed_inflows(densities);
    raise(clock.crossing, crossing);
    raise(clock.fastest, fastest);
    if (node_.parent == nobody) return;
    average(number_, {}, side);
    const Node& parent = pool_.nodes[node_.parent];
    if (parent.parent == nobody) return;
    crew_.sync();
    const Place& at = node_.block.at;
    average(node_.parent, {at[0] % 2 * side / 2, at[1] % 2 * side / 2, at[2] % 2 * side / 2},
            side / 2);
  }

  /// What flows in may be much faster than anything inside.
  PLAIT_INLINE void heed_inflows(const Real* densities) const {
    for (int i = crew_.rank; i < 4 * axes; i += Crew::size) {
      const int axis = i / 4, end = i / 2 % 2;
      const Boundary& boundary = grid_.boundaries[axis][end];
      const bool is_front = i % 2 != 0;
      if (!(is_front ? boundary.has_front : boundary.edge == Edge::inflow) ||
          node_.block.at[axis] != end * (grid_.blocks_along(axis, node_.block.level) - 1)) {
        continue;
      }
      const Values state = equation_.primitive(Values::each([&](int k) {
        return static_cast<Real>(is_front ? boundary.behind[k] : boundary.state[k]);
      }));
      Real sum = 0, fastest = 0;
      each_axis([&](auto along) {
        const Real speed = equation_.template speed<along()>(state) * densities[along()];
        sum += speed, fastest = greatest(fastest, speed);
      });
      if (sum * 0 == 0)
        atomic_max(pool_.clock->crossing, sum), atomic_max(pool_.clock->fastest, fastest);
    }
  }

  PLAIT_INLINE void raise(double& highest, V values) const {
    Real most = 0;
    for (int lane = 0; lane < lanes; ++lane) most = greatest(most, lane_of(values, lane));
    most = crew_.most_in_row(most);
    if (crew_.column == 0) atomic_max(highest, most);
  }

  /// A cube of a node's cells into its parent's.
  PLAIT_INLINE void average(int child, const Place& corner, int width) const {
    const Node& node = pool_.nodes[child];
    const Real* const from = Cells::block(pool_.values, child);
    Real* const to = Cells::block(pool_.values, node.parent);
    const int half = width / 2, count = half * half * (axes == 3 ? half : 1);
    for (int i = crew_.rank; i < count * fields; i += Crew::size) {
      Place fine = Cells::place(i % count, half), coarse;
      for (int a = 0; a < 3; ++a) {
        fine[a] = corner[a] + 2 * fine[a];
        coarse[a] = (node.block.at[a] % 2 * side + fine[a]) / 2;
      }
      const Real* const first = from + i / count * cells + Cells::number(fine);
      to[i / count * cells + Cells::number(coarse)] = Cells::template mean_of<family>(
          [&](int k) { return first[Cells::number(Cells::place(k, 2))]; });
    }
  }

  PLAIT_INLINE void flag(const Cells& tile) const {
    fill_primitive(tile);
    constexpr unsigned stays = 1U << 27;
    unsigned marks = 0;  // and a bit for each neighbour, itself included, with a rough cell near
    each_pack([&](int /*cell*/, const Place& at) {
      const V roughness = equation_.roughness(tile.template cross<V>(Cells::index(at)));
      if (any_lane(roughness >= Real(grid_.merge_below))) marks |= stays;
      for (int lane = 0; lane < lanes; ++lane) {
        if (!(lane_of(roughness, lane) > Real(grid_.refine_above))) continue;
        unsigned near = 1U << 13;
        for (int a = 0, shift = 1; a < axes; ++a, shift *= 3) {
          const int along = at[a] + (a == 0 ? lane : 0);
          near |= (along < grid_.margin_cells() ? near >> shift : 0) |
                  (along >= side - grid_.margin_cells() ? near << shift : 0);
        }
        marks |= near;
      }
    });
    marks = crew_.bits_in_row(marks);
    const int level = node_.block.level, finer = lesser(level + 1, grid_.levels);
    if (crew_.column == 0 && (marks & stays) != 0) atomic_max(pool_.nodes[number_].wish, level);
    for (int way = crew_.column; way < 27; way += Crew::columns) {
      if ((marks >> way & 1) == 0) continue;
      const int other = covering(pool_.nodes, node_, way);
      if (other != nobody) atomic_max(pool_.nodes[other].wish, finer);
    }
  }

  PLAIT_INLINE void prolong(const Cells& tile) const {
    if (node_.splits == 0) return;
    tile.fill(crew_, equation_, grid_, pool_, node_);
    for (int cell = crew_.rank; cell < cells; cell += Crew::size) {
      const Place at = Cells::place(cell);
      const int birth = 2 * at[0] / side + 2 * at[1] / side * 2 + 2 * at[2] / side * 4;
      Real* const to = Cells::block(pool_.values, node_.children + birth) +
                       Cells::number({2 * at[0] % side, 2 * at[1] % side, 2 * at[2] % side});
      Cells::prolong(equation_, tile.cross(Cells::index(at)), [&](int i, const Values& values) {
        for (int k = 0; k < fields; ++k)
          to[k * cells + Cells::number(Cells::place(i, 2))] = values[k];
      });
    }
  }

  const Crew crew_{};
  const Equation& equation_;
  const Grid& grid_;
  const Pool& pool_;
  const int number_;
  const Node& node_;
};

/// Calls `function` with the stage as a compile-time constant.
template <class Function>
void with_stage(Stage stage, const Function& function) {
  const auto call = [&]<Stage... each>() {
    ((stage == each ? function(std::integral_constant<Stage, each>{}) : void()), ...);
  };
  call.template
  operator()<Stage::advance, Stage::reflux, Stage::survey, Stage::flag, Stage::prolong>();
}

}  // namespace plait::flow
