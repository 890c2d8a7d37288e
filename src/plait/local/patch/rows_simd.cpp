// Rows on the CPU, a voxel in each lane.
#include "plait/local/patch/patches.hpp"
#include "plait/local/slab/pack_gather.hpp"

namespace plait::local {
namespace {

class RowPack {
 public:
  RowPack(const Intake& intake, const RowFormat& format, Range slots, Floats* tiles)
      : intake_(intake), format_(format), slots_(slots), tiles_(tiles) {}

  template <class Stored>
  void prepare() {
    for (int part = 0; part < format_.parts; ++part) {
      const PackGather<Stored> gather(intake_, slots_, part);
      gather.into(tile(part));
      const auto typical = gather.typical();
      for (int lane = 0; lane < lanes; ++lane) lost_[part][lane] = typical[lane];
      measure(part);
    }
    Standardiser ways[lanes] = {};
    for (int lane = 0; lane < slots_.size(); ++lane) {
      ways[lane] = settle_row(intake_, format_, row_of(lane), moments_[lane]);
    }
    for (int part = 0; !format_.raw && part < format_.parts; ++part) write(part, ways);
    for (int lane = 0; lane < slots_.size(); ++lane) {
      if (ways[lane].copies) copy_row<Stored>(Solo{}, intake_, format_, slots_.begin + lane);
    }
  }

 private:
  Floats* tile(int part) const { return tiles_ + Index{part} * format_.padded; }
  int row_of(int lane) const { return intake_.ring.row_of(slots_.begin + lane); }

  void measure(int part) {
    const Floats* values = tile(part);
    const Doubles origins[] = {to_doubles<0>(values[0]), to_doubles<1>(values[0])};
    Doubles sums[2] = {}, squares[2] = {};
    for (int t = 0, length = format_.length; t < length; ++t) {
      const Doubles low = to_doubles<0>(values[t]) - origins[0];
      const Doubles high = to_doubles<1>(values[t]) - origins[1];
      sums[0] += low, squares[0] += low * low;
      sums[1] += high, squares[1] += high * high;
    }
    for (int lane = 0; lane < lanes; ++lane) {
      const int half = lane / (lanes / 2), k = lane % (lanes / 2);
      moments_[lane][part] = {origins[half][k] + lost_[part][lane], sums[half][k],
                              squares[half][k]};
    }
  }

  void write(int part, const Standardiser* ways) const {
    double lane_means[lanes], lane_factors[lanes];
    float* rows[lanes];
    for (int lane = 0; lane < lanes; ++lane) {
      lane_means[lane] = ways[lane].mean[part] - lost_[part][lane];
      lane_factors[lane] = ways[lane].factor;
      rows[lane] = intake_.ring.series<float>(row_of(lesser(lane, slots_.size() - 1)));
    }
    const Doubles means[] = {load<Doubles>(lane_means), load<Doubles>(lane_means + lanes / 2)};
    const Doubles factors[] = {load<Doubles>(lane_factors),
                               load<Doubles>(lane_factors + lanes / 2)};
    const Floats* values = tile(part);
    const int length = format_.length, padded = format_.padded, count = slots_.size();
    const bool also_negated = format_.parts == 2 && part == 0;
    for (int first = 0; first < padded; first += lanes) {
      Floats square[lanes];
      PLAIT_UNROLL
      for (int i = 0; i < lanes; ++i) {
        const Floats value = values[first + i];
        square[i] = first + i >= length ? Floats{}
                                        : to_floats((to_doubles<0>(value) - means[0]) * factors[0],
                                                    (to_doubles<1>(value) - means[1]) * factors[1]);
      }
      transpose(square);
      for (int lane = 0; lane < count; ++lane) {
        float* at = rows[lane] + first;
        *reinterpret_cast<Floats*>(at + Index{part} * padded) = square[lane];
        if (also_negated) *reinterpret_cast<Floats*>(at + Index{2} * padded) = -square[lane];
      }
    }
  }

  const Intake& intake_;
  const RowFormat& format_;
  Range slots_;
  Floats* tiles_;
  double lost_[2][lanes];
  Moments moments_[lanes][2];
};

constexpr int places_at_once = lanes < Strip::width ? lanes : Strip::width;

/// Some places of a strip, from `left` on. Those with no centre get 0.
void write_places(const Slab& slab, const RowFormat& format, const Strip& strip, int left) {
  const SeriesOut out = slab.out;
  const int places = lesser(slab.xs.end - strip.x - left, places_at_once), length = format.length;
  const bool in_squares = out.strides[0] == 1;  // floats, with time slowest
  float* const start = out.at(strip.x + left, strip.y, strip.z);
  const float* rows[places_at_once] = {};
  RowScale scales[places_at_once] = {};
  for (int i = 0; i < places; ++i) {
    if (!strip.has(left + i)) continue;
    write_series(slab, format, strip, left + i, 0, in_squares ? length : 1);
    const int row = slab.row_at(strip.x + left + i, strip.y, strip.z);
    rows[i] = slab.ring.series<float>(row), scales[i] = format.scale(slab.ring, row);
  }
  for (int first = 0; in_squares && places > 0 && first < length; first += lanes) {
    Floats square[lanes] = {};
    PLAIT_UNROLL
    for (int i = 0; i < places_at_once; ++i) {
      if (rows[i] == nullptr) continue;
      const auto values = load<Floats>(rows[i] + first);
      square[i] = to_floats(scales[i].mean[0] + scales[i].length * to_doubles<0>(values),
                            scales[i].mean[0] + scales[i].length * to_doubles<1>(values));
    }
    transpose(square);
    for (int t = 0; t < lesser(lanes, length - first); ++t) {
      float* const to = start + (first + t) * out.frame_stride;
      __builtin_prefetch(to + 2 * lanes * out.frame_stride, 1, 2);
      if (places == places_at_once) {
        __builtin_memcpy(to, &square[t], sizeof(float) * places_at_once);
      } else {
        for (int i = 0; i < places; ++i) to[i] = square[t][i];
      }
    }
  }
}

}  // namespace

template <>
void prepare_rows<this_level>(const Intake& intake, const RowFormat& format, Range slots,
                              std::byte* memory) {
  for (Index first = slots.begin; first < slots.end; first += lanes) {
    RowPack pack(intake, format, {first, lesser(first + lanes, slots.end)},
                 reinterpret_cast<Floats*>(memory));
    io::visit_type(intake.type, [&]<class Stored>(Stored) { pack.prepare<Stored>(); });
  }
}

template <>
void write_strips<this_level>(const Slab& slab, const RowFormat& format, Range strips) {
  for (const Strip* strip = slab.strips + strips.begin; strip < slab.strips + strips.end; ++strip) {
    for (int place = 0; place < Strip::width; place += places_at_once) {
      write_places(slab, format, *strip, place);
    }
  }
}

}  // namespace plait::local
