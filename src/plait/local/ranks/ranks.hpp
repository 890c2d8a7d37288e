// Preparing series as ranks. Tied values share their mean rank. Ranks are stored doubled and
// centred, which makes them whole numbers from 1 - length to length - 1.
#pragma once

#include "plait/kernel/level.hpp"
#include "plait/local/slab/slab.hpp"

namespace plait::local {

/// Ranks are int16 up to this length and int32 beyond.
inline constexpr int longest_short_series = 32768;

PLAIT_HD constexpr bool has_short_ranks(Index length) { return length <= longest_short_series; }

/// The rank of the equal values that fill positions [begin, end) of the sorted series.
template <class Position>
PLAIT_HD constexpr Position tied_rank(Position begin, Position end, int length) {
  return begin + end - length;
}

/// Each fills the intake's rows and norms. A series that is constant or not finite gets zeros.
void rank_on_cpu(const Intake& intake, SimdLevel level);
void rank_on_gpu(Stream stream, const Intake& intake);

/// What each thread of rank_on_cpu works in; a multiple of 64.
Index rank_thread_bytes(Index length, SimdLevel level);
/// What rank_on_gpu needs as its workspace.
Index rank_scratch_bytes(io::DataType type, Index length, Index voxels);

// Within the CPU's code

/// Ranks `slots`, whose ranks are short, a voxel in each lane.
template <SimdLevel level>
void rank_packs(const Intake& intake, Range slots, std::byte* scratch);
template <SimdLevel level>
Index rank_packs_scratch_bytes(Index length);

struct Sample {
  double value;
  int time;
};

/// Ranks one series by comparison sort, in room for a sample of each time point.
void rank_one(const Intake& intake, Index slot, Sample* samples);

/// Ranks `count` samples that fill the sorted series from position `first`.
void rank_samples(Sample* samples, int count, int first, int length, std::int16_t* ranks);

}  // namespace plait::local
