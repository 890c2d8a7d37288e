// Ranks with a voxel in each lane. A word holds a value, scaled to the bits that are spare, above
// its time, so that sorting words sorts both. Equal keys are then settled from the true values,
// or, if there are many, the pack is sorted again with values and times apart.
#include "plait/local/ranks/pack_sort.hpp"
#include "plait/local/ranks/ranks.hpp"
#include "plait/local/slab/pack_gather.hpp"

namespace plait::local {
namespace {

struct OrderWords {
  [[gnu::always_inline]] void operator()(Ints& a, Ints& b) const {
    const Ints low = least(a, b);
    // Intel's cores take a 512-bit minimum or maximum on one port only, but this on two.
    b = this_level == SimdLevel::avx512 ? other_of(a, b, low) : greatest(a, b);
    a = low;
  }
};

struct Timed {
  Floats value;
  Ints time;
};

struct OrderTimed {
  [[gnu::always_inline]] void operator()(Timed& a, Timed& b) const {
    const Ints swap = b.value < a.value;
    const Timed low{swap ? b.value : a.value, swap ? b.time : a.time};
    b = {swap ? a.value : b.value, swap ? a.time : b.time};
    a = low;
  }
};

using WordSort = PackSort<Ints, OrderWords>;
using TimedSort = PackSort<Timed, OrderTimed>;

constexpr unsigned every_lane = (1U << lanes) - 1;
/// Sorting again costs as much as settling one value in this many.
constexpr int values_per_doubt = 24;

/// A sorted position whose key equals the one before it, in lanes where the values may differ.
struct Doubt {
  int position;
  unsigned lanes;
};

class PackRanker {
 public:
  static Index scratch_bytes(Index length) {
    return length * (2 * Index{pack_bytes} + Index{sizeof(Sample) + sizeof(Doubt)}) +
           TimedSort::bytes(static_cast<int>(length));
  }

  PackRanker(const Intake& intake, std::byte* scratch) : intake_(intake), length_(intake.length) {
    while (1 << time_bits_ < length_) ++time_bits_;
    const Index packs = Index{length_} * pack_bytes;
    const auto take = [&]<class T>(T*& array, Index bytes) {
      array = reinterpret_cast<T*>(scratch);
      scratch += bytes;
    };
    take(tile_, packs);
    take(placed_, packs);
    take(sorted_, TimedSort::bytes(length_));
    take(samples_, length_ * Index{sizeof(Sample)});
    take(doubts_, length_ * Index{sizeof(Doubt)});
  }

  void rank(Range slots, Range next_slots) {
    slots_ = slots;
    faithful_ = io::visit_type(intake_.type, [&]<class Stored>(Stored) {
      return PackGather<Stored>(intake_, slots).into(tile_);
    });
    aim_prefetch(next_slots);
    survey();
    if (usable_ != 0) {
      if (!sort_words()) sort_timed();
      scatter();
      settle();
    }
    for (int lane = 0; lane < slots.size(); ++lane) complete(lane);
  }

 private:
  std::int16_t* ranks_of(int lane) const {
    return intake_.ring.series<std::int16_t>(intake_.ring.row_of(slots_.begin + lane));
  }

  /// With time slowest, each time point is a cache miss that no hardware prefetcher foresees.
  void aim_prefetch(Range next_slots) {
    const Index size = io::size_of(intake_.type);
    upcoming_ = static_cast<const char*>(intake_.data);
    upcoming_step_ = 0;
    if (next_slots.size() <= 0) return;
    const bool time_slowest = intake_.time_stride > 1;
    upcoming_ += intake_.start_of(time_slowest ? next_slots.end - 1 : next_slots.begin) * size;
    upcoming_step_ = (time_slowest ? intake_.time_stride : lanes) * size;
  }

  void survey() {
    Floats low = tile_[0], high = low, zero_if_finite{};
    for (int t = 0; t < length_; ++t) {
      low = least(low, tile_[t]);
      high = greatest(high, tile_[t]);
      zero_if_finite = __builtin_bit_cast(Floats, __builtin_bit_cast(Ints, zero_if_finite) |
                                                      __builtin_bit_cast(Ints, tile_[t] * 0));
    }
    const Ints usable = (zero_if_finite == 0) & (low < high);
    usable_ = bits_of(usable) & every_lane >> (lanes - slots_.size());
    low_ = usable ? low : Floats{};
    range_ = usable ? high - low : Floats{} + 1;
  }

