// Exceptions, cancellation, lack of memory and faults. The rig checks for leaks after each.
#include <thread>

#include "runtime/harness/rig.hpp"

namespace plait::test {
namespace {

void expect_usable(Rig& rig, const Array<Word>& array) {
  rig.fill(array.write(), 4);
  rig.append(array.update(), 2);
  EXPECT_NO_THROW(rig->wait());
  EXPECT_EQ(rig.values(array.read()), Words(array.size(), 42));
}

PLAIT_SUITE_ON_ALL(Failure);

TEST_P(Failure, CancelsWhatDependsOnItAndNothingElse) {
  Rig rig(GetParam());
  Words a{1, 1}, b{1, 1};
  const auto x = rig->borrow(a), y = rig->borrow(b);
  const Task before = rig.append(x.update(), 2);
  const Task thrower = rig.fail(x.update({0, 1}));
  const Task child = rig.add(y.update({0, 1}), x.read({0, 1}));
  const Task grandchild = rig->on_host("host", [](View<Word> v) { *v = 0; }, y.update({0, 1}));
  const Task unrelated = rig.add(y.update({1, 2}), x.read({1, 2}));
  EXPECT_THROW_SAYING(rig->wait(), TaskError, "task 'unlucky' failed: no luck");
  using enum Outcome;
  EXPECT_EQ((std::vector{before.outcome(), thrower.outcome(), child.outcome(), grandchild.outcome(),
                         unrelated.outcome()}),
            (std::vector{succeeded, failed, cancelled, cancelled, succeeded}));
  EXPECT_EQ(a, (Words{12, 12}));
  EXPECT_EQ(b, (Words{1, 13}));
  expect_usable(rig, x);
}

TEST_P(Failure, CarriesTheTasksNameAndWhatItThrew) {
  Rig rig(GetParam());
  const auto array = rig->array<Word>(1);
  try {
    rig.fail(array.write(), std::string("step ") + "seven").wait();
    ADD_FAILURE() << "nothing was thrown";
  } catch (const TaskError& error) {
    EXPECT_EQ(error.task(), "step seven");
    EXPECT_THROW(std::rethrow_exception(error.cause()), std::range_error);
  }
  rig->on_host("odd", [] { throw 7; });  // NOLINT(bugprone-std-exception-baseclass)
  EXPECT_THROW_SAYING(rig->wait(), TaskError, "'odd' failed: it threw something that is not");
}

TEST_P(Failure, InOneIterationFailsTheLoop) {
  Rig rig(GetParam());
  rig->for_each("loop", 1000, [](Index i) {
    if (i == 900) throw std::range_error("no luck");
  });
  EXPECT_THROW_SAYING(rig->wait(), TaskError, "task 'loop' failed: no luck");
}

TEST_P(Failure, IsThrownByEveryWaitForWhatItSpoiled) {
  Rig rig(GetParam());
  const auto spoiled = rig.scalar(), sound = rig.scalar();
  rig.fail(spoiled.update());
  EXPECT_THROW_SAYING(rig.append(spoiled.update(), 1).wait(), TaskError, "unlucky");
  EXPECT_THROW_SAYING(rig->wait(spoiled), TaskError, "unlucky");
  EXPECT_THROW_SAYING(rig->access(spoiled.read()), TaskError, "unlucky");
  EXPECT_EQ(rig.values(sound.read()), Words{0});
  EXPECT_NO_THROW(rig->wait());
}

TEST_P(Failure, ThatAWaitHasThrownIsNotThrownAgainForTasksItHadAlreadyDoomed) {
  Rig rig(GetParam());
  const auto array = rig.scalar(), gate = rig.scalar();
  const Flag release = rig.hold(gate.update());
  const Task failed = rig.fail(array.update());
  rig.add(gate.update(), array.read());
  EXPECT_THROW(failed.wait(), TaskError);
  release.raise();
  EXPECT_NO_THROW(rig->wait());
}

TEST_P(Failure, IsThrownAgainIfItCancelsATaskSubmittedSince) {
  Rig rig(GetParam());
  const auto array = rig.scalar();
  EXPECT_THROW(rig.fail(array.update()).wait(), TaskError);
  rig.append(array.update(), 1);
  EXPECT_THROW_SAYING(rig->wait(), TaskError, "unlucky");
}

TEST_P(Failure, ToWriteLeavesNoUninitialisedValuesInBorrowedMemory) {
  Rig rig(GetParam());
  Words values{1, 1, 1};
  const auto array = rig->borrow(values);
  rig.fail(array.write({0, 2}));
  rig.fill(array.write({2, 3}), 5);
  EXPECT_THROW(rig->wait(), TaskError);
  EXPECT_EQ(values, (Words{1, 1, 5}));
}

TEST_P(Failure, OfHundredsOfTasksIsThrownOnce) {
  Rig rig(GetParam());
  const auto array = rig->array<Word>(200);
  for (Index i = 0; i < 200; ++i) rig.fail(array.write({i, i + 1}));
  EXPECT_THROW(rig->wait(), TaskError);
  expect_usable(rig, array);
}

TEST_P(Failure, ThatNoWaitSawIsPrintedWhenTheContextGoes) {
  testing::internal::CaptureStderr();
  {
    Rig rig(GetParam());
    rig.fail(rig->array<Word>(1).write());
  }
  EXPECT_PRED2(says, testing::internal::GetCapturedStderr(), "task 'unlucky' failed: no luck");
}

TEST_P(Failure, ToAllocateHostMemoryIsThrownAtOnce) {
  Rig rig(GetParam());
  const auto vast = rig->array<Word>(Index{1} << 58);
  EXPECT_THROW_SAYING(
      rig->on_host("host", [](View<Word>) {}, vast.write()), OutOfMemory, "bytes of host memory");
  expect_usable(rig, rig.scalar());
}

PLAIT_SUITE_ON_ALL(Cancellation);

TEST_P(Cancellation, OfATaskDropsItAndItsDependents) {
  Rig rig(GetParam());
  Words values{1, 1};
  const auto array = rig->borrow(values);
  const Flag release = rig.hold(array.update());
  rig.append(array.update(), 2);
  rig.append(array.update({0, 1}), 3, "unwanted").cancel();
  const Task dependent = rig.append(array.update({0, 1}), 4);
  rig.append(array.update({1, 2}), 5);
  release.raise();
  EXPECT_THROW_SAYING(rig->wait(), Cancelled, "task 'unwanted' was cancelled");
  EXPECT_EQ(dependent.outcome(), Outcome::cancelled);
  EXPECT_EQ(values, (Words{12, 125}));
  expect_usable(rig, array);
}

TEST_P(Cancellation, OfAContextDropsAllThatHasNotStarted) {
  Rig rig(GetParam());
  Words values{1};
  const auto array = rig->borrow(values), other = rig.scalar();
  rig.append(array.update(), 2);
  const Flag release = rig.hold(array.update());
  Task last;
  for (int i = 0; i < 1000; ++i) last = rig.append(array.update(), 3);
  Outcome heard = Outcome::pending;
  rig->then(last, [&](Outcome outcome) { heard = outcome; });
  rig->cancel();
  const Task later = rig.append(other.update(), 1);
  release.raise();
  EXPECT_THROW(rig->wait(), Cancelled);
  EXPECT_EQ(heard, Outcome::cancelled);
  EXPECT_EQ(later.outcome(), Outcome::succeeded);
  EXPECT_EQ(values, Words{12});
  expect_usable(rig, array);
}

TEST_P(Cancellation, ThatComesTooLateChangesNothing) {
  Rig rig(GetParam());
  const auto array = rig.scalar();
  const Flag started = rig.flag(), release = rig.flag();
  const Task running = rig.meet_on_host(started, release, array.update());
  started.await();
  running.cancel();
  rig->cancel();
  release.raise();
  EXPECT_NO_THROW(rig->wait());
  EXPECT_EQ(running.outcome(), Outcome::succeeded);
}

PLAIT_SUITE_ON_GPUS(GpuFailure);

TEST_P(GpuFailure, ToLaunchFailsThatTaskAlone) {
  Rig rig(GetParam());
  const auto a = rig.scalar(), b = rig.scalar();
  rig.task("too wide", [](View<Word>) { return BadLaunch{}; }, a.update());
  const Task next = rig.append(b.update(), 1);
  EXPECT_THROW_SAYING(rig->wait(), TaskError, "task 'too wide' failed: invalid");
  EXPECT_EQ(next.outcome(), Outcome::succeeded);
  expect_usable(rig, a);
}

TEST_P(GpuFailure, ToLaunchIsNotBlamedOnTheNextTaskIfTheBodyAlsoThrew) {
  Rig rig(GetParam());
  const auto array = rig.scalar();
  rig->on_stream("both", [&](Stream stream) {
    rig.launch(stream, BadLaunch{});
    throw std::range_error("no luck");
  });
  EXPECT_THROW_SAYING(rig->wait(), TaskError, "no luck");
  expect_usable(rig, array);
}

TEST_P(GpuFailure, ToAllocateFailsTheTasksThatNeedTheMemory) {
  constexpr Index vast = Index{1} << 40;
  Rig rig(GetParam(), {.device_memory = 8 * vast});
  const auto sound = rig.scalar();
  rig.ledger().out_of_memory = true;
  rig.fill(rig->array<Word>(vast).write({0, 1}), 1);
  rig.append(sound.update(), 7);
  EXPECT_THROW_SAYING(rig->wait(), OutOfMemory, "cannot allocate 4398046511104 bytes on the GPU");
  rig.ledger().out_of_memory = false;
  EXPECT_EQ(rig.values(sound.read()), Words{7});
  expect_usable(rig, rig->array<Word>(10));
}

TEST(SimulatedFailure, ToAllocateLeavesTheDataAndIsTriedAgain) {
  Rig rig(BackEnd::simulated);
  Words values{1, 2};
  const auto borrowed = rig->borrow(values), owned = rig->array<Word>(1);
  *rig->access(owned.write()) = 100;
  rig.ledger().out_of_memory = true;
  rig.add(borrowed.update(), owned.read());
  EXPECT_THROW(rig->wait(), OutOfMemory);
  EXPECT_EQ(values, (Words{1, 2}));
  rig.ledger().out_of_memory = false;
  rig.add(borrowed.update(), owned.read());
  rig->wait();
  EXPECT_EQ(values, (Words{101, 102}));
}

TEST(SimulatedFailure, ToAllocateCancelsAReaderThatIsPlannedBeforeTheWriterHasFailed) {
  Rig rig(BackEnd::simulated);
  const auto gate = rig.scalar(), result = rig->array<Word>(1);
  const Flag release = rig.hold(gate.update());
  rig.ledger().out_of_memory = true;
  const Index allocations = rig.ledger().allocations;
  rig.assign(result.write(), gate.read());
  while (rig.ledger().allocations == allocations) std::this_thread::yield();
  rig->on_stream("after the allocation", [](Stream) {}).wait();
  const Task reader = rig->on_host("reader", [](View<const Word>) {}, result.read());
  rig->on_host("after the reader, if that is ready", [] {}).wait();
  release.raise();
  EXPECT_THROW(rig->wait(), OutOfMemory);
  EXPECT_EQ(reader.outcome(), Outcome::cancelled);
  rig.ledger().out_of_memory = false;
  expect_usable(rig, result);
}

PLAIT_SUITE_ON_GPUS(KernelFault);

TEST_P(KernelFault, FailsAllGpuWorkAndNamesTheTasksInFlight) {
  in_isolation([] {
    Rig rig(GetParam());
    Words values(1000, 1);
    const auto array = rig->borrow(values), other = rig.scalar();
    rig.append(array.update(), 1, "innocent").wait();
    rig.task("guilty", [](View<Word>) { return Fault{}; }, array.update());
    Task last;
    for (int i = 0; i < 2000; ++i) last = rig.append(array.update(), 1);
    Outcome heard = Outcome::pending;
    rig->then(last, [&](Outcome outcome) { heard = outcome; });
    const std::string message = thrown<GpuFault>([&] { rig->wait(); });
    EXPECT_PRED2(says, message, "tasks in flight: 'guilty'");
    EXPECT_FALSE(says(message, "innocent")) << message;
    EXPECT_EQ(heard, Outcome::failed);

    rig.append(other.update(), 1);
    EXPECT_THROW(rig->wait(), GpuFault);
    EXPECT_NO_THROW(rig->on_host("host", [] {}).wait());
  });
}

TEST_P(KernelFault, HasOneSuspectInCheckingMode) {
  in_isolation([] {
    Rig rig(GetParam(), {.check = true});
    const auto a = rig.scalar(), b = rig.scalar();
    rig.append(b.update(), 1);
    rig.task("guilty", [](View<Word>) { return Fault{}; }, a.update());
    rig.append(b.update(), 1);
    const std::string message = thrown<GpuFault>([&] { rig->wait(); });
    EXPECT_TRUE(message.ends_with("tasks in flight: 'guilty'")) << message;
  });
}

TEST(SimulatedFault, AtAnyMomentEndsInNoHangOrLeak) {
  for (Index moment = 0; moment < 60; ++moment) {
    SCOPED_TRACE(testing::Message() << "seed " << moment);
    Rig rig(BackEnd::simulated,
            {.device_memory = 8 * sizeof(Word),
             .streams = 2,
             .timeline = moment % 2 == 0 ? std::optional(Timeline()) : std::nullopt},
            moment);
    Words values(40);
    const auto array = rig->borrow(moment % 3 == 0 ? rig.pinned(40) : values.data(), 40);
    for (Index i = 0; i < 20; ++i) {
      if (i == moment % 20) rig.task("guilty", [] { return Fault{}; });
      rig.append(array.update({2 * i, 2 * i + 2}), 1, Label("append").timed());
      rig->on_host("host", [](View<const Word>) {}, array.read({i, i + 1}));
    }
    EXPECT_THROW_SAYING(rig->wait(), GpuFault, "'guilty'");
  }
}

TEST(Cancelling, NeverHidesAFailure) {
  Rig rig(BackEnd::cpu);
  const auto first = rig.scalar(), second = rig.scalar();
  const Flag release = rig.hold(first.update());
  const Task dropped = rig.append(first.update(), 1);
  dropped.cancel();
  release.raise();
  while (!dropped.done()) std::this_thread::yield();
  rig.fail(second.update());
  EXPECT_THROW_SAYING(rig->wait(), TaskError, "no luck");
}

}  // namespace
}  // namespace plait::test
