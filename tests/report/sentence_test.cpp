#include <fmt/ranges.h>

#include "report/handmade.hpp"

namespace plait::test {
namespace {

using testing::EndsWith;
using testing::StartsWith;

struct Sentence : TraceTest {
  std::string of(const Events& events, const OtherData& other = {}) {
    load(events, other);
    return sentence;
  }

  /// 810 µs of copying at 22 GB/s, and 190 µs of kernel.
  static Events copy_then_kernel(const std::string& cat, int tid) {
    return {{1, cat, tid, 0, 810, {}, 0, 810 * 22e3}, {2, "kernel", stream, 810, 1000, {1}}};
  }
  static Event task(const std::string& name, int id, double start, double end) {
    return {id, "cpu", cpu, start, end, {}, 0, 0, name};
  }
};

TEST_F(Sentence, AdvisesPinningWithTheMeasuredRate) {
  EXPECT_EQ(of(copy_then_kernel("upload", staged_up), {43e9, 51e9}),
            "uploads take 81% of the critical path at 22 GB/s; pinned input would give 43");
  EXPECT_EQ(of(copy_then_kernel("download", staged_down), {43e9, 51e9}),
            "downloads take 81% of the critical path at 22 GB/s; pinned output would give 51");
}

TEST_F(Sentence, DoesNotAdvisePinningThatIsUnmeasuredNoFasterOrInUse) {
  const std::string plain = "uploads take 81% of the critical path at 22 GB/s";
  EXPECT_EQ(of(copy_then_kernel("upload", staged_up)), plain);
  EXPECT_EQ(of(copy_then_kernel("upload", staged_up), {24e9}), plain);
  EXPECT_EQ(of(copy_then_kernel("upload", stream), {43e9}), plain);
}

TEST_F(Sentence, AdvisesTilesOnlyIfKernelsCouldHideCopying) {
  Events events{{1, "upload", stream, 0, 600, {}, 0, 30e6}, {2, "kernel", stream, 600, 1000}};
  EXPECT_THAT(of(events), EndsWith("50 GB/s; they hardly overlap the kernels, which working in "
                                   "tiles would allow"));
  events.push_back({3, "kernel", stream + 1, 0, 300});
  EXPECT_THAT(of(events), EndsWith("50 GB/s"));
}

TEST_F(Sentence, AdvisesLargerCopiesAndNotPinningForManySmallOnes) {
  EXPECT_EQ(of(chain(200, {1, "upload", staged_up, 0, 10, {}, 0, 4000}, 0), {43e9}),
            "uploads take 100% of the critical path at 0.4 GB/s; they average 4 kB, so fewer and "
            "larger ones would be faster");
}

TEST_F(Sentence, NamesTheTaskThatDominates) {
  EXPECT_EQ(of(chain(3, {1, "kernel", stream, 0, 30, {}, 0, 0, "blur"}, 5)),
            "kernel 'blur' takes 90% of the critical path");
  EXPECT_EQ(of({task("read", 1, 0, 30), task("solve", 2, 30, 100)}),
            "CPU task 'solve' takes 70% of the critical path");
}

TEST_F(Sentence, NamesTheLeaderIfNoTaskDominates) {
  EXPECT_EQ(of({task("a", 1, 0, 30), task("b", 2, 30, 70), task("c", 3, 70, 100)}),
            "CPU tasks take 100% of the critical path, led by 'b' with 40%");
}

TEST_F(Sentence, AdvisesReplayForTinyKernels) {
  const std::string advice =
      "; with 1,000 tasks of typically 2 µs, record them once and replay them, or merge them";
  const Event tiny{1, "kernel", stream, 0, 2, {}, 0, 0, "step"};
  EXPECT_EQ(of(chain(1000, tiny, 6)), "launch overhead takes 75% of the critical path" + advice);
  EXPECT_EQ(of(chain(1000, tiny, 0.5)), "kernel 'step' takes 80% of the critical path" + advice);
}

TEST_F(Sentence, DoesNotAdviseReplayOnTheCpuOrWhereItIsInUse) {
  EXPECT_THAT(of(chain(1000, task("step", 1, 0, 2), 6)), EndsWith("merge them into larger ones"));
  EXPECT_THAT(of(chain(1000, {1, "kernel", stream, 0, 2, {}, 0, 0, "replay"}, 6)),
              EndsWith("merge them into larger ones"));
}

TEST_F(Sentence, DoesNotBlameTinyKernelsForOneLongDelayOrKernel) {
  Events events = chain(200, {1, "kernel", stream, 9600, 9602, {}, 0, 0, "step"}, 0);
  EXPECT_EQ(of(events),
            "launch overhead takes 96% of the critical path; the longest delay, 9.6 ms, comes "
            "before 'step'");
  events.push_back({0, "kernel", stream, 0, 9600, {}, 0, 0, "big"});
  EXPECT_EQ(of(events), "kernel 'big' takes 96% of the critical path");
}

TEST_F(Sentence, SaysThatTheProgramSubmitsTooSlowly) {
  Events events = chain(200, task("step", 1, 0, 2), 0);
  events.push_back({201, "cpu", cpu, 1900, 2000, {}, 1900, 0, "late"});
  EXPECT_EQ(of(events),
            "waiting for the program to submit work takes 75% of the critical path; its longest "
            "pause, 1.5 ms, comes before 'late'");
}

TEST_F(Sentence, BlamesTinyTasksIfTheProgramSubmitsThemWithoutPause) {
  Events events = chain(500, {1, "kernel", stream, 0, 1}, 3);
  for (Event& event : events) event.submitted = event.start;
  EXPECT_THAT(of(events), StartsWith("submitting takes 75% of the critical path; with 500 tasks"));
}

TEST_F(Sentence, NamesTheRarerBottlenecks) {
  EXPECT_THAT(of({{1, "device copy", stream, 0, 9}}),
              StartsWith("copies within the GPU take 100%"));
  EXPECT_THAT(of({{1, "memory", stream, 0, 9}}), StartsWith("allocating and freeing"));
  EXPECT_THAT(of({{1, "access", cpu, 0, 9}}), StartsWith("the program's own access"));
}

TEST_F(Sentence, SaysThatThereIsNothingToMeasure) {
  EXPECT_EQ(of({}), "the trace is empty: no task or copy ran");
  EXPECT_EQ(of({task("a", 1, 0, 0)}), "nothing in the trace took a measurable time");
}

TEST_F(Sentence, PutsFailuresFirst) {
  Events events{task("a", 1, 0, 90), task("b", 2, 90, 95), task("c", 3, 95, 100)};
  events[2].outcome = "cancelled";
  EXPECT_EQ(of(events), "1 task was cancelled; CPU task 'a' takes 90% of the critical path");
  events[1].outcome = "failed";
  EXPECT_THAT(of(events), StartsWith("task 'b' failed and 1 task was cancelled; CPU task 'a'"));
  events[0].outcome = events[2].outcome = "failed";
  EXPECT_THAT(of(events), StartsWith("task 'a' and 2 others failed; CPU task 'a'"));
}

TEST_F(Sentence, DoesNotTakeCancelledTasksForTinyOnes) {
  EXPECT_THAT(of(chain(200, {1, "cpu", cpu, 0, 1, {}, 0, 0, "step", "cancelled"}, 3)),
              EndsWith("the longest delay, 3 µs, comes before 'step'"));
}

TEST_F(Sentence, SaysThatSpansWereDropped) {
  EXPECT_THAT(of({task("a", 1, 0, 9)}, {.spans_dropped = 1'234'567}),
              EndsWith("; the trace was full, so this leaves out the last 1,234,567 spans"));
}

TEST_F(Sentence, IsOneShortLineWhateverTheName) {
  EXPECT_THAT(of({task(R"(a\n\u001b[2J\u0000\u009b\u2028é{})", 1, 0, 9)}),
              StartsWith("CPU task 'a  [2J   é{}' takes"));
  const auto repeated = [](int count) {
    return fmt::to_string(fmt::join(std::vector<std::string>(count, "é"), ""));
  };
  EXPECT_THAT(of({task(repeated(500), 1, 0, 9)}),
              StartsWith("CPU task '" + repeated(60) + "...' "));
}

}  // namespace
}  // namespace plait::test
