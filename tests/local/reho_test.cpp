#include "plait/local/reho/reho.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "plait/local/phantom.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatEq;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<float> copy_of(std::span<const float> map) { return {map.begin(), map.end()}; }

class Reho : public DeviceTest {
 protected:
  /// Of voxels in a row, whose series follow one another.
  static RehoResult of_row(const std::vector<double>& values, Index length,
                           const RehoOptions& options = {}) {
    Context ctx = context();
    const Index voxels = std::ssize(values) / length;
    return reho(ctx, Series::of(values.data(), {voxels, 1, 1, length}, Order::time_fastest),
                options);
  }
};
PLAIT_TEST_ON_EVERY_DEVICE(Reho);

TEST_P(Reho, FractionsAreNotTies) {
  EXPECT_THAT(copy_of(of_row({.1, .2, .3, .4, .1, .3, .2, .4}, 4).w()), Each(FloatEq(0.9F)));
}

TEST_P(Reho, ATieAtTheMaximumIsCorrectedFor) {
  EXPECT_THAT(copy_of(of_row({1, 2, 3, 3, 1, 2, 4, 3}, 4).w()), Each(FloatEq(37.F / 38)));
  EXPECT_THAT(copy_of(of_row({1, 2, 3, 3, 1, 2, 3, 3}, 4).w()), ElementsAre(1, 1));
}

TEST_P(Reho, ConstantAndNonFiniteSeriesAreDroppedAndCounted) {
  const std::vector<std::uint8_t> mask{1, 1, 1, 1, 0};
  const RehoResult result =
      of_row({5, 5, 5, 1, 2, 3, 3, 2, 1, 1, NAN, 2, 4, 4, 4}, 3, {.mask = mask});
  EXPECT_THAT(copy_of(result.count()), ElementsAre(0, 2, 2, 0, 0));
  EXPECT_EQ(result.voxels().used, 2);
  EXPECT_EQ(result.voxels().dropped, 2);
}

TEST_P(Reho, AVoxelWithTooFewNeighboursIsLeftOutButStaysANeighbour) {
  const RehoResult result = of_row({1, 2, 3, 1, 2, 3, 3, 2, 1}, 3, {.min_neighbours = 3});
  EXPECT_THAT(copy_of(result.w()), ElementsAre(0, FloatEq(1.F / 9), 0));
  EXPECT_THAT(copy_of(result.count()), ElementsAre(2, 3, 2));
  EXPECT_EQ(result.voxels().used, 1);
  EXPECT_EQ(result.voxels().left_out, 2);
}

TEST_P(Reho, SumsDoNotOverflowWhenManyLongSeriesAgree) {
  Context ctx = context();
  for (const Index length : {1000, 32768, 40000}) {
    std::vector<float> values(125 * length);
    for (Index i = 0; i < std::ssize(values); ++i) values[i] = static_cast<float>(i % length);
    const Series series = Series::of(values.data(), {5, 5, 5, length}, Order::time_fastest);
    EXPECT_THAT(copy_of(reho(ctx, series, {Neighbourhood::box(9, 9, 9)}).w()), Each(1)) << length;
  }
}

TEST_P(Reho, AnEmptyMaskGivesEmptyMaps) {
  const std::vector<std::uint8_t> mask{0, 0};
  const RehoResult result = of_row({1, 2, 2, 1}, 2, {.mask = mask});
  EXPECT_THAT(copy_of(result.count()), ElementsAre(0, 0));
  EXPECT_EQ(result.voxels().dropped, 0);
}

