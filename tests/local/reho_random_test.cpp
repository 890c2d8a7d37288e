// ReHo against the reference, on seeded random volumes of every kind.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <cstring>
#include <limits>
#include <random>

#include "local/reho_reference.hpp"
#include "plait/kernel/level.hpp"
#include "plait/local/reho/reho.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

using io::DataType;

enum class Signal {
  noise,
  zero_mean,
  whole,
  few_levels,
  scaled,
  outlier,
  two_runs,
  tiny,
  huge,
  fine
};
constexpr int signal_kinds = 10;

struct Case {
  std::array<Index, 4> shape;
  DataType type = DataType::float32;
  Order order = Order::time_slowest;
  int signal = -1;  // or each voxel has its own kind
  double mask_share = 1;
  double radius = 1.8;  // or, if 0, a box of:
  std::array<int, 3> halves{};
  Index memory = 0;
  bool from_file = false;
};

double draw(Signal signal, Index time, Index length, std::mt19937_64& random) {
  const double normal = std::normal_distribution<double>()(random);
  switch (signal) {
    case Signal::noise:
      return 100 + 5 * normal;
    case Signal::zero_mean:
      return random() % 16 == 0 ? std::copysign(0.0, normal) : 30 * normal;
    case Signal::whole:
      return std::round(100 + 5 * normal);
    case Signal::few_levels:
      return normal > 1 ? 1 : 0;
    case Signal::scaled:
      return std::round(20 * normal) * 0.37 + 0.1;
    case Signal::outlier:
      return time == length / 3 ? 1e12 : normal;
    case Signal::two_runs:
      return (time < length / 2 ? 0 : 3e4) + 1e-2 * normal;
    case Signal::tiny:
      return normal * (length % 2 == 0 ? 1e-41 : 1e-300);
    case Signal::huge:
      return normal * (length % 2 == 0 ? 2e38 : 1e300);
    case Signal::fine:  // differences that float cannot hold
      return (time % 3 == 1 ? 4e8 : 0) + std::round(4 * normal) + (time % 2 == 0 ? 1e-9 : 0);
  }
  return 0;
}

/// The nearest that the type holds.
template <class T>
T stored_as(double value) {
  const double most =
      std::min<double>(std::numeric_limits<T>::max(), std::is_integral_v<T> ? 9e15 : 1e308);
  if (!std::isfinite(value)) return std::is_integral_v<T> ? T{} : static_cast<T>(value);
  return static_cast<T>(std::clamp(value, std::is_signed_v<T> ? -most : 0, most));
}

class RandomVolume {
 public:
  RandomVolume(const Case& c, std::uint64_t seed) : case_(c) {
    std::mt19937_64 random(seed);
    const auto [nx, ny, nz, length] = c.shape;
    const Index voxels = nx * ny * nz;
    truth.grid = {nx, ny, nz};
    bytes.resize(voxels * length * io::size_of(c.type));
    for (Index voxel = 0; voxel < voxels; ++voxel) {
      const auto signal = static_cast<Signal>(c.signal >= 0 ? c.signal : random() % signal_kinds);
      std::vector<double>& series = truth.series.emplace_back();
      for (Index t = 0; t < length; ++t) series.push_back(draw(signal, t, length, random));
      const int flaw = random() % 60;
      if (flaw == 0) std::ranges::fill(series, 7.25);
      if (flaw == 1) series[random() % length] = NAN;
      if (flaw == 2) series[random() % length] = random() % 2 == 0 ? INFINITY : -INFINITY;
      if (flaw == 3) series[0] = NAN;
      store(voxel, series);
      if (c.mask_share < 1) truth.mask.push_back(random() % 1000 < c.mask_share * 1000 ? 255 : 0);
    }
    mask.resize(truth.mask.size());
    for (Index voxel = 0; voxel < std::ssize(mask); ++voxel) mask[place(voxel)] = truth.mask[voxel];
  }

  /// Where a voxel of the reference is in the case's order.
  Index place(Index voxel) const {
    const auto [nx, ny, nz] = truth.grid;
    if (case_.order == Order::time_slowest) return voxel;
    return voxel / nx / ny + nz * (voxel / nx % ny + ny * (voxel % nx));
  }

  ReferenceVolume truth;
  std::vector<std::byte> bytes;
  std::vector<std::uint8_t> mask;

 private:
  void store(Index voxel, std::vector<double>& series) {
    io::visit_type(case_.type, [&]<class T>(T) {
      for (Index t = 0; t < std::ssize(series); ++t) {
        const T value = stored_as<T>(series[t]);
        series[t] = static_cast<double>(value);
        const Index at = case_.order == Order::time_slowest
                             ? voxel + t * (std::ssize(bytes) / sizeof(T) / std::ssize(series))
                             : place(voxel) * std::ssize(series) + t;
        std::memcpy(&bytes[at * sizeof(T)], &value, sizeof(T));
      }
    });
  }

  Case case_;
};

class RandomReho : public DeviceTest {
 protected:
  void TearDown() override { unsetenv("PLAIT_SIMD"); }

