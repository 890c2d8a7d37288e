// Quicksort as nested work. Keys pass between two arrays, and end in the first.
#pragma once

#include "plait/patterns/nested/jobs.hpp"

namespace quicksort {

using plait::Index;
using Key = unsigned;
using Keys = plait::View<Key>;

struct Part {
  plait::Range range;
  bool in_spare;  // where its keys are now
  int cut_off;    // a team sorts this many by itself

  PLAIT_HD Key* from(const Keys& keys, const Keys& spare) const {
    return in_spare ? spare.data() : keys.data();
  }
};

/// Keys that one team partitions.
inline constexpr Index chunk = 4096;

struct Sort {
  static constexpr bool by_team = true;
  Part part;
  PLAIT_HD void operator()(auto& job, Index, const Keys& keys, const Keys& spare) const;
};

/// Moves lesser keys to the front of the other array and greater ones to its back.
struct Partition {
  static constexpr bool by_team = true;
  Part part;
  Key pivot;
  plait::Range* gap;  // between the two

  PLAIT_HD void operator()(auto& job, Index number, const Keys& keys, const Keys& spare) const {
    plait::Team& team = job.team();
    const Index first = part.range.begin + number * chunk;
    const Key* __restrict__ from = part.from(keys, spare) + first;
    Key* __restrict__ to = part.from(spare, keys);
    const int count = static_cast<int>(plait::lesser(chunk, part.range.end - first));
    int own = 0, total = 0;  // the greater keys count in the upper half
    for (int i = team.rank(); i < count; i += team.size()) {
      own += (from[i] < pivot ? 1 : 0) + (from[i] > pivot ? 1 << 16 : 0);
    }
    const int before = team.prefix(own, 0, plait::Plus{}, total);
    plait::Range place;
    if (team.is_leader()) {
      place = {plait::atomic_add(gap->begin, total & 0xffff),
               plait::atomic_add(gap->end, -(total >> 16))};
    }
    place = team.broadcast(place);
    Index low = place.begin + (before & 0xffff), high = place.end - (before >> 16);
    for (int i = team.rank(); i < count; i += team.size()) {
      if (const Key key = from[i]; key != pivot) to[key < pivot ? low++ : --high] = key;
    }
  }
};

struct Fill {
  Index first;
  Key pivot;
  PLAIT_HD void operator()(auto&, Index i, const Keys& keys, const Keys&) const {
    keys[first + i] = pivot;
  }
};

/// A continuation, so it sees where the partition ended.
struct Recurse {
  Partition done;

  PLAIT_HD void operator()(auto& job, Index, const Keys& keys, const Keys&) const {
    const auto [range, in_spare, cut_off] = done.part;
    const plait::Range gap = *done.gap;
    job.free(done.gap);
    keys[gap.begin] = done.pivot;
    if (gap.size() > 1) job.spawn(Fill{gap.begin + 1, done.pivot}, gap.size() - 1);
    for (const plait::Range side : {plait::Range{range.begin, gap.begin}, {gap.end, range.end}}) {
      if (side.size() > 0) job.spawn(Sort{{side, !in_spare, cut_off}});
    }
  }
};

PLAIT_HD void Sort::operator()(auto& job, Index, const Keys& keys, const Keys& spare) const {
  plait::Team& team = job.team();
  const Index count = part.range.size();
  const Key* from = part.from(keys, spare) + part.range.begin;
  if (count <= part.cut_off) {
    Key* home = keys.data() + part.range.begin;
    if (part.in_spare) team.for_each(count, [&](Index i) { home[i] = from[i]; });
    return team.sort(home, count);
  }
  if (!team.is_leader()) return;
  const auto median = [](Key a, Key b, Key c) {
    return plait::Max{}(plait::Min{}(a, b), plait::Min{}(plait::Max{}(a, b), c));
  };
  const auto sample = [&](int i) {
    return median(from[count * i / 10], from[count * (i + 3) / 10], from[count * (i + 6) / 10]);
  };
  auto* gap = job.template allocate<plait::Range>(1);
  if (gap == nullptr) return;
  *gap = part.range;
  const Partition partition{part, median(sample(1), sample(2), sample(3)), gap};
  job.spawn(partition, plait::ceil_div(count, chunk));
  job.then(Recurse{partition});
}

inline plait::Task sort(plait::Context& ctx, const plait::Array<Key>& keys, int cut_off = 4096) {
  return plait::run_jobs<Partition, Recurse, Fill>(
      ctx, "quicksort", {}, Sort{{{0, keys.size()}, false, cut_off}}, 1, keys.update(),
      ctx.array<Key>(keys.size()).write());
}

}  // namespace quicksort
