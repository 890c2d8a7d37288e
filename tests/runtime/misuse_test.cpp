// Mistakes are refused with a message, and never hang.
#include <limits>

#include "runtime/harness/rig.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

using std::invalid_argument, std::logic_error, std::out_of_range;

PLAIT_SUITE(Misuse, BackEnd::cpu, BackEnd::simulated);

TEST_P(Misuse, OfOptionsIsRefused) {
  EXPECT_THROW_SAYING(Rig(GetParam(), {.streams = 0}), invalid_argument, "streams (got 0)");
  EXPECT_THROW_SAYING(Rig(GetParam(), {.device_memory = -5}), invalid_argument, "bytes (got -5)");
  EXPECT_THROW_SAYING(Rig(GetParam(), {.threads = -1}), invalid_argument, "threads (got -1)");
}

TEST_P(Misuse, OfExtentsIsRefused) {
  Rig rig(GetParam());
  EXPECT_THROW_SAYING(rig->array<Word>({4, -1}), invalid_argument, "[0, 4) x [0, -1)");
  EXPECT_THROW(rig->array<Word>({Index{1} << 40, Index{1} << 40}), invalid_argument);
  EXPECT_THROW_SAYING(rig->borrow<Word>(nullptr, 1), invalid_argument, "null");
  EXPECT_THROW_SAYING(rig->set(rig->array<Word>(2), 1), invalid_argument, "one element");
}

TEST_P(Misuse, OfRangesIsRefused) {
  Rig rig(GetParam());
  const auto array = rig->array<Word>({4, 3});
  EXPECT_THROW_SAYING(rig.fill(array.write(all, {1, 4}), 0), out_of_range,
                      "task 'fill' declares [0, 4) x [1, 4) of an array that is [0, 4) x [0, 3)");
  for (const Range range : {Range{-1, 2}, {3, 2}, {5, 5}, {1, std::numeric_limits<Index>::min()}}) {
    EXPECT_THROW(rig.fill(array.write(range), 0), out_of_range);
    EXPECT_THROW(rig->access(array.read(range)), out_of_range);
  }
}

TEST_P(Misuse, OfEmptyAndForeignHandlesIsRefused) {
  Rig rig(GetParam()), other(GetParam());
  EXPECT_THROW_SAYING(rig.fill(Array<Word>().write(), 0), invalid_argument, "an empty handle");
  EXPECT_THROW_SAYING(rig->wait(Array<Word>()), invalid_argument, "an empty handle");
  EXPECT_THROW_SAYING(rig.fill(other.scalar().write(), 0), invalid_argument, "another context's");
  EXPECT_THROW_SAYING(rig->then(other->on_host("task", [] {}), [](Outcome) {}), invalid_argument,
                      "another context's");
  EXPECT_THROW(rig->replay(other->record([] {})), invalid_argument);
  EXPECT_THROW(rig->replay({}), invalid_argument);
  EXPECT_THROW_SAYING(rig->on_host("task", [] {}).seconds(), logic_error, "not timed");
}

TEST_P(Misuse, ByBorrowingMemoryTwiceIsRefusedUnlessBothOnlyRead) {
  Rig rig(GetParam());
  Words values(10);
  const Word* constant = values.data();
  {
    const auto first = rig->borrow(values.data(), 5);
    const auto next = rig->borrow(constant + 5, 5);
    EXPECT_THROW_SAYING(rig->borrow(constant + 4, 1), invalid_argument, "overlaps");
    EXPECT_THROW_SAYING(rig->borrow(values.data() + 9, 1), invalid_argument, "overlaps");
    EXPECT_NO_THROW(rig->borrow(constant + 6, 2));
  }
  EXPECT_NO_THROW(rig->borrow(values));
}

TEST_P(Misuse, ByWaitingInsideATaskFailsTheTask) {
  Rig rig(GetParam());
  const auto array = rig.scalar();
  const std::function<void()> waits[] = {[&] { rig->wait(); }, [&] { rig->wait(array); },
                                         [&] { rig->access(array.read()); },
                                         [&] { rig.append(array.update(), 1).wait(); }};
  for (const auto& wait : waits) {
    rig.task("waits", [&](View<Word> view) { return wait(), Blend{view}; }, array.update());
    EXPECT_THROW_SAYING(rig->wait(), TaskError, "cannot wait");
  }
}

