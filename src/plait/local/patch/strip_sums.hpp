// Sums of rows over the neighbourhoods of a strip's centres, which share most of their rows.
#pragma once

#include "plait/local/patch/patches.hpp"

namespace plait::local {

/// A term of one strip.
struct alignas(16) Addend {
  float weights[Strip::width];
  const float* row;  // null if it is not usable
  bool ends_group;   // a GPU finds its own groups, among the usable rows
};

/// The weights of centres' neighbours: for each centre the real parts, then any imaginary ones.
struct StripWeights {
  const float* values = nullptr;  // null if every usable neighbour counts once
  int first_number = 0;           // of the first centre
};

PLAIT_INLINE int addend_count(const PatchPlan& plan) {
  return plan.stencil.terms.size * plan.format.parts;
}

inline constexpr int most_strip_pieces = 2;

/// That a CPU thread needs room for.
PLAIT_INLINE Index cpu_addend_count(const PatchPlan& plan) {
  return Index{most_cpu_strips} * most_strip_pieces * addend_count(plan);
}

PLAIT_INLINE Addend addend_of(const Slab& slab, const PatchPlan& plan, const Strip& strip,
                              const StripWeights& weights, int number) {
  const Stencil& stencil = plan.stencil;
  const int part = number < stencil.terms.size ? 0 : 1;
  const Term term = slab.tables[stencil.terms][number - part * stencil.terms.size];
  const Offset first = stencil.middle_for(slab.grid, strip.x, strip.y, strip.z);
  const int x = first.x + term.offset.x;
  const int row = usable_row(slab, x, first.y + term.offset.y, first.z + term.offset.z);
  Addend addend;
  bool counts = false;
  int centre = strip.first - weights.first_number;
  PLAIT_UNROLL
  for (int place = 0; place < Strip::width; ++place) {
    const int along = x - stencil.middle_for(slab.grid, strip.x + place, strip.y, strip.z).x;
    const bool covers = strip.has(place) && along >= -term.half && along <= term.half;
    float weight = covers ? 1 : 0;
    if (covers && weights.values != nullptr) {
      weight = weights.values[(Index{centre} * plan.format.parts + part) * stencil.size() +
                              term.middle + along];
    }
    addend.weights[place] = part == 0 ? weight : -weight;  // the row is then the series times -i
    counts |= covers;
    centre += strip.has(place) ? 1 : 0;
  }
  addend.row = counts && row != TileGrid::absent
                   ? slab.ring.series<float>(row) + Index{part} * plan.format.padded
                   : nullptr;
  addend.ends_group = term.ends_group;
  return addend;
}

/// A stretch of each place's sum, as `count` of V.
template <bool weighted, class V, int count, int places = Strip::width>
struct StripSums {
  /// Without weights, the rows of a group are added up first.
  template <class Weight>
  PLAIT_INLINE void add(const V (&values)[count], bool ends_group, const Weight& weight_of) {
    PLAIT_UNROLL
    for (int k = 0; k < count; ++k) group[k] = weighted ? values[k] : group[k] + values[k];
    if (!weighted && !ends_group) return;
    PLAIT_UNROLL
    for (int place = 0; place < places; ++place) {
      const float weight = weight_of(place);
      PLAIT_UNROLL
      for (int k = 0; k < count; ++k) sums[place][k] += group[k] * weight;
    }
    PLAIT_UNROLL
    for (int k = 0; k < count; ++k) group[k] = V{};
  }

  V sums[places][count] = {};
  V group[count] = {};
};

}  // namespace plait::local
