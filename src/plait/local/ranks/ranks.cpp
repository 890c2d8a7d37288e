// Ranks on the CPU: the threads, and what is not done in packs.
#include "plait/local/ranks/ranks.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "plait/runtime/parallel.hpp"

namespace plait::local {
namespace {

template <class Rank>
void sort_and_rank(Sample* samples, int count, int first, int length, Rank* ranks) {
  std::ranges::sort(samples, samples + count, {}, &Sample::value);
  for (int begin = 0, end = 0; begin < count; begin = end) {
    while (end < count && samples[end].value == samples[begin].value) ++end;
    for (int i = begin; i < end; ++i) {
      ranks[samples[i].time] = static_cast<Rank>(tied_rank(first + begin, first + end, length));
    }
  }
}

template <class Rank>
void rank_one_as(const Intake& intake, Index slot) {
  std::vector<Sample> samples(intake.length);
  for (int t = 0; t < intake.length; ++t) samples[t] = {intake.value(slot, t), t};
  const int row = intake.ring.row_of(slot);
  Rank* ranks = intake.ring.series<Rank>(row);
  std::fill_n(ranks, intake.ring.used_bytes / sizeof(Rank), 0);
  if (std::ranges::all_of(samples, [](const Sample& s) { return std::isfinite(s.value); })) {
    sort_and_rank(samples.data(), intake.length, 0, intake.length, ranks);
  }
  double& norm = intake.ring.norms[row] = 0;
  for (int t = 0; t < intake.length; ++t) norm += static_cast<double>(ranks[t]) * ranks[t];
}

}  // namespace

void rank_samples(Sample* samples, int count, int first, int length, std::int16_t* ranks) {
  sort_and_rank(samples, count, first, length, ranks);
}

void rank_one(const Intake& intake, Index slot) {
  has_short_ranks(intake.length) ? rank_one_as<std::int16_t>(intake, slot)
                                 : rank_one_as<std::int32_t>(intake, slot);
}

void rank_on_cpu(const Intake& intake, SimdLevel level) {
  const Range slots = intake.slots;
  if (!has_short_ranks(intake.length)) {
    return parallel_for(slots, [&](Range piece) {
      for (Index slot = piece.begin; slot < piece.end; ++slot) rank_one(intake, slot);
    });
  }
  // Whole packs at every level, and enough values to be worth a thread.
  const Index job = round_up(ceil_div(64'000, intake.length), 16);
  parallel_for({0, ceil_div(slots.size(), job)}, [&](Range jobs) {
    const Range piece{slots.begin + jobs.begin * job,
                      lesser(slots.begin + jobs.end * job, slots.end)};
    with_simd(level, [&](auto chosen) { rank_packs<chosen()>(intake, piece); });
  });
}

}  // namespace plait::local
