// A team's sort, scan, reduce and matrix product.
#include <numeric>
#include <random>

#include "plait/patterns/nested/jobs.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

class Teams : public DeviceTest {};
PLAIT_TEST_ON_EVERY_DEVICE(Teams);

std::vector<int> random_values(Index count) {
  std::mt19937 random(count);
  std::vector<int> values(count);
  for (int& value : values) value = static_cast<int>(random() % 2001) - 1000;
  return values;
}

struct Descending {
  PLAIT_HD bool operator()(int a, int b) const { return a > b; }
};

/// Each call uses what the one before wrote.
struct SortScanReduce {
  static constexpr bool by_team = true;

  PLAIT_HD void operator()(auto& job, Index, View<int> sorted, View<int> sums,
                           View<int> totals) const {
    Team& team = job.team();
    team.sort(sorted.data(), sorted.size(), Descending{});
    team.for_each(sums.size(), [&](Index i) { sums[i] = sorted[sorted.size() - 1 - i]; });
    const int total = team.scan(sums.data(), sums.size(), 0, Plus{});
    const int least = team.reduce(sums.data(), sums.size(), 1, Min{});
    if (team.rank() == team.size() - 1) totals[0] = total, totals[1] = least;
  }
};

TEST_P(Teams, SortScanAndReduceAnyLength) {
  Context ctx = context();
  for (const Index count : {0, 1, 17, 255, 257, 2304, 2305, 4095, 4096, 4097, 21'001}) {
    std::vector<int> values = random_values(count), expected = values, sums(count), totals(2);
    const auto arrays = std::array{ctx.borrow(values), ctx.borrow(sums), ctx.borrow(totals)};
    run_jobs(ctx, "team", {}, SortScanReduce{}, 1, arrays[0].update(), arrays[1].write(),
             arrays[2].write());
    ctx.wait();
    std::ranges::sort(expected);
    EXPECT_TRUE(std::equal(values.rbegin(), values.rend(), expected.begin())) << count;
    EXPECT_EQ(totals[0], std::accumulate(expected.begin(), expected.end(), 0)) << count;
    std::exclusive_scan(expected.begin(), expected.end(), expected.begin(), 0);
    EXPECT_TRUE(sums == expected) << count;
    EXPECT_EQ(totals[1], count > 0 ? std::ranges::min(expected) : 1) << count;
  }
}

struct ByLastDigit {
  PLAIT_HD bool operator()(int a, int b) const { return a % 10 < b % 10; }
};
struct SortByLastDigit {
  static constexpr bool by_team = true;
  PLAIT_HD void operator()(auto& job, Index, View<int> v) const {
    Team& team = job.team();
    int* const values = v.size() <= 4096 ? team.shared<int, 4096>() : v.data();
    team.for_each(v.size(), [&](Index i) { values[i] = v[i]; });
    team.sort(values, v.size(), ByLastDigit{});
    team.for_each(v.size(), [&](Index i) { v[i] = values[i]; });
  }
};

TEST_P(Teams, LoseNoValueThatComparesEqualToAnother) {
  Context ctx = context();
  for (const Index count : {30, 2049, 5000}) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 0);
    const std::vector<int> before = values;
    run_jobs(ctx, "sort", {}, SortByLastDigit{}, 1, ctx.borrow(values).update());
    EXPECT_TRUE(std::ranges::is_sorted(values, ByLastDigit{})) << count;
    std::ranges::sort(values);
    EXPECT_TRUE(values == before) << count;
  }
}

struct SortIntoAnother {
  static constexpr bool by_team = true;
  PLAIT_HD void operator()(auto& job, Index, View<const double> from, View<double> to) const {
    job.team().sort_into(from.data(), to.data(), to.size());
  }
};

TEST_P(Teams, SortWiderValuesIntoAnotherPlace) {
  Context ctx = context();
  for (const Index count : {1, 1280, 1281, 2048, 5000}) {
    const std::vector<int> whole = random_values(count);
    const std::vector<double> values(whole.begin(), whole.end());
    std::vector<double> sorted(count), expected = values;
    run_jobs(ctx, "sort", {}, SortIntoAnother{}, 1, ctx.borrow(values).read(),
             ctx.borrow(sorted).write());
    std::ranges::sort(expected);
    EXPECT_TRUE(sorted == expected) << count;
  }
}

struct Multiply {
  static constexpr bool by_team = true;
  Index rows, inner, columns;

  PLAIT_HD void operator()(auto& job, Index, View<const int> a, View<const int> b,
                           View<int> c) const {
    job.team().multiply(a.data(), b.data(), c.data(), rows, inner, columns);
  }
};

TEST_P(Teams, MultiplyMatrices) {
  Context ctx = context();
  for (const Multiply shape : {Multiply{1, 1, 1}, {3, 0, 2}, {70, 19, 33}}) {
    const auto a = random_values(shape.rows * shape.inner),
               b = random_values(shape.inner * shape.columns);
    std::vector<int> c(shape.rows * shape.columns, -1), expected(c.size());
    run_jobs(ctx, "multiply", {}, shape, 1, ctx.borrow(a).read(), ctx.borrow(b).read(),
             ctx.borrow(c).write());
    ctx.wait();
    for (Index i = 0; i < std::ssize(c); ++i) {
      for (Index k = 0; k < shape.inner; ++k) {
        expected[i] += a[i % shape.rows + k * shape.rows] * b[k + i / shape.rows * shape.inner];
      }
    }
    EXPECT_EQ(c, expected);
  }
}

}  // namespace
}  // namespace plait::test