TEST_P(Reho, BadArgumentsAreRefusedByName) {
  const std::vector<std::uint8_t> mask(3, 1);
  EXPECT_THAT([&] { of_row({1, 2, 2, 1}, 2, {.mask = mask}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("mask has 3 voxels")));
  EXPECT_THAT([] { of_row({1, 2}, 1); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("2x1x1x1")));
  Context ctx = context({.device_memory = 1000});
  const std::vector<float> values(27 * 1000);
  EXPECT_THAT([&] { reho(ctx, Series::of<float>(nullptr, {3, 3, 3, 1000})); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("null")));
  EXPECT_THAT([] { of_row({1, 2}, 2, {.memory = -1}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("-1 bytes")));
  EXPECT_THAT([&] { reho(ctx, Series::of(values.data(), {3, 3, 3, 1000}), {.memory = 1000}); },
              ThrowsMessage<OutOfMemory>(HasSubstr("memory budget")));
}

TEST(RehoEstimate, AValueCostsMoreInVeryShortAndVeryLongSeries) {
  const auto seconds = [](Index length) {
    return local::reho_seconds_per_value(Neighbourhood::touching(27), length);
  };
  EXPECT_GT(seconds(4), 3 * seconds(1000));
  EXPECT_GT(seconds(40'000), 3 * seconds(1000));
}

class RehoOfPhantom : public Reho {
 protected:
  static constexpr std::array<Index, 4> shape{41, 37, 29, 200};
  static constexpr Index small_budget = 6 << 20;

  static const std::vector<float>& values() {
    static const std::vector<float> phantom = [] {
      Context ctx = make_context({}, nullptr);
      return make_phantom(ctx, {shape, Pattern::mixed});
    }();
    return phantom;
  }
  static Series series() { return Series::of(values().data(), shape); }
};
PLAIT_TEST_ON_EVERY_DEVICE(RehoOfPhantom);

TEST_P(RehoOfPhantom, HasTheSameBitsOnAnyDeviceBudgetAndNumberOfThreads) {
  Context one = make_context({.threads = 1}, nullptr);
  const auto expected = copy_of(reho(one, series(), {Neighbourhood::sphere(2.5)}).w());
  for (const Index memory : {Index{0}, 4 * small_budget, small_budget}) {
    Context ctx = context({.threads = 5, .device_memory = memory});
    const RehoOptions options{.neighbourhood = Neighbourhood::sphere(2.5), .memory = memory};
    EXPECT_TRUE(copy_of(reho(ctx, series(), options).w()) == expected) << memory;
  }
}

TEST_P(RehoOfPhantom, ProgressRisesAndThrowingFromItStopsCleanly) {
  Context ctx = context({.device_memory = small_budget});
  std::vector<double> shares;
  struct Stop {};
  const Progress progress = [&](const char*, double share) {
    shares.push_back(share);
    if (share > 0.5) throw Stop{};
  };
  EXPECT_THROW(reho(ctx, series(), {.memory = small_budget, .progress = progress}), Stop);
  EXPECT_GT(shares.size(), 4);
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_NO_THROW(ctx.wait());
  EXPECT_EQ(reho(ctx, series()).voxels().used, series().voxels());
}

TEST_P(RehoOfPhantom, AFailedReadReachesTheCallerAsItWasThrown) {
  Context ctx = context({.device_memory = small_budget});
  Source source{series(), [](Index offset, std::span<std::byte> out) {
                  if (offset > series().bytes() - 50'000) throw std::range_error("cut short");
                  std::ranges::fill(out, std::byte{});
                }};
  EXPECT_THROW(reho(ctx, source, {.memory = small_budget}), std::range_error);
  EXPECT_NO_THROW(ctx.wait());
}

TEST(RehoOfDeviceMemory, EqualsThatOfHostMemory_gpu) {
  if (!why_no_gpu().empty()) GTEST_SKIP() << why_no_gpu();
  Context ctx({.device = Device::gpu});
  const std::array<Index, 4> shape{23, 19, 17, 150};
  const std::vector<float> values = make_phantom(ctx, {shape});
  const auto on_host = ctx.borrow(values);
  const float* on_device = nullptr;  // the context's own copy, which it keeps until the next wait
  ctx.on_stream("find", [&](Stream, auto view) { on_device = view.data(); }, on_host.read()).wait();
  const RehoResult result =
      reho(ctx, Series::of(on_device, shape, Order::time_slowest, Memory::device));
  EXPECT_TRUE(copy_of(result.w()) == copy_of(reho(ctx, Series::of(values.data(), shape)).w()));
}

}  // namespace
}  // namespace plait::test
