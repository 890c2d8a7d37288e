#include "plait/kernel/pack.hpp"
#include "plait/local/cleaning/steps.hpp"

namespace plait::local {
namespace {

constexpr int width = lanes_in<Doubles>;

/// Apart from the rest, which is then compiled once for all stored types.
template <class Stored>
void read_pack(const Intake& intake, Range slots, Doubles* values) {
  const Stored* series[width];
  for (int lane = 0; lane < width; ++lane) {
    series[lane] = static_cast<const Stored*>(intake.data) +
                   intake.start_of(lesser(slots.begin + lane, slots.end - 1));
  }
  const Index step = intake.time_stride, length = intake.length;
  if (slots.size() == width && series[width - 1] == series[0] + (width - 1)) {
    for (Index t = 0; t < length; ++t) {
      values[t] = load_lanes<Doubles>(series[0] + t * step);
      __builtin_prefetch(reinterpret_cast<const char*>(series[0] + t * step) + 64, 0, 2);
    }
    return;
  }
  for (Index t = 0; t < length; ++t) {
    values[t] = each_lane<Doubles>([&](int lane) { return series[lane][t * step]; });
  }
}

}  // namespace

template <>
void clean_packs<this_level>(const Intake& intake, const CleaningPlan& plan, const Cleaned& out,
                             Range slots, std::byte* memory) {
  auto* const stored = reinterpret_cast<Doubles*>(memory);
  const Cleaned to = out;
  for (Index first = slots.begin; first < slots.end; first += width) {
    io::visit_type(intake.type, [&]<class Stored>(Stored) {
      read_pack<Stored>(intake, {first, lesser(first + width, slots.end)}, stored);
    });
    const Index column = first - intake.slots.begin;
    plan.clean(
        intake.tables, intake.slope, intake.intercept, Strided<Doubles>{stored + intake.length, 1},
        [=](int frame) { return stored[frame]; },
        [=](int frame, Doubles value) {
          const Index at = column + frame * to.pitch;
          if (to.wide) return store_lanes(static_cast<double*>(to.data) + at, value);
          store_lanes(static_cast<float*>(to.data) + at,
                      __builtin_convertvector(value, Pack<float, width>));
        });
  }
}

}  // namespace plait::local
