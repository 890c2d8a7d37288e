// Loops, reductions, scans and tiles.
#include <numeric>
#include <random>

#include "plait/patterns/reduce.hpp"
#include "plait/patterns/scan.hpp"
#include "plait/patterns/tiles.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

class Flat : public DeviceTest {};
PLAIT_TEST_ON_EVERY_DEVICE(Flat);

/// Around a GPU's and a CPU's tile, and enough for two levels of tiles.
constexpr Index lengths[] = {0, 1, 2, 255, 2047, 2049, 4096, 4097, 8193, 300'001, 4'200'001};

template <class T>
std::vector<T> random_values(Index count) {
  std::mt19937 random(count);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random() % 2001) / 8 - 100;
  return values;
}

struct Visit {
  PLAIT_HD void operator()(Index x, Index y, Index z, Index t, View<int> v) const {
    v(x, y, z, t) += 1;
  }
  PLAIT_HD void operator()(Index x, Index y, Index z, View<int> v) const { v(x, y, z) += 1; }
  PLAIT_HD void operator()(Index x, Index y, View<int> v) const { v(x, y) += 1; }
  PLAIT_HD void operator()(Index x, View<int> v) const { v(x) += 1; }
};

template <int axes>
void check_loop(Context& ctx, const Box& whole, const Box& part) {
  std::vector<int> visits(whole.size());
  const auto array =
      ctx.borrow(visits.data(), {whole[0].end, whole[1].end, whole[2].end, whole[3].end});
  for_each<axes>(ctx, "visit", part, Visit{}, array.update(part));
  ctx.wait();
  for (Index i = 0; i < whole.size(); ++i) {
    bool inside = true;
    for (Index rest = i, axis = 0; axis < max_axes; rest /= whole[axis++].end) {
      inside &= part[axis].contains(rest % whole[axis].end);
    }
    ASSERT_EQ(visits[i], inside ? 1 : 0) << "element " << i << " for " << to_string(part);
  }
}

TEST_P(Flat, ALoopVisitsEachElementOfItsBoxOnce) {
  Context ctx = context();
  std::mt19937 random(1);
  for (int round = 0; round < 80; ++round) {
    const int axes = 1 + round % 4;
    Box whole, part;
    for (int axis = 0; axis < axes; ++axis) {
      whole[axis].end = 1 + random() % (axis == 0 && round % 3 == 0 ? 1500 : 11);
      part[axis].begin = random() % whole[axis].end / 2;
      part[axis].end = whole[axis].end - random() % 2;
    }
    std::array{check_loop<1>, check_loop<2>, check_loop<3>, check_loop<4>}[axes - 1](ctx, whole,
                                                                                     part);
  }
  check_loop<1>(ctx, Extents(5'000'001).box, {{{3, 5'000'000}, {0, 1}, {0, 1}, {0, 1}}});
  check_loop<3>(ctx, Extents(301, 7, 2203).box, {{{1, 300}, {0, 7}, {2, 2203}, {0, 1}}});
  EXPECT_THROW(check_loop<2>(ctx, Extents(2, 2, 2).box, Extents(2, 2, 2).box),
               std::invalid_argument);
}

struct Magnitude {
  PLAIT_HD int operator()(Index i, View<const int> v) const { return v[i] < 0 ? -v[i] : v[i]; }
};

TEST_P(Flat, ReductionsEqualPlainLoops) {
  Context ctx = context();
  const auto sum = ctx.array<int>(1), largest = ctx.array<int>(1);
  for (const Index length : lengths) {
    const auto values = random_values<int>(length);
    const auto array = ctx.borrow(values);
    reduce(ctx, "sum", array.read(), sum.write(), 0, Plus{});
    transform_reduce(ctx, "largest", length, largest.write(), -1, Max{}, Magnitude{}, array.read());
    EXPECT_EQ(*ctx.access(sum.read()), std::accumulate(values.begin(), values.end(), 0)) << length;
    int expected = -1;
    for (const int value : values) expected = std::max(expected, std::abs(value));
    EXPECT_EQ(*ctx.access(largest.read()), expected) << length;
  }
}

/// x -> a x + b. Composing these is associative and not commutative.
struct Affine {
  unsigned a, b;
  bool operator==(const Affine&) const = default;
};
struct Compose {
  PLAIT_HD Affine operator()(const Affine& first, const Affine& second) const {
    return {second.a * first.a, second.a * first.b + second.b};
  }
};

