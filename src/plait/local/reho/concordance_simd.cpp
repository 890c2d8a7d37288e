// Kendall's W on the CPU, with time across the lanes. A patch lists its rows once, then goes
// through them for each stretch of time, whose sums stay in registers and whose rows stay in cache.
#include "plait/kernel/pack.hpp"
#include "plait/local/ranks/ranks.hpp"
#include "plait/local/reho/kernels.hpp"

namespace plait::local {
namespace {

/// One move along a line. Its rows follow the previous move's in the list.
struct Move {
  int entering, leaving;  // how many
  bool restarts;          // the sums are empty before it
  double* squares;        // null while the sums are still filling, and outside the mask
};

/// The running sums of `packs` packs of 16-bit ranks. Changes gather in 16 bits while they fit.
template <int packs>
struct ShortSums {
  using Ranks = Pack<std::int16_t, 2 * lanes>;

  [[gnu::always_inline]] void settle(Ranks* changes) {
#pragma GCC unroll 8
    for (int k = 0; k < packs; ++k) {
      // The order of times does not matter to a sum of squares.
      const auto pairs = __builtin_bit_cast(Ints, changes[k]);
      sums[2 * k] += pairs << 16 >> 16;
      sums[2 * k + 1] += pairs >> 16;
      changes[k] = Ranks{};
    }
  }
  [[gnu::always_inline]] double squares() const {
    Doubles totals[2] = {};
#pragma GCC unroll 16
    for (const Ints sum : sums) {
      totals[0] += to_doubles<0>(sum) * to_doubles<0>(sum);
      totals[1] += to_doubles<1>(sum) * to_doubles<1>(sum);
    }
    return sum_of_lanes(totals[0] + totals[1]);
  }

  Ints sums[2 * packs] = {};
};

/// The same for 32-bit ranks.
template <int packs>
struct LongSums {
  using Ranks = Ints;

  [[gnu::always_inline]] void settle(Ranks* changes) {
    for (int k = 0; k < packs; ++k) {
      sums[2 * k] += to_doubles<0>(changes[k]);
      sums[2 * k + 1] += to_doubles<1>(changes[k]);
      changes[k] = Ranks{};
    }
  }
  [[gnu::always_inline]] double squares() const {
    Doubles total{};
    for (const Doubles sum : sums) total += sum * sum;
    return sum_of_lanes(total);
  }

  Doubles sums[2 * packs] = {};
};

class Patch {
 public:
  Patch(const Slab& slab, const Box& box) : slab_(slab), xs_(box[0]), ys_(box[1]), zs_(box[2]) {
    const Index centres = box.size();
    const Index moves = (xs_.size() + 2 * slab.widest_half) * ys_.size() * zs_.size();
    std::byte* scratch = thread_scratch(
        centres * Index{sizeof(double)} +
        moves * (Index{sizeof(Move)} + slab.run_count * Index{2 * sizeof(std::byte*)}));
    squares_ = reinterpret_cast<double*>(scratch);
    moves_end_ = moves_ = reinterpret_cast<Move*>(squares_ + centres);
    rows_end_ = rows_ = reinterpret_cast<const std::byte**>(moves_ + moves);
    __builtin_memset(squares_, 0, centres * sizeof(double));
    each_line([&](int y, int z, double* squares) { list_moves(y, z, squares); });
  }

  template <template <int> class Sums>
  void add_squares(Index largest_change) {
    constexpr int packs = vector_registers / 4;
    const int rows_that_fit = static_cast<int>(largest_change / (slab_.length - 1));
    int offset = 0;
    for (; offset + packs * pack_bytes <= slab_.ring.used_bytes; offset += packs * pack_bytes) {
      walk<Sums<packs>, packs>(offset, rows_that_fit);
    }
    for (; offset + 2 * pack_bytes <= slab_.ring.used_bytes; offset += 2 * pack_bytes) {
      walk<Sums<2>, 2>(offset, rows_that_fit);
    }
    if (offset < slab_.ring.used_bytes) walk<Sums<1>, 1>(offset, rows_that_fit);
  }

