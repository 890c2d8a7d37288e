#include <numeric>
#include <set>

#include "report/handmade.hpp"

namespace plait::test {
namespace {

using report::Kind;
using testing::ElementsAre;

using CriticalPath = TraceTest;

TEST_F(CriticalPath, FollowsTheDependencyThatEndedLast) {
  load({{1, "upload", stream, 2, 12},
        {2, "kernel", stream + 1, 13, 20, {1}},
        {3, "kernel", stream + 2, 14, 44, {1}},
        {4, "download", stream + 1, 45, 50, {2, 3}}});
  EXPECT_THAT(path_ids(), ElementsAre(1, 3, 4));
  EXPECT_EQ(analysis.length, 50'000);
  EXPECT_EQ(microseconds(Kind::upload), 10);
  EXPECT_EQ(microseconds(Kind::kernel), 30);
  EXPECT_EQ(microseconds(Kind::download), 5);
  EXPECT_EQ(microseconds(Kind::launch), 2 + 2 + 1);
}

TEST_F(CriticalPath, FollowsTheSpanBeforeOnTheSameStreamOnly) {
  load({{1, "kernel", stream, 0, 10},
        {2, "kernel", stream + 1, 0, 11},
        {3, "kernel", stream, 12, 20}});
  EXPECT_THAT(path_ids(), ElementsAre(1, 3));
}

TEST_F(CriticalPath, FollowsTheTaskThatFreedACpuThreadOnAnyRow) {
  load({{1, "cpu", cpu, 0, 5}, {2, "cpu", cpu + 1, 0, 10}, {3, "cpu", cpu, 11, 20}});
  EXPECT_THAT(path_ids(), ElementsAre(2, 3));
}

TEST_F(CriticalPath, PrefersADependencyInATie) {
  load({{1, "cpu", cpu, 0, 10}, {2, "cpu", cpu + 1, 0, 10}, {3, "cpu", cpu, 10, 20, {1}}});
  EXPECT_THAT(path_ids(), ElementsAre(1, 3));
}

TEST_F(CriticalPath, CountsOverlappingStagedCopiesOnce) {
  load({{1, "upload", staged_up, 0, 12},
        {2, "upload", staged_up + 1, 10, 22},
        {3, "download", staged_down, 15, 21},
        {4, "upload", staged_up, 20, 30}});
  EXPECT_THAT(path_ids(), ElementsAre(1, 2, 4));
  EXPECT_EQ(microseconds(Kind::upload), 30);
}

TEST_F(CriticalPath, FollowsThePinnedCopyThatFreedTheSameDirection) {
  load({{1, "upload", stream, 0, 10},
        {2, "download", stream + 1, 0, 11},
        {3, "upload", stream + 2, 11, 20}});
  EXPECT_THAT(path_ids(), ElementsAre(1, 3));
}

TEST_F(CriticalPath, SplitsAGapAtTheSubmission) {
  load({{1, "kernel", stream, 0, 10}, {2, "kernel", stream + 1, 43, 50, {}, 40}});
  EXPECT_THAT(path_ids(), ElementsAre(1, 2));
  EXPECT_EQ(microseconds(Kind::submission), 30);
  EXPECT_EQ(microseconds(Kind::launch), 3);
}

TEST_F(CriticalPath, BlamesAProgramThatSubmitsLateWhileWorkIsInFlight) {
  load({{1, "kernel", stream, 0, 15},
        {2, "kernel", stream + 1, 10, 25, {}, 10},
        {3, "kernel", stream, 20, 35, {}, 20}});
  EXPECT_THAT(path_ids(), ElementsAre(3));
  EXPECT_EQ(microseconds(Kind::submission), 20);
  EXPECT_EQ(analysis.longest_pause.time, 10'000);
}

TEST_F(CriticalPath, FollowsTheProgramsWaitWhileOtherWorkIsInFlight) {
  load({{1, "kernel", stream, 0, 40},
        {2, "kernel", stream + 1, 0, 20},
        {3, "access", cpu, 21, 25, {2}, 1},
        {4, "kernel", stream + 1, 30, 50, {}, 30}});
  EXPECT_THAT(path_ids(), ElementsAre(2, 3, 4));
  EXPECT_EQ(microseconds(Kind::access), 4);
  EXPECT_EQ(microseconds(Kind::submission), 5);
}

TEST_F(CriticalPath, FollowsTheCallbackThatSubmittedATask) {
  load({{1, "kernel", stream, 0, 20},
        {2, "cpu", cpu, 20, 30, {1}, 0, 0, "callback"},
        {3, "kernel", stream + 1, 26, 50, {}, 25}});
  EXPECT_THAT(path_ids(), ElementsAre(1, 2, 3));
  EXPECT_EQ(microseconds(Kind::cpu), 5);
  EXPECT_EQ(microseconds(Kind::submission), 0);
}

TEST_F(CriticalPath, AllowsForAGpuClockThatRunsAhead) {
  load({{1, "kernel", stream, 0, 1005}, {2, "cpu", cpu, 1001, 1100, {}, 1000}});
  EXPECT_THAT(path_ids(), ElementsAre(1, 2));
  EXPECT_EQ(microseconds(Kind::kernel), 1000);
}

TEST_F(CriticalPath, RunsFromTheFirstSubmissionAndLeavesOutLateFrees) {
  load({{1, "cpu", cpu, 1001, 1010, {}, 1000}, {2, "memory", cpu, 5000, 5001, {1}, 5000}});
  EXPECT_THAT(path_ids(), ElementsAre(1));
  EXPECT_EQ(analysis.length, 10'000);
}

TEST_F(CriticalPath, KeepsTheIdsAndStreamsOfContextsApart) {
  Events events{
      {1, "upload", stream, 0, 10}, {1, "kernel", stream, 0, 19}, {2, "cpu", cpu, 20, 30, {1}}};
  events[0].pid = events[2].pid = 2;
  load(events);
  EXPECT_EQ(microseconds(Kind::upload), 10);
  EXPECT_EQ(microseconds(Kind::kernel), 0);
}

TEST_F(CriticalPath, PassesFromOneContextToTheNext) {
  Events events{{1, "kernel", stream, 0, 10}, {1, "cpu", cpu, 15, 30, {}, 15}};
  events[1].pid = 2;
  load(events);
  EXPECT_EQ(microseconds(Kind::kernel), 10);
  EXPECT_EQ(microseconds(Kind::submission), 5);
}

TEST_F(CriticalPath, EndsDespiteCyclesAndDanglingIds) {
  load({{1, "cpu", cpu, 0, 10, {1, 2, 77}}, {2, "cpu", cpu, 10, 20, {1, -5}}});
  EXPECT_THAT(path_ids(), ElementsAre(1, 2));
}

TEST_F(CriticalPath, MayBeAsLongAsTheTrace) {
  load(chain(20'000, {1, "kernel", stream, 0, 0}, 0));
  EXPECT_EQ(analysis.path.size(), 20'000);
}

TEST_F(CriticalPath, CoversEveryMomentOnceWhateverTheTrace) {
  for (int seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937 random(seed);
    load(random_events(random));
    double time = 0;
    std::set<int> seen;
    for (const report::Step& step : analysis.path) {
      ASSERT_TRUE(seen.insert(step.span).second);
      ASSERT_EQ(step.begin, time);
      ASSERT_TRUE(std::ranges::is_sorted(std::array{step.begin, step.ready, step.start, step.end}));
      ASSERT_LE(step.running(), trace.spans[step.span].duration());
      time = step.end;
    }
    for (const report::Span& span : trace.spans) {
      ASSERT_TRUE(span.kind == Kind::memory || span.end <= time);
    }
    ASSERT_EQ(std::reduce(analysis.time_by_kind.begin(), analysis.time_by_kind.end()), time);
  }
}

TEST_F(CriticalPath, IsTheLongestChainWhenEachKernelStartsAsSoonAsItCan) {
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937 random(seed);
    Events events;
    std::array<double, 4> stream_ends{};
    for (int id = 0; id < 30; ++id) {
      const int lane = random() % stream_ends.size();
      Event event{id, "kernel", stream + lane, stream_ends[lane]};
      for (int count = id > 0 ? random() % 3 : 0; count > 0; --count) {
        event.after.push_back(random() % id);
        event.start = std::max(event.start, events[event.after.back()].end);
      }
      stream_ends[lane] = event.end = event.start + 1 + random() % 20;
      events.push_back(event);
    }
    std::ranges::shuffle(events, random);
    load(events);
    ASSERT_EQ(microseconds(Kind::kernel), std::ranges::max(stream_ends));
  }
}

}  // namespace
}  // namespace plait::test