  /// Returns false if the words could not tell enough values apart.
  bool sort_words() {
    const int key_bits = static_cast<int>(lesser(32 - time_bits_, 24));
    // A power of two, so that whole numbers stay exact.
    const Ints exponent = (__builtin_bit_cast(Ints, range_) >> 23) - 126;
    if (bits_of((exponent < -96) | (exponent > 96)) != 0) return false;
    const auto scale = __builtin_bit_cast(Floats, (127 + key_bits - exponent) << 23);
    const auto unit = __builtin_bit_cast(Floats, (127 - key_bits + exponent) << 23);

    auto* words = reinterpret_cast<Ints*>(sorted_);
    const Floats low = low_;
    const int length = length_, time_bits = time_bits_;
    Ints inexact{};
    // Random stores to rows that are not in the cache would wait for each line in turn.
    const auto* rows = reinterpret_cast<const char*>(ranks_of(0));
    const Index rows_step = ceil_div(lanes * intake_.ring.pitch, length);
    for (int t = 0; t < length; ++t) {
      __builtin_prefetch(rows + t * rows_step, 0, 2);
      const Floats value = tile_[t];
      const Ints key = __builtin_convertvector((value - low) * scale, Ints);
      inexact |= __builtin_convertvector(key, Floats) * unit + low != value;
      const auto word = __builtin_bit_cast(Pack<std::uint32_t>, key) << time_bits | t;
      words[WordSort::place(t)] = __builtin_bit_cast(Ints, word ^ 0x80000000U);
    }
    WordSort::sort(words, length, Ints{} + 0x7fffffff);
    const Index doubts =
        find_groups([=](int i) { return words[WordSort::place(i)] >> time_bits; },
                    [=](int i) { return words[WordSort::place(i)] & ((1 << time_bits) - 1); },
                    bits_of(inexact) | ~faithful_);
    return doubts * values_per_doubt <= Index{length} * lanes;
  }

  void sort_timed() {
    auto* items = reinterpret_cast<Timed*>(sorted_);
    for (int t = 0; t < length_; ++t) items[TimedSort::place(t)] = {tile_[t], Ints{} + t};
    TimedSort::sort(items, length_, {Floats{} + __builtin_inff(), Ints{}});
    find_groups([=](int i) { return items[TimedSort::place(i)].value; },
                [=](int i) { return items[TimedSort::place(i)].time; }, ~faithful_);
  }

  /// Fills `placed_` with the start of each position's group of equal keys, above its time.
  /// Returns the number of doubts, counting lanes.
  template <class KeyAt, class TimeAt>
  Index find_groups(KeyAt key_at, TimeAt time_at, unsigned inexact) {
    inexact &= usable_;
    Ints* const placed = placed_;
    Doubt* doubt = doubts_;
    Ints start{};
    placed[0] = time_at(0);
    for (int i = 1, length = length_; i < length; ++i) {
      const Ints tied = key_at(i) == key_at(i - 1);
      start = tied ? start : Ints{} + (i << 16);
      placed[i] = start | time_at(i);
      *doubt = {i, bits_of(tied) & inexact};
      doubt += doubt->lanes != 0 ? 1 : 0;
    }
    doubt_count_ = static_cast<int>(doubt - doubts_);
    Index count = 0;
    for (int i = 0; i < doubt_count_; ++i) count += __builtin_popcount(doubts_[i].lanes);
    return count;
  }