TEST_P(Misuse, ByWaitingForAnAccessThatTheThreadHoldsIsRefused) {
  Rig rig(GetParam());
  const auto array = rig->array<Word>(3);
  rig.fill(array.write(), 1);
  const auto writing = rig->access(array.update({0, 1}));
  const auto reading = rig->access(array.read({1, 2}));
  EXPECT_THROW_SAYING(rig->wait(), logic_error, "holds a HostAccess");
  EXPECT_THROW_SAYING(rig->wait(array), logic_error, "holds a HostAccess");
  EXPECT_THROW_SAYING(rig->access(array.read()), logic_error, "holds a HostAccess");
  EXPECT_THROW_SAYING(rig->access(array.write({1, 3})), logic_error, "holds a HostAccess");
  EXPECT_EQ(rig.values(array.read({1, 3})), (Words{1, 1}));
}

TEST_P(Misuse, IsNotSeenInHoldingAnAccessOfAnotherContext) {
  Rig rig(GetParam()), other(GetParam());
  const auto view = other->access(other.scalar().read());
  EXPECT_NO_THROW(rig->wait());
}

TEST_P(Misuse, ByEndingAContextThatIsStillAccessedEndsTheProcess) {
  const auto end_too_soon = [] {
    auto rig = std::make_unique<Rig>(GetParam());
    const auto view = (*rig)->access(rig->scalar().read());
    rig = nullptr;
  };
  EXPECT_DEATH(end_too_soon(), "plait: .*holds a HostAccess");
}

TEST_P(Misuse, ByRecordingWhatIsNotATaskIsRefused) {
  Rig rig(GetParam());
  const auto array = rig.scalar();
  const std::function<void()> calls[] = {
      [&] { rig->wait(); }, [&] { rig->wait(array); }, [&] { rig->access(array.read()); },
      [&] { rig->then({}, [](Outcome) {}); }, [&] { rig.fill(array.write(), 1).wait(); }};
  for (const auto& call : calls) {
    EXPECT_THROW_SAYING(rig->record(call), logic_error, "cannot be recorded");
  }
  rig.append(array.update(), 1);
  EXPECT_EQ(rig.values(array.read()), Words{1});
}

PLAIT_SUITE_ON_GPUS(MisuseOfMemory);

TEST_P(MisuseOfMemory, OnTheWrongDeviceIsRefused) {
  Rig rig(GetParam());
  Words host(1);
  EXPECT_THROW_SAYING(rig->borrow(rig.on_device(1), 1), invalid_argument, "adopt it");
  EXPECT_THROW_SAYING(rig->adopt(host.data(), 1), invalid_argument, "borrow it");
  EXPECT_THROW_SAYING(rig->follow(rig.stream(), rig.scalar()), invalid_argument, "adopted");
  EXPECT_THROW_SAYING(rig->hand_over(rig.scalar(), rig.stream()), invalid_argument, "adopted");
}

TEST_P(MisuseOfMemory, ByHandingOverWhatTheThreadAccessesIsRefused) {
  Rig rig(GetParam());
  const auto array = rig->adopt(rig.on_device(1), 1);
  const auto view = rig->access(array.write());
  *view = 0;
  EXPECT_THROW_SAYING(rig->hand_over(array, rig.stream()), logic_error, "holds a HostAccess");
}

TEST(WithoutAGpu, WhatNeedsOneIsRefused) {
  Rig rig(BackEnd::cpu);
  Word value = 0;
  EXPECT_THROW_SAYING(rig->on_stream("raw", [](Stream) {}), NoGpu, "task 'raw' needs a GPU");
  EXPECT_THROW(rig->adopt(&value, 1), NoGpu);
}

PLAIT_SUITE(DeviceOption, BackEnd::cpu, BackEnd::gpu);

TEST_P(DeviceOption, GivesAGpuOnlyIfThereIsOneAndItIsWanted) {
  const std::string reason = why_no_gpu();
  EXPECT_FALSE(Context({.device = Device::cpu}).has_gpu());
  EXPECT_EQ(Context().has_gpu(), reason.empty());
  if (reason.empty()) {
    EXPECT_EQ(Context({.device = Device::gpu}).device_name(), find_gpus()[0].name);
  } else {
    EXPECT_THROW_SAYING(Context({.device = Device::gpu}), NoGpu, reason);
  }
}

}  // namespace
}  // namespace plait::test
