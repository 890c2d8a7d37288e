// Ranks on the CPU: the threads, and what is not done in packs.
#include "plait/local/ranks/ranks.hpp"

#include <algorithm>
#include <cmath>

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
void rank_one_as(const Intake& intake, Index slot, Sample* samples) {
  const int row = intake.ring.row_of(slot);
  Rank* ranks = intake.ring.series<Rank>(row);
  std::fill_n(ranks, intake.ring.used_bytes / sizeof(Rank), 0);
  double& norm = intake.ring.norms[row] = 0;
  for (int t = 0; t < intake.length; ++t) {
    samples[t] = {intake.value(slot, t), t};
    if (!std::isfinite(samples[t].value)) return;
  }
  sort_and_rank(samples, intake.length, 0, intake.length, ranks);
  for (int t = 0; t < intake.length; ++t) norm += static_cast<double>(ranks[t]) * ranks[t];
}

}  // namespace

void rank_samples(Sample* samples, int count, int first, int length, std::int16_t* ranks) {
  sort_and_rank(samples, count, first, length, ranks);
}

void rank_one(const Intake& intake, Index slot, Sample* samples) {
  has_short_ranks(intake.length) ? rank_one_as<std::int16_t>(intake, slot, samples)
                                 : rank_one_as<std::int32_t>(intake, slot, samples);
}

Index rank_thread_bytes(Index length, SimdLevel level) {
  Index bytes = length * Index{sizeof(Sample)};
  if (has_short_ranks(length)) {
    with_simd(level, [&](auto chosen) { bytes = rank_packs_scratch_bytes<chosen()>(length); });
  }
  return round_up(bytes, 64);
}

void rank_on_cpu(const Intake& intake, SimdLevel level) {
  const Range slots = intake.slots;
  const bool in_packs = has_short_ranks(intake.length);
  // Whole packs at every level, and enough values to be worth a thread.
  const Index job = in_packs ? round_up(ceil_div(64'000, intake.length), 16) : 1;
  const Index job_count = ceil_div(slots.size(), job);
  const auto rank = [&](Range jobs, std::byte* scratch) {
    const Range piece{slots.begin + jobs.begin * job,
                      lesser(slots.begin + jobs.end * job, slots.end)};
    if (in_packs) {
      return with_simd(level, [&](auto chosen) { rank_packs<chosen()>(intake, piece, scratch); });
    }
    for (Index slot = piece.begin; slot < piece.end; ++slot) {
      rank_one(intake, slot, reinterpret_cast<Sample*>(scratch));
    }
  };
  intake.workspace.share(job_count, rank);
}

}  // namespace plait::local
