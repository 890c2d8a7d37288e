// What runs at the same time. Tasks prove it by waiting for each other; on a real GPU that needs
// kernels to overlap, so those tests have "Rendezvous" in their names.
#include <chrono>
#include <thread>

#include "runtime/harness/rig.hpp"

namespace plait::test {
namespace {

using namespace std::chrono_literals;

PLAIT_SUITE_ON_ALL(Rendezvous);

/// Creating a stream may wait for a kernel that spins, so this has the context create them first.
/// Tests keep to a few, since streams beyond eight share the hardware's queues.
void open_streams(Rig& rig, const std::vector<Array<Word>>& arrays) {
  auto gate = rig->array<Word>(1, {.pinned = true});
  rig.fill(gate.write(), 0);
  const Flag release = rig.hold(gate.update());
  for (const auto& array : arrays) rig.add(array.update(), gate.read());
  release.raise();
  gate = {};  // before the wait, since freeing pinned memory waits for all kernels
  rig->wait();
}

TEST_P(Rendezvous, IndependentTasksRunAtOnce) {
  Rig rig(GetParam(), {.streams = 4});
  const std::vector arrays{rig.scalar(), rig.scalar(), rig.scalar(), rig.scalar()};
  open_streams(rig, arrays);
  const std::vector flags{rig.flag(), rig.flag(), rig.flag(), rig.flag()};
  const Flag release = rig.flag();
  for (int i = 0; i < 4; ++i) rig.meet(flags[i], release, arrays[i].update());
  for (const Flag& flag : flags) flag.await();
  EXPECT_FALSE(rig->idle());
  release.raise();
  rig->wait();
}

TEST_P(Rendezvous, ReadersOfOneArrayRunAtOnce) {
  Rig rig(GetParam(), {.streams = 4});
  const auto array = rig.scalar(), spare = rig.scalar();
  open_streams(rig, {array, spare});
  const Flag first = rig.flag(), second = rig.flag();
  rig.append(array.update(), 1);
  for (const Meet job : {Rig::meeting(first, second), Rig::meeting(second, first)}) {
    rig.task("read", [job](View<const Word>) { return job; }, array.read());
  }
  rig->wait();
  EXPECT_TRUE(first.raised() && second.raised());
}

TEST_P(Rendezvous, AHostTaskRunsBesideAKernel) {
  Rig rig(GetParam());
  const auto a = rig.scalar(), b = rig.scalar();
  const Flag kernel = rig.flag(), host = rig.flag();
  rig.meet_on_host(host, kernel, b.update());
  rig.meet(kernel, host, a.update());
  rig->wait();
  EXPECT_TRUE(kernel.raised() && host.raised());
}

TEST_P(Rendezvous, ATaskCanBeAwaitedWhileTheNextOfItsChainRuns) {
  Rig rig(GetParam());
  const auto array = rig.scalar();
  const Flag first_may_end = rig.flag(), second_may_end = rig.flag();
  const Task first = rig.meet(rig.flag(), first_may_end, array.update());
  const Task second = rig.meet(rig.flag(), second_may_end, array.update());
  first_may_end.raise();
  first.wait();
  EXPECT_FALSE(second.done());
  second_may_end.raise();
}

TEST_P(Rendezvous, AResultCanBeFetchedWhileTheNextOfItsChainRuns) {
  Rig rig(GetParam(), {.streams = 4});
  const auto result = rig.scalar(), chain = rig.scalar();
  open_streams(rig, {result, chain});
  const Flag started = rig.flag(), release = rig.flag();
  rig.task(
      "both", [](View<Word> to, View<Word>) { return Blend{to, 0, 7}; }, result.write(),
      chain.update());
  rig.meet(started, release, chain.update());
  started.await();
  EXPECT_EQ(rig.values(result.read()), Words{7});
  release.raise();
}

TEST_P(Rendezvous, CopiesInBothDirectionsOverlapAKernel) {
  for (const bool pinned : {true, false}) {
    Rig rig(GetParam(), {.threads = 2, .streams = 2});
    Words pageable(1000);
    Word* const memory = pinned ? rig.pinned(1000) : pageable.data();
    const auto array = rig->borrow(memory, 1000), busy = rig.scalar();
    open_streams(rig, {array, busy});
    const Flag started = rig.flag(), release = rig.flag();
    const Task kernel = rig.meet(started, release, busy.update());
    started.await();
    rig.append(array.update(), 5);
    rig->wait(array);
    EXPECT_EQ(memory[999], 5);
    EXPECT_FALSE(kernel.done());
    release.raise();
  }
}

TEST_P(Rendezvous, AnUrgentTaskPassesAFullSetOfStreams) {
  Rig rig(GetParam(), {.streams = 1});
  const auto a = rig.scalar(), b = rig.scalar();
  rig.append(b.update(), 0, {"warm up", Priority::urgent}).wait();
  const Flag started = rig.flag(), release = rig.flag();
  const Task normal = rig.meet(started, release, a.update());
  started.await();
  rig.append(b.update(), 1, {"urgent", Priority::urgent}).wait();
  EXPECT_FALSE(normal.done());
  release.raise();
}

TEST_P(Rendezvous, ATimedTaskCountsTheTimeForWhichItsKernelRuns) {
  Rig rig(GetParam());
  const auto array = rig.scalar();
  const Flag started = rig.flag(), release = rig.flag();
  const Task task = rig.meet(started, release, array.update(), Label("slow").timed());
  started.await();
  std::this_thread::sleep_for(10ms);
  release.raise();
  EXPECT_GE(task.seconds(), 0.009);
}

TEST_P(Rendezvous, IndependentTasksOfARecordingRunAtOnce) {
  Rig rig(GetParam());
  const auto a = rig.scalar(), b = rig.scalar();
  const Flag first = rig.flag(), second = rig.flag();
  rig->replay(rig->record([&] {
    rig.meet(first, second, a.update());
    rig.meet(second, first, b.update());
  }));
  rig->wait();
  EXPECT_TRUE(first.raised() && second.raised());
}

PLAIT_SUITE_ON_ALL(Submitters);

TEST_P(Submitters, MayShareAContextAndAnArray) {
  Rig rig(GetParam());
  constexpr Word rounds = 200;
  Words totals(5);
  const auto array = rig->borrow(totals);
  const auto submit = [&](Index own) {
    for (Word round = 1; round <= rounds; ++round) {
      const auto one = rig->array<Word>(1);
      rig.fill(one.write(), 1);
      rig.add(array.update({4, 5}), one.read());
      const Task task = rig.add(array.update({own, own + 1}), one.read());
      if (round % 20 == 0) task.wait();
      if (round % 50 == 0) {
        EXPECT_EQ(rig.values(array.read({own, own + 1})), Words{round});
      }
      if (round % 70 == 0) rig->wait();
    }
  };
  {
    const std::jthread threads[] = {std::jthread(submit, 0), std::jthread(submit, 1),
                                    std::jthread(submit, 2), std::jthread(submit, 3)};
  }
  rig->wait();
  EXPECT_EQ(totals, (Words{rounds, rounds, rounds, rounds, 4 * rounds}));
}

TEST(CpuThreads, TakeTheMostUrgentTaskFirst) {
  Rig rig(BackEnd::cpu, {.threads = 1});
  const auto gate = rig->array<Word>(1);
  const Flag release = rig.hold(gate.write());
  std::string order;
  using enum Priority;
  for (const auto& [name, priority] : {std::pair{"n", normal},
                                       {"h", high},
                                       {"u", urgent},
                                       {"N", normal},
                                       {"U", urgent},
                                       {"H", high}}) {
    rig->on_host({name, priority}, [&order, name] { order += name; });
  }
  release.raise();
  rig->wait();
  EXPECT_EQ(order, "uUhHnN");
}

TEST(CpuThreads, NeverOutnumberTheOption) {
  Rig rig(BackEnd::cpu, {.threads = 3});
  const auto gates = rig->array<Word>(3);
  const Flag holds[] = {rig.hold(gates.write({0, 1})), rig.hold(gates.write({1, 2})),
                        rig.hold(gates.write({2, 3}))};
  const Task fourth = rig->on_host("fourth", [] {});
  std::this_thread::sleep_for(5ms);
  EXPECT_FALSE(fourth.done());
  EXPECT_EQ(rig->threads(), 3);
  for (const Flag& hold : holds) hold.raise();
}

TEST(CpuThreads, ShareOneLoop) {
  Rig rig(BackEnd::cpu);
  const Flag flags[] = {rig.flag(), rig.flag()};
  rig->for_each("meet", 2, [&](Index i) { Rig::run(Rig::meeting(flags[i], flags[1 - i])); }).wait();
  EXPECT_TRUE(flags[0].raised() && flags[1].raised());
}

TEST(CpuThreads, OfOneContextAreNotUsedUpByAnother) {
  constexpr int threads = 24;  // more than any other test has made the process start
  Rig first(BackEnd::cpu, {.threads = threads}), second(BackEnd::cpu, {.threads = threads});
  const auto gates = first->array<Word>(threads);
  const Flag release = first.flag();
  for (Index i = 0; i < threads; ++i) {
    const Flag started = first.flag();
    first.meet(started, release, gates.write({i, i + 1}));
    started.await();
  }
  second->on_host("release", [release] { release.raise(); }).wait();
  EXPECT_TRUE(release.raised());
  first->wait();
}

TEST(SimulatedStreams, HaveTheirTasksPriority) {
  Rig rig(BackEnd::simulated);
  const auto array = rig.scalar();
  using enum Priority;
  const std::vector wanted{normal, urgent, high, high, normal};
  std::vector<Priority> seen;
  for (const Priority priority : wanted) {
    rig->on_stream(
        {"note", priority},
        [&](Stream stream, View<Word>) { seen.push_back(SimulatedGpu::priority_of(stream)); },
        array.update());
  }
  rig->wait();
  EXPECT_EQ(seen, wanted);
}

TEST(SimulatedStreams, CarryAChainWithNoWait) {
  Rig rig(BackEnd::simulated);
  const auto array = rig.scalar();
  const Index waits = rig.ledger().waits;
  // Each has its own name, so that none counts as brief and changes to the express lane.
  for (int i = 0; i < 200; ++i) rig.append(array.update(), 1, std::to_string(i));
  rig->wait();
  EXPECT_EQ(rig.ledger().waits, waits);
}

TEST(SimulatedStreams, NeverOutnumberTheOption) {
  Rig rig(BackEnd::simulated, {.streams = 3});
  const auto array = rig->array<Word>(20);
  const Flag release = rig.flag(), launched = rig.flag();
  for (Index i = 0; i < 20; ++i) rig.meet(rig.flag(), release, array.write({i, i + 1}));
  rig->on_stream("last", [=](Stream, View<Word>) { launched.raise(); }, array.update());
  launched.await();
  EXPECT_EQ(rig.ledger().streams, 3);
  release.raise();
}

}  // namespace
}  // namespace plait::test
