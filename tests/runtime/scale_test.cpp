// More tasks than the window, or a stream, holds.
#include <malloc.h>

#include <chrono>
#include <thread>

#include "runtime/harness/rig.hpp"

namespace plait::test {
namespace {

using namespace std::chrono_literals;

constexpr Word beyond_the_window = 20'000;

Task increment(Rig& rig, const Access<Word>& counter) {
  return rig.task("increment", [](View<Word> view) { return Blend{view, 1, 1}; }, counter);
}

PLAIT_SUITE_ON_ALL(ManyTasks);

TEST_P(ManyTasks, MakeTheSubmitterWaitUntilThereIsRoom) {
  Rig rig(GetParam());
  const auto counter = rig.scalar();
  const Flag release = rig.hold(counter.update());
  std::atomic<Word> submitted = 0;
  std::jthread submitter([&] {
    for (; submitted < beyond_the_window; ++submitted) increment(rig, counter.update());
  });
  for (Word before = 0; before == 0 || before != submitted;) {
    before = submitted;
    std::this_thread::sleep_for(20ms);
  }
  EXPECT_LT(submitted, beyond_the_window);
  release.raise();
  submitter.join();
  EXPECT_EQ(rig.values(counter.read()), Words{beyond_the_window});
}

TEST_P(ManyTasks, NeverBlockASubmitterThatTheyWaitFor) {
  Rig rig(GetParam());
  const auto counter = rig.scalar();
  const auto flood = [&] {
    for (Word i = 0; i < beyond_the_window; ++i) increment(rig, counter.update());
  };
  rig->on_host("flood", [&](View<Word>) { flood(); }, counter.update());
  rig->wait();
  {
    const auto view = rig->access(counter.update());
    flood();
  }
  EXPECT_EQ(rig.values(counter.read()), Words{2 * beyond_the_window});
}

TEST_P(ManyTasks, InAStencilEqualSequentialExecution) {
  constexpr Index width = 8, steps = 500;
  Rig rig(GetParam(), {.streams = 4});
  Words cells(width, 1), expected = cells;
  const auto array = rig->borrow(cells);
  for (Index step = 0; step < steps; ++step) {
    for (Index i = step % 2; i < width; i += 2) {
      const Index other = (i + (step % 4 < 2 ? 1 : width - 1)) % width;
      rig.add(array.update({i, i + 1}), array.read({other, other + 1}));
      expected[i] += expected[other];
    }
  }
  rig->wait();
  EXPECT_EQ(cells, expected);
}

PLAIT_SUITE_ON_GPUS(FullStreamRendezvous);

TEST_P(FullStreamRendezvous, HoldsUpNoOtherStream) {
  constexpr Word count = 3000;
  Rig rig(GetParam(), {.streams = 1});
  const auto counter = rig.scalar(), other = rig.scalar();
  const Label urgent("other", Priority::urgent);
  rig.append(other.update(), 0, urgent).wait();
  const Flag started = rig.flag(), release = rig.flag();
  rig.meet(started, release, counter.update());
  started.await();
  for (Word i = 0; i < count; ++i) increment(rig, counter.update());
  std::this_thread::sleep_for(30ms);  // for the stream to fill
  rig.append(other.update(), 1, urgent).wait();
  release.raise();
  EXPECT_EQ(rig.values(counter.read()), Words{count});
  EXPECT_LT(rig.ledger().longest_queue, 1000);  // where a real launch would block
}

PLAIT_SUITE(EndlessTasks, BackEnd::cpu, BackEnd::simulated);

TEST_P(EndlessTasks, RunInBoundedMemory) {
  const auto heap_bytes = [] {
    return static_cast<Index>(mallinfo2().uordblks + mallinfo2().hblkhd);
  };
  Rig rig(GetParam(), {.streams = 4});
  if (heap_bytes() == 0) GTEST_SKIP() << "a sanitizer has replaced the heap";
  // Every task leaves a reader on one array and a new cell in the other.
  const Index count = simulated() ? 300'000 : 1'000'000;
  const auto source = rig.scalar(), target = rig->array<Word>(count);
  rig.fill(target.write(), 0).wait();
  const Index before = heap_bytes();
  for (Index i = 0; i < count; ++i) rig.add(target.update({i, i + 1}), source.read());
  rig->wait();
  EXPECT_LT(heap_bytes() - before, 20 << 20);  // the window's operations take about 12 MB
}

}  // namespace
}  // namespace plait::test
