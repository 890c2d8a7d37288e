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
inline constexpr int chunk = 4096;

struct Leaf {
  static constexpr bool by_team = true;
  Part part;

  PLAIT_HD void operator()(auto& job, Index, const Keys& keys, const Keys& spare) const {
    const Index first = part.range.begin;
    job.team().sort_into(part.from(keys, spare) + first, keys.data() + first, part.range.size());
  }
};

/// Picks a pivot, and partitions by it.
struct Sort {
  Part part;
  PLAIT_HD void operator()(auto& job, Index, const Keys& keys, const Keys& spare) const;
};

PLAIT_HD void start(auto& job, const Part& part) {
  part.range.size() <= part.cut_off ? job.spawn(Leaf{part}) : job.spawn(Sort{part});
}

/// Moves lesser keys to the front of the other array and greater ones to its back.
struct Partition {
  static constexpr bool by_team = true;
  Part part;
  Key pivot;
  plait::Range* gap;  // between the two

  PLAIT_HD void operator()(auto& job, Index number, const Keys& keys, const Keys& spare) const {
    plait::Team& team = job.team();
    const Index first = part.range.begin + number * chunk;
    const Key* from = part.from(keys, spare) + first + team.rank();
    const int left = static_cast<int>(plait::lesser(part.range.end - first, chunk)) - team.rank();
    Key own[chunk / plait::Team::size()];
    int counts = 0, total = 0;  // lesser keys count in the lower half, greater in the upper
    for (int k = 0; k < chunk / team.size(); ++k) {
      own[k] = k * team.size() < left ? from[k * team.size()] : pivot;
      counts += (own[k] < pivot ? 1 : 0) + (own[k] > pivot ? 1 << 16 : 0);
    }
    const int before = team.prefix(counts, 0, plait::Plus{}, total);
    const int lows = total & 0xffff, highs = total >> 16;
    plait::Range place;
    if (team.is_leader()) {
      place = {plait::atomic_add(gap->begin, lows), plait::atomic_add(gap->end, -highs)};
    }

    // Through shared memory, so that neighbouring threads write neighbouring keys.
    Key* sorted = team.shared<Key, chunk>();
    int low = before & 0xffff, high = lows + (before >> 16);
    for (const Key key : own) {
      if (key != pivot) sorted[key < pivot ? low++ : high++] = key;
    }
    place = team.broadcast(place);
    Key* to = part.from(spare, keys);
    team.for_each(lows + highs, [&](Index i) {
      to[i < lows ? place.begin + i : place.end - highs - lows + i] = sorted[i];
    });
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
      if (side.size() > 0) start(job, {side, !in_spare, cut_off});
    }
  }
};

PLAIT_HD void Sort::operator()(auto& job, Index, const Keys& keys, const Keys& spare) const {
  const Index count = part.range.size();
  const Key* from = part.from(keys, spare) + part.range.begin;
  if (count <= part.cut_off) return start(job, part);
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
  return plait::run_jobs<Leaf, Partition, Recurse, Fill>(
      ctx, "quicksort", {}, Sort{{{0, keys.size()}, false, cut_off}}, 1, keys.update(),
      ctx.array<Key>(keys.size()).write());
}

}  // namespace quicksort
