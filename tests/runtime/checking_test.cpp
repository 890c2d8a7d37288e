// Checking mode.
#include <csignal>

#include "runtime/harness/rig.hpp"
#include "support/environment.hpp"

namespace plait::test {
namespace {

PLAIT_SUITE_ON_ALL(Checking);

Task write_what_is_read(Rig& rig, const Array<Word>& array) {
  return rig.task(
      "liar", [](View<const Word> view) { return Poke{const_cast<Word*>(view.data()) + 1}; },
      array.read({2, 6}));
}

Array<Word> zeros(Rig& rig, const Extents& extents) {
  Array<Word> array = rig->array<Word>(extents);
  rig.fill(array.write(), 0);
  return array;
}

TEST_P(Checking, CatchesAWriteToWhatWasDeclaredRead) {
  Rig rig(GetParam(), {.check = true});
  EXPECT_THROW_SAYING(write_what_is_read(rig, zeros(rig, 8)).wait(), TaskError,
                      "task 'liar' failed: it wrote element (3) of the array in access 1, which it "
                      "declared only to read");
}

TEST_P(Checking, CatchesAnIndexOutsideTheRangeAndKeepsItFromWriting) {
  Rig rig(GetParam(), {.check = true});
  const auto array = zeros(rig, {4, 4});
  rig.task("strays", [](View<Word> v) { return Reach{v, 1, 3}; }, array.update(all, {0, 3}));
  EXPECT_THROW_SAYING(rig->wait(), TaskError,
                      "task 'strays' failed: it used index (1, 3) of access 1, outside its range "
                      "[0, 4) x [0, 3)");
  EXPECT_EQ(rig.values(array.read(all, {3, 4})), Words(4, 0));
}

TEST_P(Checking, CatchesAnIndexIntoAnEmptyRange) {
  Rig rig(GetParam(), {.check = true});
  const auto array = zeros(rig, 4);
  rig.task("strays", [](View<Word> v) { return Reach{v, 2}; }, array.update({2, 2}));
  EXPECT_THROW_SAYING(rig->wait(), TaskError, "index (2) of access 1, outside its range [2, 2)");
}

TEST_P(Checking, CatchesAPointerThatRunsPastTheRange) {
  Rig rig(GetParam(), {.check = true});
  const auto array = zeros(rig, 8);
  rig.task("runs", [](View<Word> v) { return Poke{v.data() + v.size()}; }, array.write({1, 5}));
  EXPECT_THROW_SAYING(rig->wait(), TaskError,
                      "element (5) of the array in access 1, outside its range [1, 5)");
}

TEST_P(Checking, SeesTheTasksOfARecording) {
  Rig rig(GetParam(), {.check = true});
  const auto array = zeros(rig, 8);
  rig->replay(rig->record([&] { write_what_is_read(rig, array); }));
  EXPECT_THROW_SAYING(rig->wait(), TaskError, "task 'liar' failed");
}

TEST_P(Checking, PassesHonestTasksEvenIfTheirAccessesOverlap) {
  Rig rig(GetParam(), {.check = true});
  const auto array = zeros(rig, {4, 4});
  rig.append(array.update({1, 3}, {1, 3}), 2);
  rig.add(array.update({1, 2}), array.read());
  EXPECT_EQ(rig.values(array.read(all, {1, 2})), (Words{0, 4, 2, 0}));
}

TEST_P(Checking, IsTurnedOnByTheEnvironment) {
  const ScopedVariable variable("PLAIT_CHECK", "1");
  Rig rig(GetParam());
  EXPECT_THROW(write_what_is_read(rig, zeros(rig, 8)).wait(), TaskError);
}

TEST(CpuChecking, CatchesALoopThatRunsOneTooFar) {
  Rig rig(BackEnd::cpu, {.check = true});
  const auto array = zeros(rig, 100);
  rig->for_each("long", 101, [](Index i, View<const Word> v) { std::ignore = v[i]; }, array.read());
  EXPECT_THROW_SAYING(rig->wait(), TaskError, "index (100) of access 1");
}

TEST(CpuChecking, NamesATaskThatCrashes) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto crash = [](const std::string& name) {
    Rig rig(BackEnd::cpu, {.check = true});
    rig->on_host(name, [] { std::raise(SIGSEGV); }).wait();
  };
  EXPECT_DEATH(crash("wild"), "plait: task 'wild' crashed");
  EXPECT_DEATH(crash(std::string(5000, '\x80')), "' crashed");
}

}  // namespace
}  // namespace plait::test
