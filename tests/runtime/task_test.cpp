// Order, waiting and the kinds of task.
#include <sys/resource.h>

#include <array>
#include <chrono>
#include <thread>

#include "runtime/harness/rig.hpp"

namespace plait::test {
namespace {

using namespace std::chrono_literals;

PLAIT_SUITE_ON_ALL(Tasks);

TEST_P(Tasks, ThatConflictRunInTheOrderSubmitted) {
  Rig rig(GetParam());
  Words a{0, 0, 0}, b{0, 0, 0};
  const auto x = rig->borrow(a), y = rig->borrow(b);
  const Flag release = rig.hold(y.update());
  rig.append(x.update(), 1);
  rig.add(y.update(), x.read());  // held back, and the next write must still wait for it
  rig.append(x.update({0, 2}), 2);
  rig->on_host("host", [](View<Word> v) { v[1] = v[1] * 10 + 3; }, x.update({1, 2}));
  rig.append(x.update({1, 3}), 4);
  release.raise();
  rig->wait();
  EXPECT_EQ(a, (Words{12, 1234, 14}));
  EXPECT_EQ(b, (Words{1, 1, 1}));
}

TEST_P(Tasks, WithTwoBodiesRunTheOneForTheDevice) {
  Rig rig(GetParam());
  std::string ran;
  rig->on_either("either", [&] { ran += "cpu"; }, [&](Stream) { ran += "gpu"; }).wait();
  EXPECT_EQ(ran, rig->has_gpu() ? "gpu" : "cpu");
  EXPECT_EQ(rig->has_gpu(), GetParam() != BackEnd::cpu);
  EXPECT_EQ(rig->device_name() == "CPU", !rig->has_gpu());
  EXPECT_EQ(rig->device_budget() > 0, rig->has_gpu());
}

TEST_P(Tasks, OnTheHostHoldUpOnlyWhatDependsOnThem) {
  Rig rig(GetParam());
  const auto array = rig->array<Word>({4, 4});
  rig.fill(array.write(), 0);
  const Flag release = rig.hold(array.update({0, 2}, {0, 2}));
  const Task dependent = rig.append(array.update({1, 3}, {1, 2}), 1);
  // Its rows lie between those of the held box.
  rig.append(array.update({2, 4}, {0, 1}), 2).wait();
  EXPECT_FALSE(dependent.done());
  EXPECT_FALSE(rig->idle());
  release.raise();
  rig->wait();
  EXPECT_TRUE(rig->idle());
  EXPECT_EQ(dependent.outcome(), Outcome::succeeded);
  EXPECT_EQ(rig.values(array.read(all, {0, 2})), (Words{0, 0, 2, 2, 0, 1, 1, 0}));
}

TEST_P(Tasks, OnOneArrayCanBeAwaitedWhileOthersAreHeld) {
  Rig rig(GetParam());
  Words a{1}, b{1};
  const auto x = rig->borrow(a), y = rig->borrow(b);
  const Flag release = rig.hold(y.update());
  rig.append(y.update(), 3);
  rig.append(x.update(), 2);
  rig->wait(x);
  EXPECT_EQ(a, Words{12});
  EXPECT_FALSE(rig->idle());
  release.raise();
  rig->wait();
  EXPECT_EQ(b, Words{13});
}

TEST_P(Tasks, WaitWhileAScopedAccessConflictsWithThem) {
  Rig rig(GetParam());
  const auto array = rig->array<Word>(2);
  rig.fill(array.write(), 1);
  {
    const auto view = rig->access(array.update({0, 1}));
    const Task later = rig.append(array.update({0, 1}), 3);
    rig.append(array.update({1, 2}), 4).wait();
    view[0] = view[0] * 10 + 2;
    EXPECT_FALSE(later.done());
  }
  EXPECT_EQ(rig.values(array.read()), (Words{123, 14}));
}

TEST_P(Tasks, AreSeenToEndByAQueryAlone) {
  Rig rig(GetParam());
  const auto array = rig->array<Word>(1);
  const Task task = rig.fill(array.write(), 1);
  while (!task.done() || !rig->idle()) std::this_thread::sleep_for(100us);
  EXPECT_EQ(task.outcome(), Outcome::succeeded);
}

TEST_P(Tasks, KeepTheirOutcomeWhileThousandsMoreRun) {
  Rig rig(GetParam());
  const auto array = rig->array<Word>(1);
  const Task failed = rig.fail(array.write());
  EXPECT_THROW(rig->wait(), TaskError);
  for (int i = 0; i < 2000; ++i) rig.fill(array.write(), i);
  rig->wait();
  EXPECT_EQ(Task(failed).outcome(), Outcome::failed);
  EXPECT_THROW(failed.wait(), TaskError);
}

TEST_P(Tasks, MayHaveLargeAlignedOrMoveOnlyBodiesWhichAreThenDestroyed) {
  Rig rig(GetParam());
  struct alignas(64) Large {
    std::array<int, 100> values;
  };
  auto shared = std::make_shared<int>(0);
  rig->on_host("large",
               [shared, large = Large{{7}}] {
                 *shared += large.values[0] +
                            static_cast<int>(reinterpret_cast<std::uintptr_t>(&large) % 64);
               })
      .wait();
  rig->on_host("move only", [shared, ten = std::make_unique<int>(10)] { *shared += *ten; }).wait();
  EXPECT_EQ(*shared, 17);
  EXPECT_EQ(shared.use_count(), 1);
}

TEST_P(Tasks, MayHoldTheLastHandleToAnArray) {
  Rig rig(GetParam());
  Words result{0};
  const auto out = rig->borrow(result);
  const Flag release = rig.hold(out.update());
  {
    const auto scratch = rig->array<Word>(1);
    rig.fill(scratch.write(), 5);
    rig.task(
        "keeps", [scratch](View<Word> to, View<const Word> from) { return Blend{to, 0, 0, from}; },
        out.update(), scratch.read());
  }
  release.raise();
  rig->wait();
  EXPECT_EQ(result, Words{5});
}

TEST(CpuTasks, EndWithTheirContextWhichHandlesMayOutlive) {
  Words values{1};
  Array<Word> array;
  Task task;
  {
    Rig rig(BackEnd::cpu);
    array = rig->borrow(values);
    task = rig->on_host("late", [](View<Word> v) { *v = 2; }, array.update());
  }
  EXPECT_EQ(values, Words{2});
  EXPECT_EQ(task.outcome(), Outcome::succeeded);
}

TEST_P(Tasks, ThatAreTimedReportTheirOwnTimeAndNotTheirWait) {
  Rig rig(GetParam());
  const auto array = rig.scalar();
  const Flag release = rig.hold(array.update());
  const Task task = rig.append(array.update(), 1, Label("timed").timed());
  std::this_thread::sleep_for(5ms);
  const auto start = std::chrono::steady_clock::now();
  release.raise();
  const double seconds = task.seconds();
  EXPECT_GT(seconds, 0);
  EXPECT_LE(seconds * 1s, std::chrono::steady_clock::now() - start);
  EXPECT_GE(
      rig->on_host(Label("sleep").timed(), [] { std::this_thread::sleep_for(2ms); }).seconds(),
      0.002);
}

TEST_P(Tasks, LeaveTheThreadsAsleepOnceTheyHaveEnded) {
  Rig rig(GetParam());
  Words values(100);
  const auto array = rig->borrow(values);
  rig.append(array.update(), 1);
  rig->for_each("host", 100, [](Index i, View<Word> v) { ++v[i]; }, array.update());
  rig->wait();
  // A thread that spun would use the whole of every nap, and one that polled would switch often.
  const auto is_quiet_for_a_nap = [] {
    rusage before{}, after{};
    const std::clock_t start = std::clock();
    getrusage(RUSAGE_SELF, &before);
    std::this_thread::sleep_for(50ms);
    getrusage(RUSAGE_SELF, &after);
    return std::clock() - start <= CLOCKS_PER_SEC / 200 && after.ru_nvcsw - before.ru_nvcsw < 20;
  };
  int naps = 0;
  while (naps < 40 && !is_quiet_for_a_nap()) ++naps;
  EXPECT_LT(naps, 40);
}

PLAIT_SUITE_ON_ALL(Callbacks);

TEST_P(Callbacks, LearnTheOutcomeWhateverItIs) {
  Rig rig(GetParam());
  const auto a = rig->array<Word>(1), b = rig->array<Word>(1);
  std::array<Outcome, 4> seen{};
  rig->then(rig.fill(a.write(), 1), [&](Outcome outcome) { seen[0] = outcome; });
  rig->then(rig.fail(b.write()), [&](Outcome outcome) { seen[1] = outcome; });
  rig->then(rig.append(b.update(), 1), [&](Outcome outcome) { seen[2] = outcome; });
  rig->then(Task{}, [&](Outcome outcome) { seen[3] = outcome; });
  EXPECT_THROW(rig->wait(), TaskError);
  using enum Outcome;
  EXPECT_EQ(seen, (std::array{succeeded, failed, cancelled, succeeded}));
}

TEST_P(Callbacks, MaySubmitWorkThatTheSameWaitCovers) {
  Rig rig(GetParam());
  Words values{0};
  const auto array = rig->borrow(values);
  std::function<void(Word)> append_from = [&](Word digit) {
    if (digit > 6) return;
    rig->then(rig.append(array.update(), digit), [&, digit](Outcome) { append_from(digit + 1); });
  };
  append_from(1);
  rig->wait();
  EXPECT_EQ(values, Words{123456});
}

TEST_P(Callbacks, DoNotHoldUpTheirTasksChain) {
  Rig rig(GetParam());
  const auto array = rig.scalar();
  const Flag called = rig.flag(), release = rig.flag();
  rig->then(rig.append(array.update(), 1),
            [=](Outcome) { Rig::run(Rig::meeting(called, release)); });
  called.await();
  rig.append(array.update(), 2);
  EXPECT_EQ(rig.values(array.read()), Words{12});
  release.raise();
}

TEST_P(Callbacks, ThatThrowFailTheWait) {
  Rig rig(GetParam());
  rig->then({}, [](Outcome) { throw std::range_error("no luck"); });
  EXPECT_THROW_SAYING(rig->wait(), TaskError, "task 'callback' failed: no luck");
}

}  // namespace
}  // namespace plait::test
