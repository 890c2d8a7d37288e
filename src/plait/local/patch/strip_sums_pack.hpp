// Strips' sums on the CPU, with time across the lanes.
#pragma once

#include "plait/kernel/pack.hpp"
#include "plait/local/patch/strip_sums.hpp"

namespace plait::local {
namespace {

/// Calls `use(strip's number, first float, sums)` for each stretch of each strip. All the strips
/// take one stretch before the next, so that their rows stay in the cache.
template <bool weighted, class Use>
void sum_strips(const Slab& slab, const PatchPlan& plan, const Strip* strips, int strip_count,
                const StripWeights& weights, Addend* addends, const Use& use) {
  int starts[most_cpu_strips + 1] = {};
  for (int s = 0; s < strip_count; ++s) {
    int end = starts[s];
    for (int i = 0; i < addend_count(plan); ++i) {
      const Addend addend = addend_of(slab, plan, strips[s], weights, i);
      if (addend.row != nullptr) {
        addends[end++] = addend;
      } else if (addend.ends_group && end > starts[s]) {
        addends[end - 1].ends_group = true;
      }
    }
    starts[s + 1] = end;
  }
  const auto sum_stretch = [&]<int count>(int first) {
    for (int s = 0; s < strip_count; ++s) {
      StripSums<weighted, Floats, count> sums;
      for (const Addend *addend = addends + starts[s], *end = addends + starts[s + 1]; addend < end;
           ++addend) {
        Floats values[count];
        PLAIT_UNROLL
        for (int k = 0; k < count; ++k) {
          values[k] = load<Floats>(addend->row + first + k * lanes);
          __builtin_prefetch(addend->row + first + (count + k) * lanes, 0, 2);
        }
        sums.add(values, addend->ends_group, [&](int place) { return addend->weights[place]; });
      }
      Floats results[Strip::width][count];  // a copy, so that the sums stay in registers
      PLAIT_UNROLL
      for (int k = 0; k < Strip::width * count; ++k) {
        results[k / count][k % count] = sums.sums[k / count][k % count];
      }
      use(s, first, results);
    }
  };
  constexpr int most = vector_registers == 32 ? 3 : 1;
  const int floats = plan.format.padded * plan.format.parts;
  int first = 0;
  for (; first + most * lanes <= floats; first += most * lanes) {
    sum_stretch.template operator()<most>(first);
  }
  for (; first < floats; first += lanes) sum_stretch.template operator()<1>(first);
}

}  // namespace
}  // namespace plait::local
