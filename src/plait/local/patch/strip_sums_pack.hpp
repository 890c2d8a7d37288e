// Strips' sums on the CPU, with time across the lanes.
#pragma once

#include "plait/kernel/pack.hpp"
#include "plait/local/patch/strip_sums.hpp"

namespace plait::local {
namespace {

/// With few registers a strip is summed in pieces, so that an addend serves several packs.
constexpr int strip_pieces = vector_registers < 32 ? most_strip_pieces : 1;
constexpr int piece_width = Strip::width / strip_pieces;

/// The addends that count for one piece.
struct AddendList {
  void offer(const Addend& addend, int left) {
    bool counts = false;
    for (int place = left; place < left + piece_width; ++place)
      counts |= addend.weights[place] != 0;
    if (counts && addend.row != nullptr) {
      *end++ = addend;
    } else if (addend.ends_group && end > begin) {
      end[-1].ends_group = true;
    }
  }

  Addend *begin, *end;
};

/// Calls `use(strip's number, first float, sums)` for each stretch of each strip. All the strips
/// take one stretch before the next, so that their rows stay in the cache.
template <bool weighted, class Use>
void sum_strips(const Slab& slab, const PatchPlan& plan, const Strip* strips, int strip_count,
                const StripWeights& weights, Addend* addends, const Use& use) {
  AddendList lists[most_cpu_strips][strip_pieces];
  for (int s = 0; s < strip_count; ++s) {
    for (AddendList& list : lists[s]) list = {addends, addends}, addends += addend_count(plan);
    for (int i = 0; i < addend_count(plan); ++i) {
      const Addend addend = addend_of(slab, plan, strips[s], weights, i);
      for (int piece = 0; piece < strip_pieces; ++piece)
        lists[s][piece].offer(addend, piece * piece_width);
    }
  }
  const auto sum_stretch = [&]<int count>(int first) {
    for (int s = 0; s < strip_count; ++s) {
      Floats results[Strip::width][count];  // a copy, so that the sums stay in registers
      for (int left = 0; left < Strip::width; left += piece_width) {
        const AddendList list = lists[s][left / piece_width];
        StripSums<weighted, Floats, count, piece_width> sums;
        for (const Addend* addend = list.begin; addend < list.end; ++addend) {
          Floats values[count];
          PLAIT_UNROLL
          for (int k = 0; k < count; ++k) {
            values[k] = load<Floats>(addend->row + first + k * lanes);
            if (k * lanes % 16 == 0)
              __builtin_prefetch(addend->row + first + (count + k) * lanes, 0, 2);
          }
          sums.add(values, addend->ends_group,
                   [&](int place) { return addend->weights[left + place]; });
        }
        PLAIT_UNROLL
        for (int k = 0; k < piece_width * count; ++k) {
          results[left + k / count][k % count] = sums.sums[k / count][k % count];
        }
      }
      use(s, first, results);
    }
  };
  constexpr int most = weighted || vector_registers == 32 ? 3 : 2;
  const int floats = plan.format.padded * plan.format.parts;
  int first = 0;
  for (; first + most * lanes <= floats; first += most * lanes) {
    sum_stretch.template operator()<most>(first);
  }
  for (; first < floats; first += lanes) sum_stretch.template operator()<1>(first);
}

}  // namespace
}  // namespace plait::local
