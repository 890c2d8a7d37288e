#pragma once

#include "plait/kernel/pack.hpp"
#include "plait/local/slab/slab.hpp"

namespace plait::local {
namespace {

/// Loads the series of up to `lanes` slots as floats, a pack for each time point. Spare lanes
/// repeat the last slot. Types wider than float lose a typical value and are then rounded, which
/// keeps their order but may make unequal values equal.
template <class Stored>
class PackGather {
 public:
  using Values = Pack<ValueOf<Stored>>;

  PackGather(const Intake& intake, Range slots, int part = 0)
      : length_(intake.length), step_(intake.time_stride), is_full_(slots.size() == lanes) {
    for (int lane = 0; lane < lanes; ++lane) {
      series_[lane] = static_cast<const Stored*>(intake.data) + part +
                      intake.start_of(lesser(slots.begin + lane, slots.end - 1));
    }
  }

  /// What each lane loses.
  Values typical() const {
    if constexpr (!is_wide) return Values{};
    // A median, since all precision would be lost beside an outlier.
    const Values a = across_voxels(0), b = across_voxels(length_ / 2);
    return greatest(least(a, b), least(greatest(a, b), across_voxels(length_ - 1)));
  }

  /// Returns the lanes in which no two values were made equal, as bits.
  unsigned into(Floats* tile) const {
    const Values typical = this->typical();
    if (step_ == 1) return along_time(tile, typical);
    Ints rounded{};
    const auto fill = [&](auto values_at) {
      for (int t = 0; t < length_; ++t) tile[t] = narrow(values_at(t), typical, rounded);
    };
    if (is_full_ && series_[lanes - 1] == series_[0] + (lanes - 1)) {
      fill([&](int t) { return adjacent(series_[0] + t * step_); });
    } else {
      fill([&](int t) { return across_voxels(t); });
    }
    return ~bits_of(rounded);
  }

 private:
  static constexpr bool is_wide = sizeof(Values) > sizeof(Floats);

  [[gnu::always_inline]] static Values adjacent(const Stored* values) {
    const auto stored = load<Pack<Stored>>(values);
    if constexpr (sizeof(Stored) < 4) {
      return __builtin_convertvector(__builtin_convertvector(stored, Ints), Values);
    } else {
      return __builtin_convertvector(stored, Values);
    }
  }

  [[gnu::always_inline]] Values across_voxels(int t) const {
    return [&]<int... lane>(std::integer_sequence<int, lane...>) {
      return Values{static_cast<ValueOf<Stored>>(series_[lane][t * step_])...};
    }(std::make_integer_sequence<int, lanes>{});
  }

  [[gnu::always_inline]] static Floats narrow(const Values& values, const Values& typical,
                                              Ints& rounded) {
    if constexpr (is_wide) {
      const auto result = __builtin_convertvector(values - typical, Floats);
      // Exact where nothing is left over; NaN and a loss too small for float both count.
      const Values lost = __builtin_convertvector(result, Values) + typical - values;
      const auto bits = __builtin_bit_cast(Pack<std::uint64_t>, lost) << 1;
      rounded |= __builtin_convertvector(bits | bits >> 32, Ints) != 0;
      return result;
    } else {
      return values;
    }
  }

  unsigned along_time(Floats* tile, const Values& typical) const {
    Ints rounded[lanes] = {};
    int t = 0;
    for (; t + lanes <= length_; t += lanes) {
      Floats square[lanes];
#pragma GCC unroll 16
      for (int lane = 0; lane < lanes; ++lane) {
        square[lane] = narrow(adjacent(series_[lane] + t), Values{} + typical[lane], rounded[lane]);
      }
      transpose(square);
      for (int i = 0; i < lanes; ++i) tile[t + i] = square[i];
    }
    Ints rounded_in_tail{};
    for (; t < length_; ++t) tile[t] = narrow(across_voxels(t), typical, rounded_in_tail);
    unsigned any = bits_of(rounded_in_tail);
    for (int lane = 0; lane < lanes; ++lane) any |= bits_of(rounded[lane]) != 0 ? 1U << lane : 0;
    return ~any;
  }

  const Stored* series_[lanes];
  int length_;
  Index step_;
  bool is_full_;
};

}  // namespace
}  // namespace plait::local
