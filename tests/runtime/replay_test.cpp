#include "runtime/harness/rig.hpp"

namespace plait::test {
namespace {

PLAIT_SUITE_ON_ALL(Recordings);

TEST_P(Recordings, RunOnlyWhenReplayedAndInOrderWithOtherTasks) {
  Rig rig(GetParam());
  const auto array = rig.scalar();
  const Recording recording = rig->record([&] {
    rig.append(array.update(), 1);
    rig.append(array.update(), 2, {"urgent", Priority::urgent});
  });
  EXPECT_EQ(rig.values(array.read()), Words{0});
  rig->replay(recording);
  rig.append(array.update(), 3);
  rig->replay(recording);
  EXPECT_EQ(rig.values(array.read()), Words{12312});
}

TEST_P(Recordings, TakeNewArgumentsWithNoNewGraph) {
  Rig rig(GetParam());
  Words sums(3);
  const auto argument = rig->array<Word>(1), out = rig->borrow(sums);
  const Recording recording = rig->record([&] { rig.add(out.update(), argument.read()); });
  for (const Word value : {1, 20, 300}) {
    rig->set(argument, value);
    rig->replay(recording);
  }
  rig->wait();
  EXPECT_EQ(sums, Words(3, 321));
  EXPECT_EQ(rig.ledger().graphs, simulated() ? 1 : 0);
}

TEST_P(Recordings, MayHoldHostTasksSetsEmptyBodiesAndOtherRecordings) {
  Rig rig(GetParam());
  const auto array = rig.scalar();
  const Recording inner = rig->record([&] { rig.append(array.update(), 3); });
  const Recording outer = rig->record([&] {
    rig->set(array, 1);
    rig->on_either("nothing", [](View<Word>) {}, [](Stream, View<Word>) {}, array.update());
    rig.append(array.update(), 2);
    rig->replay(inner);
    rig->on_host("host", [](View<Word> v) { *v = *v * 10 + 4; }, array.update());
    rig.append(array.update(), 5);
  });
  for (int round = 0; round < 2; ++round) {
    rig->replay(rig->record([] {}));
    rig->replay(outer);
    EXPECT_EQ(rig.values(array.read()), Words{12345});
  }
}

TEST_P(Recordings, KeepTheirOwnedArraysAlive) {
  Rig rig(GetParam());
  const auto out = rig.scalar();
  const Recording recording = rig->record([&] {
    const auto scratch = rig->array<Word>(1);
    rig.fill(scratch.write(), 4);
    rig.add(out.update(), scratch.read());
  });
  rig->replay(recording);
  rig->replay(recording);
  EXPECT_EQ(rig.values(out.read()), Words{8});
}

TEST_P(Recordings, FindTheirArraysAgainAfterEviction) {
  Rig rig(GetParam(), {.device_memory = 200 * sizeof(Word)});
  const auto a = rig->array<Word>(100), b = rig->array<Word>(100), large = rig->array<Word>(200);
  rig.fill(a.write(), 1);
  rig.fill(b.write(), 0);
  const Recording recording = rig->record([&] { rig.add(b.update(), a.read()); });
  for (int round = 0; round < 3; ++round) {
    rig->replay(recording);
    rig.fill(large.write(), 9);
    rig.append(b.update(), 0);  // so that the two come back in another order
  }
  EXPECT_EQ(rig.values(b.read()), Words(100, 1110));
  EXPECT_EQ(rig.values(large.read()), Words(200, 9));
}

TEST_P(Recordings, MayUseMoreThanTheBudget) {
  Rig rig(GetParam(), {.device_memory = 10 * sizeof(Word)});
  Words values(30, 1);
  const auto array = rig->borrow(values);
  rig->replay(rig->record([&] {
    for (Index i = 0; i < 30; i += 10) rig.append(array.update({i, i + 10}), 2);
  }));
  rig->wait();
  EXPECT_EQ(values, Words(30, 12));
}

TEST_P(Recordings, NameTheTaskThatThrowsAndLeaveTheContextUsable) {
  Rig rig(GetParam());
  const auto array = rig.scalar();
  const Recording recording = rig->record([&] {
    rig.append(array.update(), 1);
    rig.fail(array.update());
  });
  for (int round = 0; round < 2; ++round) {
    rig->replay(recording);
    EXPECT_THROW_SAYING(rig->wait(), TaskError, "task 'unlucky' failed: no luck");
  }
  rig->replay(rig->record([&] { rig.fill(array.write(), 5); }));
  EXPECT_EQ(rig.values(array.read()), Words{5});
}

TEST_P(Recordings, RefuseToReplayOnceBorrowedMemoryIsReturned) {
  Rig rig(GetParam());
  Words values{0};
  auto array = rig->borrow(values);
  const Recording recording = rig->record([&] { rig.fill(array.write(), 1); });
  array = {};
  EXPECT_THROW_SAYING(rig->replay(recording), std::logic_error, "no longer exists");
}

}  // namespace
}  // namespace plait::test