  /// Writes each rank to its time, taking equal keys for ties.
  void scatter() {
    auto* const ranked = reinterpret_cast<Ints*>(sorted_);
    const int length = length_;
    Ints end = Ints{} + length;
    for (int i = length - 1; i >= 0; --i) {
      const Ints start = placed_[i] >> 16;
      ranked[i] = tied_rank(start, end, length) << 16 | (placed_[i] & 0xffff);
      end = start == i ? start : end;
    }
    // Four lanes at a time, whose rows stay in the first cache.
    constexpr int group = 4;
    const char* upcoming = upcoming_;
    const Index upcoming_step = upcoming_step_;
    for (int first = 0; first < slots_.size(); first += group) {
      std::int16_t* rows[group];
      for (int k = 0; k < group; ++k) {
        // A spare lane repeats the last, so it may share its row.
        rows[k] = ranks_of(lesser(first + k, slots_.size() - 1));
      }
      const auto* words = reinterpret_cast<const std::uint16_t*>(ranked) + 2 * first;
      for (int i = 0; i < length; ++i, words += 2 * lanes) {
        if (i % (lanes / group) == 0) __builtin_prefetch(upcoming += upcoming_step, 0, 2);
        for (int k = 0; k < group; ++k) {
          const auto word = load<std::uint32_t>(words + 2 * k);
          rows[k][word & 0xffff] = static_cast<std::int16_t>(word >> 16);
        }
      }
    }
  }

  void settle() {
    for (int d = 0; d < doubt_count_; ++d) {
      const int first = doubts_[d].position - 1;
      for (unsigned rest = doubts_[d].lanes; rest != 0; rest &= rest - 1) {
        const int lane = __builtin_ctz(rest);
        int count = 0;
        for (; first + count < length_ && placed_[first + count][lane] >> 16 == first; ++count) {
          const int time = placed_[first + count][lane] & 0xffff;
          samples_[count] = {true_value(lane, time), time};
        }
        if (count > 0) rank_samples(samples_, count, first, length_, ranks_of(lane));
      }
    }
  }

  double true_value(int lane, int time) const {
    if ((faithful_ >> lane & 1) != 0) return tile_[time][lane];
    return intake_.value(slots_.begin + lane, time);
  }

  /// Pads the row and sets its norm.
  void complete(int lane) const {
    const Index slot = slots_.begin + lane;
    const bool usable = (usable_ >> lane & 1) != 0;
    // Rounding to float may have overflowed, or left nothing.
    if (!usable && (faithful_ >> lane & 1) == 0) return rank_one(intake_, slot, samples_);
    std::int16_t* ranks = ranks_of(lane);
    const int kept = usable ? length_ : 0;
    const int padded = intake_.ring.used_bytes / 2;
    __builtin_memset(ranks + kept, 0, (padded - kept) * sizeof *ranks);
    // In stretches whose squares fit 32 bits, which the compiler turns into dot products.
    const Index fitting = 0x7fffffff / (Index{length_} * length_);
    const int stretch = static_cast<int>(fitting > 32 ? fitting / 32 * 32 : fitting);
    Index norm = 0;
    for (int begin = 0; begin < kept; begin += stretch) {
      std::int32_t sum = 0;
      for (int t = begin, end = lesser(Index{begin} + stretch, padded); t < end; ++t) {
        sum += ranks[t] * ranks[t];
      }
      norm += sum;
    }
    intake_.ring.norms[intake_.ring.row_of(slot)] = static_cast<double>(norm);
  }

  const Intake& intake_;
  const int length_;
  int time_bits_ = 1;
  Floats* tile_;
  Ints* placed_;
  std::byte* sorted_;
  Sample* samples_;
  Doubt* doubts_;

  // Of the current pack. Sets of lanes are bits.
  Range slots_;
  unsigned faithful_ = 0;  // the tile's values are ordered exactly as the true ones
  unsigned usable_ = 0;
  Floats low_{}, range_{};
  int doubt_count_ = 0;
  const char* upcoming_ = nullptr;
  Index upcoming_step_ = 0;
};

}  // namespace

template <>
Index rank_packs_scratch_bytes<this_level>(Index length) {
  return PackRanker::scratch_bytes(length);
}

template <>
void rank_packs<this_level>(const Intake& intake, Range slots, std::byte* scratch) {
  PackRanker ranker(intake, scratch);
  const auto pack_at = [&](Index first) { return Range{first, lesser(first + lanes, slots.end)}; };
  for (Index first = slots.begin; first < slots.end; first += lanes) {
    ranker.rank(pack_at(first), pack_at(first + lanes));
  }
}

}  // namespace plait::local
