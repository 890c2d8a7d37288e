// Jobs that spawn jobs.
#include <gmock/gmock.h>

#include <set>

#include "plait/patterns/divide.hpp"
#include "plait/patterns/fork_join.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Numbers = View<Index>;

class Nested : public DeviceTest {
 protected:
  /// The values of `count` zeros after a tree has run on them.
  template <class... Others, class Root>
  static std::vector<Index> run(Context& ctx, const JobLimits& limits, const Root& root,
                                Index count, Index items = 1) {
    std::vector<Index> values(count);
    const auto array = ctx.borrow(values);
    run_jobs<Others...>(ctx, "tree", limits, root, items, array.update());
    ctx.wait();
    return values;
  }
};
PLAIT_TEST_ON_EVERY_DEVICE(Nested);

/// Counts its subtree's jobs, through memory from the pool and with no atomic.
struct Gather {
  Index *counts, *result;
  int ways;

  PLAIT_HD void operator()(auto& job, Index, const Numbers&) const {
    *result = 1;
    for (int i = 0; i < ways; ++i) *result += counts[i];
    job.free(counts);
  }
};
struct Grow {
  int levels, ways;
  Index* result = nullptr;

  PLAIT_HD void operator()(auto& job, Index, const Numbers& v) const {
    Index* const own = result != nullptr ? result : v.data();
    *own = 1;
    if (job.depth() == levels) return;
    Index* const counts = job.template allocate<Index>(ways);
    if (counts == nullptr) return;
    for (int i = 0; i < ways; ++i) job.spawn(Grow{levels, ways, counts + i});
    job.then(Gather{counts, own, ways});
  }
};

TEST_P(Nested, AContinuationSeesWhatAllDescendantsWrote) {
  Context ctx = context({.threads = 4});
  EXPECT_EQ(run<Gather>(ctx, {}, Grow{7, 4}, 1)[0], 21845);
  EXPECT_EQ(run<Gather>(ctx, {}, Grow{2, 300}, 1)[0], 90301);  // more than a worker's deque holds
}