template <class T, class Operator>
void check_scans(Context& ctx, const std::vector<T>& values, T identity, Operator op) {
  std::vector<T> inclusive(values.size()), exclusive = values, expected(values.size());
  const auto from = ctx.borrow(values);
  const auto to = ctx.borrow(inclusive), in_place = ctx.borrow(exclusive);
  scan(ctx, "inclusive", from.read(), to.write(), identity, op);
  scan(ctx, "exclusive", in_place.read(), in_place.write(), identity, op, Scan::exclusive);
  ctx.wait();
  std::inclusive_scan(values.begin(), values.end(), expected.begin(), op);
  EXPECT_TRUE(inclusive == expected) << values.size();
  std::exclusive_scan(values.begin(), values.end(), expected.begin(), identity, op);
  EXPECT_TRUE(exclusive == expected) << values.size();
}

TEST_P(Flat, ScansEqualPlainLoopsAndKeepTheOrderOfTheirTerms) {
  Context ctx = context();
  for (const Index length : lengths) {
    check_scans(ctx, random_values<int>(length), 0, Plus{});
    std::vector<Affine> maps;
    for (const unsigned value : random_values<unsigned>(length))
      maps.push_back({2 * value + 1, value + 3});
    check_scans(ctx, maps, {1, 0}, Compose{});
  }
}

TEST_P(Flat, FloatSumsAreAccurateAndTheSameOnEveryRun) {
  auto values = random_values<float>(1'000'003);
  for (float& value : values) value /= 3;
  std::vector<float> first;
  for (const int threads : {1, 2, 5, 5}) {
    Context ctx = context({.threads = threads});
    std::vector<float> totals(values.size() + 1);
    const auto from = ctx.borrow(values), to = ctx.borrow(totals);
    scan(ctx, "scan", from.read(), to.write({0, from.size()}), 0, Plus{});
    reduce(ctx, "sum", from.read(), to.write({from.size(), to.size()}), 0, Plus{});
    ctx.wait();
    if (first.empty()) first = totals;
    EXPECT_TRUE(totals == first) << threads;
  }
  const double exact = std::accumulate(values.begin(), values.end(), 0.0);
  EXPECT_NEAR(first.back(), exact, 1e-5 * exact);
  EXPECT_NEAR(first[values.size() - 1], exact, 1e-5 * exact);
}

/// The sum of the two far corners of the halo, where they exist.
struct Corners {
  Index nx, ny, nz;

  template <class From, class To>
  PLAIT_HD void operator()(Index x, Index y, Index z, const From& from, const To& to) const {
    to(x, y, z) = from(greater(x - 1, 0), greater(y - 2, 0), greater(z - 3, 0)) +
                  2 * from(lesser(x + 1, nx - 1), lesser(y + 2, ny - 1), lesser(z + 3, nz - 1));
  }
};

TEST_P(Flat, TilesGiveTheUntiledResultOnAnyBudget) {
  const Corners corners{47, 41, 37};
  const auto [nx, ny, nz] = corners;
  const auto values = random_values<int>(nx * ny * nz);
  std::vector<int> expected(values.size());
  for (Index i = 0; i < std::ssize(values); ++i) {
    const auto at = [&](Index sign) {
      const auto moved = [&](Index index, Index by, Index size) {
        return std::clamp<Index>(index + sign * by, 0, size - 1);
      };
      return values[moved(i % 47, 1, 47) +
                    47 * (moved(i / 47 % 41, 2, 41) + 41 * moved(i / 47 / 41, 3, 37))];
    };
    expected[i] = at(-1) + 2 * at(1);
  }
  for (const Index budget : {0, 400'000, 100'000}) {
    Context ctx = context({.device_memory = budget, .check = budget == 400'000});
    std::vector<int> result(values.size());
    const auto from = ctx.borrow(values.data(), {nx, ny, nz});
    const auto to = ctx.borrow(result.data(), {nx, ny, nz});
    for_each_tile<3>(ctx, "corners", from, to, {1, 2, 3}, corners);
    ctx.wait();
    EXPECT_TRUE(result == expected) << budget;
    EXPECT_THROW(for_each_tile<3>(ctx, "same", to, to, {}, corners), std::invalid_argument);
  }
}

}  // namespace
}  // namespace plait::test
