#include "plait/local/patch/stencil.hpp"

#include <algorithm>

namespace plait::local {

std::vector<Offset> offsets_of(const std::vector<Run>& runs) {
  std::vector<Offset> offsets;
  for (const Run& run : runs) {
    for (int x = -run.half; x <= run.half; ++x) offsets.push_back({x, run.dy, run.dz});
  }
  return offsets;
}

Stencil::Stencil(const std::vector<Run>& runs, bool moves_inward, TableStore& store)
    : slides(moves_inward) {
  neighbours = store.add(offsets_of(runs));
  const auto sides = reach_of(runs);
  reach = {static_cast<int>(sides[0]), static_cast<int>(sides[1]), static_cast<int>(sides[2])};
  std::vector<Term> list;
  int start = 0;
  for (const Run& run : runs) {
    for (int x = -run.half; x < Strip::width + run.half; ++x) {
      list.push_back({{x, run.dy, run.dz}, run.half, start + run.half, true});
    }
    start += 2 * run.half + 1;
  }
  const auto group_of = [](const Term& term) { return std::pair(term.offset.x, term.half); };
  std::ranges::stable_sort(list, {}, group_of);
  for (std::size_t i = 1; i < list.size(); ++i) {
    list[i - 1].ends_group = group_of(list[i - 1]) != group_of(list[i]);
  }
  terms = store.add(list);
}

}  // namespace plait::local
