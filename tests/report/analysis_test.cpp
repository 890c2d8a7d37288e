#include "report/handmade.hpp"

namespace plait::test {
namespace {

using Figures = TraceTest;

TEST_F(Figures, RateOfConcurrentCopiesIsOverTheUnionOfTheirTimes) {
  load({{1, "upload", staged_up, 0, 600, {}, 0, 10e6},
        {2, "upload", staged_up + 1, 200, 1000, {}, 0, 10e6},
        {3, "upload", stream, 2000, 3000, {}, 0, 40e6},
        {4, "download", stream, 3000, 3500, {}, 0, 5e6}});
  EXPECT_EQ(analysis.uploads.staged.rate(), 20e9);
  EXPECT_EQ(analysis.uploads.all.rate(), 30e9);
  EXPECT_EQ(analysis.downloads.all.rate(), 10e9);
}

TEST_F(Figures, CopiesThatFailedHaveNoRate) {
  load({{1, "upload", stream, 0, 1, {}, 0, 1e9, "upload", "failed"}});
  EXPECT_EQ(analysis.uploads.all.rate(), 0);
}

TEST_F(Figures, CopyingIsHiddenByKernelsAndCpuTasksOnly) {
  load({{1, "upload", stream, 0, 30},
        {2, "download", stream + 1, 20, 40},
        {3, "kernel", stream + 2, 25, 35},
        {4, "cpu", cpu, 30, 60},
        {5, "memory", stream + 3, 0, 10}});
  EXPECT_EQ(analysis.hidden_share, 15.0 / 40);
}

TEST_F(Figures, NoShareIsHiddenWithoutCopies) {
  load({{1, "cpu", cpu, 0, 10}});
  EXPECT_EQ(analysis.hidden_share, std::nullopt);
}

TEST_F(Figures, HiddenShareEqualsACountOfMicroseconds) {
  for (int seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const Events events = random_events(random);
    load(events);
    double copying = 0, hidden = 0;
    for (int time = 0; time < 100; ++time) {
      const auto runs = [&](const char* cat) {
        return std::ranges::any_of(events, [&](const Event& event) {
          return event.cat == cat && event.start <= time && time < event.end;
        });
      };
      if (!runs("upload") && !runs("download")) continue;
      ++copying;
      if (runs("kernel") || runs("cpu")) ++hidden;
    }
    ASSERT_DOUBLE_EQ(analysis.hidden_share.value_or(-1), copying > 0 ? hidden / copying : -1)
        << "seed " << seed;
  }
}

TEST_F(Figures, TotalsAreByNameAndLedByTheCriticalPath) {
  load({{1, "kernel", stream, 0, 20, {}, 0, 0, "aside"},
        {2, "kernel", stream + 1, 0, 25, {}, 0, 0, "aside"},
        {3, "kernel", stream + 2, 0, 30, {}, 0, 0, "main"}});
  ASSERT_EQ(analysis.totals.size(), 2);
  EXPECT_EQ(trace.names[analysis.totals[0].name], "main");
  EXPECT_EQ(analysis.totals[0].on_path, 30'000);
  const report::Total& aside = analysis.totals[1];
  EXPECT_EQ(aside.count, 2);
  EXPECT_EQ(aside.time, 45'000);
  EXPECT_EQ(aside.on_path, 0);
  EXPECT_EQ(trace.spans[aside.longest].id, 2);
  EXPECT_EQ(analysis.median_task, 25'000);
}

}  // namespace
}  // namespace plait::test
