// Strips' sums on the CPU, with time across the lanes.
#pragma once

#include "plait/kernel/pack.hpp"
#include "plait/local/patch/strip_sums.hpp"

namespace plait::local {
namespace {

/// With few registers, weighted sums take a strip in two pieces, so that a weight serves several
/// packs. Each piece has its own addends.
template <bool weighted>
constexpr int strip_pieces = weighted && vector_registers < 32 ? 2 : 1;

/// Lists the addends that count for `places`, and returns their end.
inline Addend* list_addends(const Slab& slab, const PatchPlan& plan, const Strip& strip,
                            const StripWeights& weights, Range places, Addend* const begin) {
  Addend* end = begin;
  for (int i = 0; i < addend_count(plan); ++i) {
    const Addend addend = addend_of(slab, plan, strip, weights, i);
    bool counts = false;
    for (Index place = places.begin; place < places.end; ++place)
      counts |= addend.weights[place] != 0;
    if (counts && addend.row != nullptr) {
      *end++ = addend;
    } else if (addend.ends_group && end > begin) {
      end[-1].ends_group = true;
    }
  }
  return end;
}

/// Calls `use(strip's number, first float, sums)` for each stretch of each strip. All the strips
/// take one stretch before the next, so that their rows stay in the cache.
template <bool weighted, class Use>
void sum_strips(const Slab& slab, const PatchPlan& plan, const Strip* strips, int strip_count,
                const StripWeights& weights, Addend* addends, const Use& use) {
  constexpr int pieces = strip_pieces<weighted>, places = Strip::width / pieces;
  Addend* starts[most_cpu_strips * pieces + 1] = {addends};
  for (int i = 0; i < strip_count * pieces; ++i) {
    const Index left = i % pieces * places;
    starts[i + 1] =
        list_addends(slab, plan, strips[i / pieces], weights, {left, left + places}, starts[i]);
  }
  const auto sum_stretch = [&]<int count>(int first) {
    for (int s = 0; s < strip_count; ++s) {
      Floats results[Strip::width][count];  // a copy, so that the sums stay in registers
      for (int i = s * pieces, left = 0; left < Strip::width; ++i, left += places) {
        StripSums<weighted, Floats, count, places> sums;
        for (const Addend *addend = starts[i], *end = starts[i + 1]; addend < end; ++addend) {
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
        for (int k = 0; k < places * count; ++k) {
          results[left + k / count][k % count] = sums.sums[k / count][k % count];
        }
      }
      use(s, first, results);
    }
  };
  constexpr int most = vector_registers / places >= 4 ? 3 : 1;
  const int floats = plan.format.padded * plan.format.parts;
  int first = 0;
  for (; first + most * lanes <= floats; first += most * lanes) {
    sum_stretch.template operator()<most>(first);
  }
  for (; first < floats; first += lanes) sum_stretch.template operator()<1>(first);
}

}  // namespace
}  // namespace plait::local
