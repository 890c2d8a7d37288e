// Gram matrices of time points on the CPU, for a pack of patches.
//
// Each is a sum of its rows' outer products, and neighbouring patches share most rows. So the rows
// that belong to the same patches form a group, whose sum is made once, with time across the lanes.
#pragma once

#include <algorithm>
#include <bit>

#include "plait/kernel/pack.hpp"
#include "plait/local/components/stages.hpp"

namespace plait::local {
namespace {

template <int parts>
class TimeGrams {
 public:
  template <class V>
  using EntryOf = std::conditional_t<parts == 1, V, Complex<V>>;
  using Entries = EntryOf<Doubles>;

  TimeGrams(Arena& arena, const ComponentPlan& plan)
      : plan_(plan),
        most_rows_(plan.by_time ? patches_at_once * plan.patch.stencil.size() : 0),
        table_size_(static_cast<int>(std::bit_ceil(2U * most_rows_))),
        pitch_(round_up(plan.side(), tile_width)),
        at_once_(lesser(greater(staged / pitch_, 32), most_rows_)),
        members_(arena.take<Member>(table_size_)),
        // A tile's last rows may lie past its vector. They are read, and their sums never used.
        vectors_(arena.take<Number>(Index{at_once_} * pitch_ + tile_height)),
        groups_(arena.take<Group>(lesser(at_once_, (1 << patches_at_once) - 1))) {}

  /// For the patches from `first` on, calls `add(place in the triangle, entries, is the first)`
  /// once or more for each place.
  template <class Add>
  void sum(const Slab& slab, const Patches& patches, int first, const Add& add) const {
    // A row is scaled as one of its patches needs it, and the others' weights make up for that.
    const Doubles divisors = of_centres<Doubles>(
        patches, first, [&](const Centre& centre) { return plan_.divisor_of(centre); });
    const int count = list_members(patches, first, divisors);
    for (int begin = 0; begin == 0 || begin < count; begin += at_once_) {
      int groups = 0;
      for (int k = 0; k < lesser(at_once_, count - begin); ++k) {
        const Member& member = members_[begin + k];
        PatchMatrix<Number>(slab, plan_, patches, first + member.lane)
            .template describe_neighbour<1>(0, member.neighbour, vectors_ + k * pitch_);
        for (int i = plan_.side(); i < pitch_; ++i) vectors_[k * pitch_ + i] = {};
        if (k == 0 || member.owners != members_[begin + k - 1].owners) {
          groups_[groups++].weights = each_lane<Doubles>([&](int lane) {
            return (member.owners >> lane & 1) != 0
                       ? squared(divisors[member.lane] / divisors[lane])
                       : 0;
          });
        }
        groups_[groups - 1].end = vectors_ + (k + 1) * pitch_;
      }
      for (int left = 0; left < plan_.side(); left += tile_width) {
        for (int top = left; top < plan_.side(); top += tile_height) {
          sum_groups(groups, top, left);
          mix_groups(groups, top, left,
                     [&](int place, const Entries& entries) { add(place, entries, begin == 0); });
        }
      }
    }
  }

 private:
  using Number = EntryOf<double>;
  static constexpr int patches_at_once = lanes_in<Doubles>;
  static constexpr int tile_packs = parts == 1 ? 3 : 2;
  static constexpr int tile_height = 4 / parts, tile_width = tile_packs * lanes_in<Doubles>;
  static constexpr int staged = 24576 / parts;  // numbers: a part of a core's second cache

  struct Member {
    int row = TileGrid::absent;
    unsigned owners = 0;  // a bit for each patch
    int lane, neighbour;  // in the one that scales it most
  };
  struct Group {
    Doubles weights;
    Entries sums[tile_height][tile_packs];
    const Number* end;  // of its vectors
  };

  /// Lists each row once, group by group, and returns their number.
  int list_members(const Patches& patches, int first, Doubles divisors) const {
    std::fill_n(members_, table_size_, Member{});
    for (int lane = 0; lane < patches_at_once; ++lane) {
      const int* rows = patches.rows_of(first + lane);
      for (int j = 0; j < patches.pitch; ++j) {
        if (rows[j] == TileGrid::absent) continue;
        unsigned place = rows[j] * 2654435761U >> 16;
        while (members_[place &= table_size_ - 1].owners != 0 && members_[place].row != rows[j])
          ++place;
        Member& member = members_[place];
        if (member.owners == 0 || divisors[lane] < divisors[member.lane])
          member = {rows[j], member.owners, lane, j};
        member.owners |= 1U << lane;
      }
    }
    Member* const end = std::remove_if(members_, members_ + table_size_,
                                       [](const Member& member) { return member.owners == 0; });
    std::sort(members_, end, [](const Member& a, const Member& b) { return a.owners < b.owners; });
    return static_cast<int>(end - members_);
  }

  void sum_groups(int groups, int top, int left) const {
    const Number* x = vectors_;
    const Index pitch = pitch_;
    for (Group* group = groups_; group < groups_ + groups; ++group) {
      Entries sums[tile_height][tile_packs] = {};
      for (const Number* end = group->end; x < end; x += pitch) {
        Entries across[tile_packs];
        PLAIT_UNROLL
        for (int k = 0; k < tile_packs; ++k) {
          const Number* own = x + left + k * lanes_in<Doubles>;
          across[k] = each_part<Entries>([&](int part) {
            return each_lane<Doubles>([&](int lane) { return part_of(own[lane], part); });
          });
        }
        PLAIT_UNROLL
        for (int i = 0; i < tile_height; ++i) {
          const Entries down = conjugate(each_part<Entries>(
              [&](int part) { return all_lanes<Doubles>(part_of(x[top + i], part)); }));
          PLAIT_UNROLL
          for (int k = 0; k < tile_packs; ++k) sums[i][k] = sums[i][k] + across[k] * down;
        }
      }
      PLAIT_UNROLL
      for (int k = 0; k < tile_height * tile_packs; ++k) {
        group->sums[k / tile_packs][k % tile_packs] = sums[k / tile_packs][k % tile_packs];
      }
    }
  }

  template <class Add>
  void mix_groups(int groups, int top, int left, const Add& add) const {
    constexpr int width = lanes_in<Doubles>;
    for (int i = top; i < lesser(top + tile_height, plan_.side()); ++i) {
      Entries totals[tile_width] = {};
      for (const Group* group = groups_; group < groups_ + groups; ++group) {
        const Doubles weights = group->weights;
        const auto* sums = reinterpret_cast<const double*>(group->sums[i - top]);
        PLAIT_UNROLL
        for (int j = 0; j < tile_width; ++j) {
          totals[j] = totals[j] + each_part<Entries>([&](int part) {
                        return weights * sums[(j / width * parts + part) * width + j % width];
                      });
        }
      }
      PLAIT_UNROLL
      for (int j = 0; j < tile_width; ++j) {
        if (left + j <= i) add(triangle(i) + left + j, totals[j]);
      }
    }
  }

  const ComponentPlan& plan_;
  int most_rows_, table_size_, pitch_, at_once_;
  Member* members_;  // first as a hash table of rows
  Number* vectors_;
  Group* groups_;
};

}  // namespace
}  // namespace plait::local