TEST_P(Nested, AnyDepthWorks) {
  Context ctx = context();
  for (const int depth : {0, 24, 100'000})
    EXPECT_EQ(run<Gather>(ctx, {}, Grow{depth, 1}, 1)[0], depth + 1);
}

TEST_P(Nested, AFullQueueLosesNoJob) {
  Context ctx = context({.threads = 4});
  for (const int slots : {64, 1}) {
    EXPECT_EQ(run<Gather>(ctx, {.queue_slots = slots}, Grow{7, 4}, 1)[0], 21845);
    EXPECT_EQ(run<Gather>(ctx, {.queue_slots = slots}, Grow{1, 5000}, 1)[0], 5001);
  }
}

struct SumFirstTwo {
  PLAIT_HD void operator()(Index, Numbers v) const { v[2] = v[0] + v[1]; }
};

TEST_P(Nested, TwoTreesRunAtOnceAndLaterTasksWaitForBoth) {
  Context ctx = context({.threads = 4});
  const auto totals = ctx.array<Index>(3);
  run_jobs<Gather>(ctx, "one", {}, Grow{6, 4}, 1, totals.write({0, 1}));
  run_jobs<Gather>(ctx, "other", {.queue_slots = 64}, Grow{12, 2}, 1, totals.write({1, 2}));
  ctx.for_each("sum", 1, SumFirstTwo{}, totals.update());
  EXPECT_EQ(ctx.access(totals.read())[2], 5461 + 8191);
}

/// Three kinds that spawn each other. Each item adds 1 to its kind's count.
struct Single {
  int levels;
  PLAIT_HD void operator()(auto& job, Index, const Numbers& v) const;
};
struct Wide {
  int levels;
  PLAIT_HD void operator()(auto& job, Index i, const Numbers& v) const;
};
struct ByTeam {
  static constexpr bool by_team = true;
  int levels;

  PLAIT_HD void operator()(auto& job, Index, const Numbers& v) const {
    if (!job.team().is_leader()) return;
    atomic_add(v[2], 1);
    if (levels > 0) job.spawn(Single{levels - 1});
  }
};
PLAIT_HD void Single::operator()(auto& job, Index, const Numbers& v) const {
  atomic_add(v[0], 1);
  job.spawn(Wide{levels}, 300);
  job.spawn(Wide{levels}, 0);
}
PLAIT_HD void Wide::operator()(auto& job, Index i, const Numbers& v) const {
  atomic_add(v[1], 1);
  if (i % 150 == 7) job.spawn(ByTeam{levels}, 2);
}

TEST_P(Nested, ThreeTypesOfJobSpawnEachOther) {
  Context ctx = context({.threads = 4});
  for (const int slots : {0, 64}) {
    const Index singles = 1 + 4 + 16 + 64 + 256;
    EXPECT_EQ((run<Wide, ByTeam>(ctx, {.queue_slots = slots}, Single{4}, 3)),
              (std::vector<Index>{singles, 300 * singles, 4 * singles}));
  }
}

/// Notes, for each item, the multiprocessor that ran it, from 1.
struct NoteWhere {
  PLAIT_HD void operator()(auto&, Index i, const Numbers& v) const {
    unsigned multiprocessor = 0;
#ifdef __CUDA_ARCH__
    asm volatile("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
    __nanosleep(20'000);
#endif
    v[i] += multiprocessor + 1;
  }
};
struct SpawnMillion {
  PLAIT_HD void operator()(auto& job, Index, const Numbers& v) const {
    job.spawn(NoteWhere{}, v.size());
  }
};

TEST_P(Nested, AChildOfAMillionItemsIsSpreadOverTheWholeGpuRendezvous) {
  Context ctx = context({.threads = 4});
  const int multiprocessors = ctx.has_gpu() ? find_gpus()[0].multiprocessors : 1;
  for (const int slots : {0, 64}) {
    const auto places = run<NoteWhere>(ctx, {.queue_slots = slots}, SpawnMillion{}, 1'000'000);
    const std::set<Index> distinct(places.begin(), places.end());
    EXPECT_EQ(*distinct.begin(), 1);
    EXPECT_EQ(distinct.size(), multiprocessors);
  }
}

/// Appends a digit to a number, from deep within a subtree.
struct Append {
  int place, digit, levels;

  PLAIT_HD void operator()(auto& job, Index, const Numbers& v) const {
    if (levels > 0) job.spawn(Append{place, digit, levels - 1});
    if (levels == 0) v[place] = 10 * v[place] + digit;
  }
};
struct AddPair {
  int first;
  PLAIT_HD void operator()(auto&, Index, const Numbers& v) const {
    v[first + 3] = v[first + 1] + v[first + 2];
  }
};
struct Orders {
  PLAIT_HD void operator()(auto& job, Index i, const Numbers&) const {
    const int first = 4 * static_cast<int>(i);
    for (int digit = 1; digit <= 5; ++digit)
      job.spawn_in_sequence(Append{first, digit, digit % 3 * 4});
    const Child left = job.spawn(Append{first + 1, 1, 9}),
                right = job.spawn(Append{first + 2, 2, 0});
    const Child sum = job.spawn_after({left, right}, AddPair{first});
    job.spawn_after({sum, left}, Append{first + 3, 7, 1});
    job.then(Append{first, 9, 2});
  }
};

TEST_P(Nested, ChildrenKeepTheOrderThatTheyAreGiven) {
  Context ctx = context({.threads = 4});
  const auto values = run<Append, AddPair>(ctx, {}, Orders{}, 4 * 500, 500);
  for (Index i = 0; i < std::ssize(values); ++i) {
    ASSERT_EQ(values[i], (std::array{123459, 1, 2, 37}[i % 4])) << i;
  }
}

/// Each link takes the whole pool, and gives it back for the next.
struct Churn {
  int left;

  PLAIT_HD void operator()(auto& job, Index, const Numbers& v) const {
    auto* memory = job.template allocate<Index>(left % 2 == 0 ? 512 : 100);
    if (memory == nullptr) return;
    memory[99] = left;
    v[0] += memory[99];
    job.free(memory);
    if (left > 0) job.spawn(Churn{left - 1});
  }
};

TEST_P(Nested, FreedMemoryAndEndedJobsAreReused) {
  Context ctx = context({.threads = 4});
  EXPECT_EQ(run(ctx, {.pool_bytes = 4096 + 16}, Churn{200}, 1)[0], 200 * 201 / 2);
  Context one = make_context({.threads = 1}, nullptr);
  EXPECT_EQ(run<Gather>(one, {.jobs = 100}, Grow{7, 4}, 1)[0], 21845);
}

/// Many children in turn hold a quarter of the pool, on whichever workers run them.
struct Hold {
  Index bytes;
  PLAIT_HD void operator()(auto& job, Index i, const Numbers& v) const {
    if (i != 0) return;
    job.free(job.template allocate<char>(bytes));
    v[0] += 1;
  }
};
struct HoldInTurn {
  PLAIT_HD void operator()(auto& job, Index, const Numbers&) const {
    for (int i = 0; i < 100; ++i) job.spawn_in_sequence(Hold{1 << 20}, 100'000);
    job.then(Hold{2 << 20});
  }
};

TEST_P(Nested, LargeFreeBlocksAreNotHoardedByWorkers) {
  Context ctx = context({.threads = 4});
  EXPECT_EQ(run<Hold>(ctx, {.pool_bytes = 4 << 20}, HoldInTurn{}, 1)[0], 101);
}

struct Copy {
  PLAIT_HD void operator()(Index, View<const Index> from, Numbers to) const { *to = *from; }
};

TEST_P(Nested, ALimitThatIsPassedFailsTheTreeAndWhatFollowsByName) {
  Context ctx = context({.threads = 4});
  for (const auto& [limits, name] : {std::pair{JobLimits{.jobs = 50}, "JobLimits::jobs"},
                                     {JobLimits{.pool_bytes = 1000}, "JobLimits::pool_bytes"}}) {
    const auto total = ctx.array<Index>(1), copy = ctx.array<Index>(1);
    run_jobs<Gather>(ctx, "tree", limits, Grow{200, 3}, 1, total.write());
    ctx.for_each("copy", 1, Copy{}, total.read(), copy.write());
    EXPECT_THAT([&] { ctx.access(copy.read()); }, ThrowsMessage<TaskError>(HasSubstr(name)));
    try {
      ctx.wait();
    } catch (const TaskError&) {  // NOLINT(bugprone-empty-catch): the same, for the download
    }
    EXPECT_EQ(run<Gather>(ctx, {}, Grow{3, 2}, 1)[0], 15);
  }
}

/// All its children are alive at once, since none starts before its call has returned.
struct Brood {
  int children;

  PLAIT_HD void operator()(auto& job, Index, const Numbers& v) const {
    atomic_add(v[0], 1);
    for (int i = 0; i < children; ++i) job.spawn(Brood{0});
  }
};

TEST_P(Nested, RecordsThatIdleWorkersKeepDoNotCountAgainstTheLimit) {
  Context ctx = context({.threads = 4});
  EXPECT_EQ(run(ctx, {.jobs = 20'000}, Brood{19'999}, 1)[0], 20'000);
  EXPECT_THAT([&] { run(ctx, {.jobs = 20'000}, Brood{21'251}, 1); },
              ThrowsMessage<TaskError>(HasSubstr("JobLimits::jobs")));
}

TEST_P(Nested, TheTimelineShowsJobsByDepth) {
  const Timeline timeline;
  {
    Context ctx = context({.timeline = timeline});
    run<Gather>(ctx, {}, Grow{70, 1}, 1);
  }
  for (const char* row : {"\"depth 0\"", "\"depth 31\"", "\"depths 64 to 127\""}) {
    EXPECT_THAT(timeline.json(), HasSubstr(row + std::string(",\"cat\":\"jobs\"")));
  }
  EXPECT_THAT(timeline.json(), testing::Not(HasSubstr("depths 128")));
}

/// Spells a range's digits in order, by uneven thirds.
struct Spell {
  static constexpr int ways = 3;
  struct Number {
    std::uint64_t value, scale;
  };

  PLAIT_HD int split(const Range& whole, Range* parts, View<const int>) const {
    const Index cut = whole.begin + 1, middle = (cut + whole.end) / 2;
    parts[0] = {whole.begin, cut}, parts[1] = {cut, middle}, parts[2] = {middle, whole.end};
    return whole.size() > 1 ? 3 : 0;
  }
  PLAIT_HD Number leaf(const Range& part, View<const int> digits) const {
    return part.size() == 0 ? Number{0, 1}
                            : Number{static_cast<std::uint64_t>(digits[part.begin]), 11};
  }
  PLAIT_HD Number combine(const Range&, const Number* parts, int count, View<const int>) const {
    Number whole{0, 1};
    for (int i = 0; i < count; ++i)
      whole = {whole.value * parts[i].scale + parts[i].value, whole.scale * parts[i].scale};
    return whole;
  }
};

TEST_P(Nested, DivideAndConquerCombinesInOrder) {
  Context ctx = context({.threads = 4});
  for (const Index count : {1, 2, 20'000}) {
    std::vector<int> digits(count);
    std::uint64_t expected = 0;
    for (Index i = 0; i < count; ++i) expected = 11 * expected + (digits[i] = (i * i + 3) % 10);
    const auto result = ctx.array<Spell::Number>(1);
    divide_and_conquer(ctx, "spell", {}, Spell{}, Range{0, count}, result.write(),
                       ctx.borrow(digits).read());
    EXPECT_EQ((*ctx.access(result.read())).value, expected) << count;
  }
}

struct KindOf {
  PLAIT_HD Index operator()(Index i, Numbers v) const { return v[i] % 4 - 1; }
};
struct Negate {
  PLAIT_HD void operator()(Index i, Numbers v) const { v[i] = -v[i]; }
};
struct Scale {
  Index factor;
  PLAIT_HD void operator()(Index i, Numbers v) const { v[i] *= factor; }
};
struct SumIntoLast {
  PLAIT_HD void operator()(Numbers v) const {
    for (Index i = 0; i + 1 < v.size(); ++i) v[v.size() - 1] += v[i];
  }
};

TEST_P(Nested, ForkingByKindGivesEachItemItsBranchBeforeTheJoin) {
  Context ctx = context({.threads = 4});
  for (const Index count : {0, 1, 4096, 20'001}) {
    std::vector<Index> values(count + 1), expected(count + 1);
    for (Index i = 0; i < count; ++i) {
      values[i] = i * i % 1001 + 1;
      expected.back() += expected[i] = values[i] * std::array{1, -1, 7, 1}[values[i] % 4];
    }
    const auto array = ctx.borrow(values);
    fork_by_kind(ctx, "kinds", count, KindOf{}, Branches{Negate{}, Scale{7}}, SumIntoLast{},
                 array.update());
    ctx.wait();
    EXPECT_TRUE(values == expected) << count;
  }
}

}  // namespace
}  // namespace plait::test