  static void check(Context& ctx, const Case& c, std::uint64_t seed) {
    SCOPED_TRACE(fmt::format(
        "seed {}: {} {}, order {}, signal {}, mask {}, radius {}, box {}, memory {}, file {}", seed,
        fmt::join(c.shape, "x"), io::name_of(c.type), static_cast<int>(c.order), c.signal,
        c.mask_share, c.radius, fmt::join(c.halves, ","), c.memory, c.from_file));
    const RandomVolume volume(c, seed);
    const auto [hx, hy, hz] = c.halves;
    const ReferenceMaps expected = reference_reho(
        volume.truth, offsets_where(20, [&](int x, int y, int z) {
          return c.radius > 0 ? x * x + y * y + z * z <= c.radius * c.radius
                              : std::abs(x) <= c.halves[0] && std::abs(y) <= c.halves[1] &&
                                    std::abs(z) <= c.halves[2];
        }));
    const RehoOptions options{c.radius > 0 ? Neighbourhood::sphere(c.radius)
                                           : Neighbourhood::box(2 * hx + 1, 2 * hy + 1, 2 * hz + 1),
                              volume.mask, 1, c.memory};
    Source source{{c.from_file ? nullptr : volume.bytes.data(), c.type, c.shape, c.order}};
    if (c.from_file) {
      source.read = [&](Index offset, std::span<std::byte> out) {
        std::ranges::copy(std::span(volume.bytes).subspan(offset, out.size()), out.begin());
      };
    }
    for (const char* level : {"avx512", "avx2", "baseline"}) {
      setenv("PLAIT_SIMD", level, 1);
      const RehoResult result = reho(ctx, source, options);
      for (Index voxel = 0; voxel < std::ssize(expected.w); ++voxel) {
        const Index at = volume.place(voxel);
        ASSERT_EQ(result.count()[at], expected.count[voxel]) << level << ", voxel " << voxel;
        // Float's own rounding: one misplaced rank is far more.
        ASSERT_NEAR(result.w()[at], expected.w[voxel], 6.1e-8 * expected.w[voxel] + 1e-13)
            << level << ", voxel " << voxel;
      }
      if (ctx.has_gpu()) break;
    }
  }

  static Case random_case(std::mt19937_64& random, Index longest) {
    const auto up_to = [&](Index most) { return static_cast<Index>(1 + random() % most); };
    Case c{{up_to(random() % 4 == 0 ? 70 : 12), up_to(12), up_to(9), 1 + up_to(longest)}};
    c.type = random() % 2 == 0 ? DataType::float32 : static_cast<DataType>(random() % 10);
    c.order = static_cast<Order>(random() % 2);
    c.signal = static_cast<int>(random() % (signal_kinds + 3)) - 3;
    c.mask_share = std::array{1.0, 1.0, 0.9, 0.3, 0.02}[random() % 5];
    c.radius = std::array{0.0, 0.0, 1.0, 1.5, 1.8, 2.0, 2.3, 2.5, 4.1}[random() % 9];
    for (int& half : c.halves) half = random() % 4;
    c.from_file = random() % 2 == 0;
    return c;
  }
};
PLAIT_TEST_ON_EVERY_DEVICE(RandomReho);

TEST_P(RandomReho, EqualsTheReferenceForAnyTypeOrderMaskAndShape) {
  Context ctx = context();
  for (std::uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    std::mt19937_64 random(seed);
    check(ctx, random_case(random, seed % 4 == 0 ? 300 : 40), seed);
  }
}

TEST_P(RandomReho, EqualsTheReferenceWhenMemoryForcesRingsAndTiles) {
  for (const Index memory : {40'000, 150'000, 600'000}) {
    Context ctx = context({.device_memory = memory});
    for (std::uint64_t seed = memory; seed - memory < 12 && !HasFailure(); ++seed) {
      std::mt19937_64 random(seed);
      Case c = random_case(random, 30);
      c.shape = {c.shape[0] + 5, c.shape[1] + 8, c.shape[2] + 3, c.shape[3]};
      c.radius = std::min(c.radius, 2.0);
      for (int& half : c.halves) half = std::min(half, 2);
      c.memory = memory;
      check(ctx, c, seed);
    }
  }
}

TEST_P(RandomReho, EqualsTheReferenceOnEitherSideOfEveryChangeOfMethod) {
  Context ctx = context();
  std::uint64_t seed = 0;
  for (Index power = 2; power <= 32768 && !HasFailure(); power *= 2) {
    for (const Index length : {power - 1, power, power + 1, power * 3 / 2}) {
      for (const DataType type : {DataType::float32, DataType::float64, DataType::int16}) {
        if (length < 2 || (power > 2048 && length == power - 1)) continue;
        const Index width = power <= 2048 ? 19 : 3;
        check(ctx, {{width, 2, 1, length}, type, static_cast<Order>(seed % 2)}, seed);
        ++seed;
      }
    }
  }
}

TEST_P(RandomReho, EqualsTheReferenceWhenMemoryIdlesSomeThreads) {
  Context ctx = context({.threads = 16});
  check(ctx, {.shape = {15, 9, 2, 4000}, .memory = 16 << 20}, 1);
  check(ctx, {.shape = {7, 2, 1, 33'000}, .type = DataType::float64, .memory = 8 << 20}, 2);
}

TEST_P(RandomReho, RanksEachKindOfSignalExactly) {
  Context ctx = context();
  for (int signal = 0; signal < signal_kinds; ++signal) {
    for (const DataType type : {DataType::float32, DataType::float64, DataType::int32}) {
      for (const Index length : {1000, 1201}) {
        check(ctx, {{35, 1, 1, length}, type, Order::time_slowest, signal}, signal);
      }
    }
  }
}

TEST_P(RandomReho, TakesShapesWithMoreRunsAndWiderOnesThanAWarp) {
  Context ctx = context();
  check(ctx, {.shape = {9, 12, 11, 70}, .mask_share = 0.8, .radius = 5}, 1);
  check(ctx, {.shape = {75, 3, 2, 300}, .radius = 0, .halves = {20, 1, 0}}, 2);
}

}  // namespace
}  // namespace plait::test
