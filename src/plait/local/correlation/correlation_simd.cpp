#include "plait/local/correlation/kernels.hpp"
#include "plait/local/patch/strip_sums_pack.hpp"

namespace plait::local {

template <>
void correlate_strips<this_level>(const Slab& slab, const PatchPlan& plan, Range numbers,
                                  Addend* addends) {
  const Strip* strips = slab.strips + numbers.begin;
  struct Totals {
    const float* row;
    Doubles with_own, with_itself;
  } totals[most_cpu_strips][Strip::width];
  const auto each_centre = [&](const auto& function) {
    for (int s = 0; s < numbers.size(); ++s) {
      for (int place = 0; place < Strip::width; ++place) {
        const Strip& strip = strips[s];
        if (strip.has(place)) function(totals[s][place], strip.x + place, strip.y, strip.z);
      }
    }
  };
  each_centre([&](Totals& own, int x, int y, int z) {
    own = Totals{slab.ring.series<float>(slab.row_at(x, y, z)), Doubles{}, Doubles{}};
  });
  const auto add = [&]<int count>(int s, int first, const Floats(&sums)[Strip::width][count]) {
    for (int place = 0; place < Strip::width; ++place) {
      if (!strips[s].has(place)) continue;
      Totals& own = totals[s][place];
      Floats with_own{}, with_itself{};
      for (int k = 0; k < count; ++k) {
        with_own += sums[place][k] * load<Floats>(own.row + first + k * lanes);
        with_itself += sums[place][k] * sums[place][k];
      }
      own.with_own += to_doubles<0>(with_own) + to_doubles<1>(with_own);
      own.with_itself += to_doubles<0>(with_itself) + to_doubles<1>(with_itself);
    }
  };
  sum_strips<false>(slab, plan, strips, numbers.size(), {}, addends, add);
  each_centre([&](const Totals& own, int x, int y, int z) {
    write_correlation(slab, x, y, z, count_neighbours(slab, x, y, z), sum_of_lanes(own.with_own),
                      sum_of_lanes(own.with_itself));
  });
}

}  // namespace plait::local
