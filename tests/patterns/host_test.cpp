// Pipelines, fork/join within a task, and the cutting of tiles.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <latch>
#include <numeric>
#include <random>

#include "plait/patterns/fork_join.hpp"
#include "plait/patterns/pipeline.hpp"
#include "plait/patterns/tiles.hpp"
#include "support/back_ends.hpp"
#include "support/files.hpp"

namespace plait::test {
namespace {

using namespace std::chrono_literals;

Pipeline::Source items(Index count) {
  return [count](const Item& item) { return item.number < count ? item.number + 1 : 0; };
}

/// A stage that calls `work(item number)` in a host task.
Pipeline::Stage on_host(Context& ctx, const std::function<void(Index)>& work) {
  return [&ctx, work](const Item& item) {
    return ctx.on_host(item.label, [work, number = item.number] { work(number); });
  };
}

std::vector<Index> numbers_below(Index count) {
  std::vector<Index> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

TEST(Pipelines, KeepTheOrderAndTheBoundOnItemsInFlight) {
  Context ctx = make_context({.threads = 4}, nullptr);
  std::vector<Index> order;
  std::atomic<Index> finished = 0;
  Pipeline pipeline(ctx, 3);
  pipeline
      .parallel("uneven", on_host(ctx, [](Index i) { std::this_thread::sleep_for(i % 3 * 300us); }))
      .parallel("skipped", [](const Item&) { return Task{}; })
      .serial("collect", on_host(ctx, [&](Index i) { order.push_back(i), ++finished; }));
  const PipelineReport report = pipeline.run("count", [&](const Item& item) {
    EXPECT_GT(finished + 3, item.number);
    EXPECT_EQ(item.slot, item.number % 3);
    return items(50)(item);
  });
  EXPECT_EQ(order, numbers_below(50));
  EXPECT_EQ(report.items, 50);
  EXPECT_EQ(pipeline.run("none", items(0)).items, 0);
}

TEST(Pipelines, RunAParallelStageOnSeveralItemsAtOnce) {
  Context ctx = make_context({.threads = 3}, nullptr);
  std::latch together(3);
  Pipeline(ctx, 3)
      .parallel("meet", on_host(ctx, [&](Index) { together.arrive_and_wait(); }))
      .run("count", items(3));
  EXPECT_TRUE(together.try_wait());
}

/// Gives up after a while, so that a test fails and does not hang.
void wait_until(const std::function<bool()>& holds) {
  for (int i = 0; i < 10'000 && !holds(); ++i) std::this_thread::sleep_for(1ms);
}

TEST(Pipelines, CallBackOnTheirOwnThreadWhileTheyWaitForAnItem) {
  Context ctx = make_context({.threads = 2}, nullptr);
  std::array<std::atomic<int>, 3> calls{};
  const auto work = [&](Index i) { wait_until([&] { return calls[i] >= 2; }); };
  const auto note = [&, caller = std::this_thread::get_id()](Index i) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    ++calls.at(i);
  };
  Pipeline(ctx, 2).serial("slow", on_host(ctx, work)).while_waiting(note).run("count", items(3));
  for (const auto& count : calls) EXPECT_GE(count, 2);
}

TEST(Pipelines, PassOnWhatTheCallBackThrowsOnceNoTaskIsRunning) {
  Context ctx = make_context({.threads = 2}, nullptr);
  std::atomic<int> started = 0, ended = 0;
  std::atomic<bool> thrown = false;
  Pipeline pipeline(ctx, 2);
  pipeline.serial("slow", on_host(ctx, [&](Index) {
                    ++started;
                    wait_until([&] { return thrown.load(); });
                    std::this_thread::sleep_for(20ms);
                    ++ended;
                  }));
  pipeline.while_waiting([&](Index) {
    if (started == 0) return;
    thrown = true;
    throw std::range_error("enough");
  });
  EXPECT_THROW(pipeline.run("count", items(5)), std::range_error);
  EXPECT_EQ(ended, started);
  EXPECT_LE(started, 2);
}

TEST(Pipelines, NameTheirSlowestStage) {
  Context ctx = make_context({.threads = 4}, nullptr);
  Pipeline pipeline(ctx, 4);
  pipeline.serial("quick", on_host(ctx, [](Index) {})).serial("slow", on_host(ctx, [](Index) {
                                                                std::this_thread::sleep_for(40ms);
                                                              }));
  const PipelineReport report = pipeline.run("count", items(5));
  EXPECT_EQ(report.slowest().name, "slow");
  EXPECT_GE(report.slowest().seconds, 0.2);
}

TEST(Pipelines, LetNoItemPassOneThatFailed) {
  Context ctx = make_context({.threads = 4}, nullptr);
  std::vector<Index> order;
  Pipeline pipeline(ctx, 4);
  const auto fail_once = [](Index i) {
    if (i != 7) return;
    std::this_thread::sleep_for(20ms);
    throw std::range_error("bad item");
  };
  pipeline.parallel("risky", on_host(ctx, fail_once)).serial("collect", on_host(ctx, [&](Index i) {
                                                               order.push_back(i);
                                                             }));
  EXPECT_THAT([&] { pipeline.run("count", items(100)); },
              testing::ThrowsMessage<TaskError>(testing::HasSubstr("'risky' failed: bad item")));
  EXPECT_EQ(order, numbers_below(7));
  EXPECT_NO_THROW(ctx.wait());
}

TEST(Pipelines, RefuseAStageThatDropsItsLabel) {
  Context ctx = make_context({}, nullptr);
  Pipeline pipeline(ctx, 2);
  pipeline.serial("careless", [&](const Item&) { return ctx.on_host("own label", [] {}); });
  EXPECT_THAT([&] { pipeline.run("count", items(3)); },
              testing::ThrowsMessage<std::logic_error>(testing::HasSubstr("'careless'")));
}

int fibonacci(int n) {
  if (n < 2) return n;
  int a = 0, b = 0;
  fork_join([&] { a = fibonacci(n - 1); }, [&] { b = fibonacci(n - 2); });
  return a + b;
}

TEST(ForkJoin, RecursesInsideAndOutsideATask) {
  Context ctx = make_context({.threads = 4}, nullptr);
  int result = 0;
  ctx.on_host("fibonacci", [&] { result = fibonacci(under_thread_sanitizer ? 10 : 25); }).wait();
  EXPECT_EQ(result, under_thread_sanitizer ? 55 : 75025);
  EXPECT_EQ(fibonacci(10), 55);
}

TEST(ForkJoin, RunsItsBranchesAtOnceAndPassesOnWhatOneThrows) {
  Context ctx = make_context({.threads = 3}, nullptr);
  std::latch together(3);
  const auto meet = [&] { together.arrive_and_wait(); };
  ctx.on_host("meet", [&] { fork_join(meet, meet, meet); }).wait();
  const auto fail = [] { throw std::range_error("bad branch"); };
  EXPECT_THROW(ctx.on_host("fail", [&] { fork_join([] {}, fail); }).wait(), TaskError);
}

TEST(ForkJoin, WorksInsideAJob) {
  const auto job = [](auto&, Index, View<int> result) {
    *result = fibonacci(under_thread_sanitizer ? 5 : 22);
  };
  Context ctx = make_context({.threads = 8}, nullptr);
  const auto result = ctx.array<int>(1);
  for (int round = 0; round < 20; ++round) run_jobs(ctx, "fibonacci", {}, job, 1, result.write());
  EXPECT_EQ(*ctx.access(result.read()), under_thread_sanitizer ? 5 : 17711);
}

TEST(Tiles, CoverTheWholeOnceWithTheirHalosInsideIt) {
  std::mt19937 random(1);
  const auto below = [&](int end) { return static_cast<Index>(random() % end); };
  for (int round = 0; round < 200; ++round) {
    Box whole;
    for (Range& range : whole.axes) range.begin = below(3), range.end = range.begin + below(7);
    const Halo halo{below(3), below(3), below(9), 0};
    const auto tiles = cut_into_tiles(whole, {1 + below(7), 1 + below(7), 2 + below(3), 4}, halo);
    Index covered = 0;
    for (const Tile& tile : tiles) {
      Box grown = tile.centre;
      for (int axis = 0; axis < max_axes; ++axis)
        grown[axis].begin -= halo[axis], grown[axis].end += halo[axis];
      ASSERT_EQ(tile.region, intersection(grown, whole));
      for (const Tile& other : tiles)
        ASSERT_EQ(overlap(tile.centre, other.centre), &tile == &other);
      covered += intersection(tile.centre, whole).size();
    }
    EXPECT_EQ(covered, whole.size());
  }
}

TEST(Tiles, WorkFromOneMappedFileToAnother) {
  static constexpr Index side = 2500, bytes = side * side * sizeof(int);  // several tiles
  const TempFolder folder;
  const auto map = [&](const char* name) {
    const int file = open(folder.path(name).c_str(), O_RDWR | O_CREAT, 0600);
    EXPECT_EQ(ftruncate(file, bytes), 0);
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return std::shared_ptr<int>(static_cast<int*>(memory),
                                [](int* start) { munmap(start, bytes); });
  };
  const auto in = map("in"), out = map("out");
  std::iota(in.get(), in.get() + side * side, 0);
  Context ctx = make_context({}, nullptr);
  const auto shift = [](Index x, Index y, auto from, auto to) {
    to(x, y) = from(x, greater(y - 1, 0));
  };
  for_each_tile<2>(ctx, "shift", ctx.borrow(in.get(), {side, side}),
                   ctx.borrow(out.get(), {side, side}), {0, 1}, shift);
  ctx.wait();
  EXPECT_TRUE(std::equal(out.get() + side, out.get() + side * side, in.get()));
}

}  // namespace
}  // namespace plait::test