  void write(int min_neighbours) const {
    each_line([&](int y, int z, const double* squares) {
      for (int x = xs_.begin; x < xs_.end; ++x) {
        write_concordance(slab_, min_neighbours, x, y, z, squares[x - xs_.begin]);
      }
    });
  }

 private:
  template <class Function>
  void each_line(Function function) const {
    double* squares = squares_;
    for (int z = zs_.begin; z < zs_.end; ++z) {
      for (int y = ys_.begin; y < ys_.end; ++y, squares += xs_.size()) {
        if (slab_.has_line(y, z)) function(y, z, squares);
      }
    }
  }

  void list_moves(int y, int z, double* squares) {
    const auto is_centre = [&](int x) { return slab_.grid.slot_at(x, y, z) != TileGrid::absent; };
    int first = xs_.begin, last = xs_.end - 1;
    while (first <= last && !is_centre(first)) ++first;
    if (first > last) return;
    while (!is_centre(last)) --last;
    const Slab slab = slab_;  // a copy, which the stores below cannot alias
    const int start = first - 2 * slab.widest_half;
    for (int x = start; x <= last; ++x) {
      // Leaving rows wait at the far end of the move's room.
      const std::byte** const entering = rows_end_;
      const std::byte** const room_end = entering + 2 * slab.run_count;
      const std::byte** leaving = room_end;
      const std::byte** end = entering;
      for (int i = 0; i < slab.run_count; ++i) {
        const Exchange rows = exchange_at(slab, slab.runs[i], first, x, y, z);
        if (rows.entering != TileGrid::absent) *end++ = slab.ring.series<std::byte>(rows.entering);
        if (rows.leaving != TileGrid::absent)
          *--leaving = slab.ring.series<std::byte>(rows.leaving);
      }
      *moves_end_++ = {static_cast<int>(end - entering), static_cast<int>(room_end - leaving),
                       x == start,
                       x >= first && is_centre(x) ? squares + (x - xs_.begin) : nullptr};
      while (leaving != room_end) *end++ = *leaving++;
      rows_end_ = end;
    }
  }

  template <class Sums, int packs>
  void walk(int offset, int rows_that_fit) const {
    using Ranks = typename Sums::Ranks;
    Sums sums;
    const std::byte* const* row = rows_;
    for (const Move* move = moves_; move != moves_end_; ++move) {
      if (move->restarts) sums = {};
      Ranks changes[packs] = {};
      int room = rows_that_fit;
      const auto apply = [&](int count, auto change) __attribute__((always_inline)) {
        for (; count > 0; --count, --room) {
          if (room == 0) {
            sums.settle(changes);
            room = rows_that_fit;
          }
          const auto* ranks = reinterpret_cast<const Ranks*>(*row++ + offset);
#pragma GCC unroll 8
          for (int k = 0; k < packs; ++k) change(changes[k], ranks[k]);
        }
      };
      apply(move->entering, [](Ranks& total, Ranks ranks) { total += ranks; });
      apply(move->leaving, [](Ranks& total, Ranks ranks) { total -= ranks; });
      sums.settle(changes);
      if (move->squares != nullptr) *move->squares += sums.squares();
    }
  }

  const Slab& slab_;
  Range xs_, ys_, zs_;
  double* squares_;
  Move *moves_, *moves_end_;
  const std::byte **rows_, **rows_end_;
};

}  // namespace

template <>
void concordance_of_patch<this_level>(const Slab& slab, int min_neighbours, const Box& patch) {
  Patch sums(slab, patch);
  has_short_ranks(slab.length) ? sums.add_squares<ShortSums>(0x7fff)
                               : sums.add_squares<LongSums>(0x7fffffff);
  sums.write(min_neighbours);
}

}  // namespace plait::local
