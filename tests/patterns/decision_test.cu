// Loops and branches that the device decides.
#include <gmock/gmock.h>

#include "plait/patterns/nested/jobs.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Number = View<int>;

struct MultiplyAdd {
  int factor, term;
  PLAIT_HD void operator()(Index, Number x) const { *x = *x * factor + term; }
};
struct Halve {
  PLAIT_HD void operator()(Index, Number x) const { *x /= 2; }
};
struct IsOdd {
  PLAIT_HD void operator()(Index, View<const int> x, Number flag) const { *flag = *x % 2; }
};
struct IsNotOne {
  PLAIT_HD void operator()(Index, View<const int> x, Number flag) const { *flag = *x - 1; }
};

class Decisions : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;
    holder_ = std::make_unique<Holder>();
    ctx_ = &holder_->own;
  }

  Array<int> scalar(int value) {
    Array<int> array = ctx_->array<int>(1);
    ctx_->set(array, value);
    return array;
  }
  int value_of(const Array<int>& array) { return *ctx_->access(array.read()); }

  /// Counts the steps of Collatz's sequence from `x` down to 1.
  void submit_collatz(const Array<int>& x, const Array<int>& steps) {
    Context& ctx = *ctx_;
    const auto go_on = ctx.array<int>(1), odd = ctx.array<int>(1);
    ctx.set(steps, 0);
    ctx.for_each("test", 1, IsNotOne{}, x.read(), go_on.write());
    ctx.repeat_while("collatz", go_on, [&] {
      ctx.for_each("parity", 1, IsOdd{}, x.read(), odd.write());
      ctx.only_if(
          "step", odd, [&] { ctx.for_each("up", 1, MultiplyAdd{3, 1}, x.update()); },
          [&] { ctx.for_each("down", 1, Halve{}, x.update()); });
      ctx.for_each("count", 1, MultiplyAdd{1, 1}, steps.update());
      ctx.for_each("test", 1, IsNotOne{}, x.read(), go_on.write());
    });
  }

  struct Holder {
    Context own = context();
  };
  std::unique_ptr<Holder> holder_;
  Context* ctx_ = nullptr;
};
PLAIT_TEST_ON_EVERY_DEVICE(Decisions);

TEST_P(Decisions, NestAndMayRunNoRound) {
  const auto steps = scalar(-1);
  for (const auto& [start, expected] : {std::pair{27, 111}, {1, 0}, {6, 8}}) {
    submit_collatz(scalar(start), steps);
    EXPECT_EQ(value_of(steps), expected) << start;
  }
}

TEST_P(Decisions, CanBeRecordedAndReplayed) {
  const auto x = scalar(0), steps = scalar(-1);
  const Recording recording = ctx_->record([&] { submit_collatz(x, steps); });
  for (const auto& [start, expected] : {std::pair{97, 118}, {7, 16}}) {
    ctx_->set(x, start);
    ctx_->replay(recording);
    EXPECT_EQ(value_of(steps), expected) << start;
  }
}

TEST_P(Decisions, LeaveWhatASkippedBranchWouldWrite) {
  for (const int flag : {0, -5}) {
    std::vector<int> value{3};
    const auto array = ctx_->borrow(value);
    ctx_->only_if("maybe", scalar(flag), [&] { ctx_->set(array, 8); });
    ctx_->only_if("nothing", scalar(flag), [] {});
    ctx_->wait();
    EXPECT_EQ(value[0], flag != 0 ? 8 : 3);
  }
}

/// Adds 2 to the power of `*levels` to the total, one leaf at a time.
struct CountLeaves {
  PLAIT_HD void operator()(auto& job, Index, View<const int> levels, Number total) const {
    if (job.depth() == *levels) atomic_add(*total, 1);
    if (job.depth() < *levels) job.spawn(*this), job.spawn(*this);
  }
};

TEST_P(Decisions, HoldNestedWorkAndReportItsLimits) {
  const auto total = scalar(0);
  const auto count_down = [&](const JobLimits& limits) {
    const auto levels = scalar(10);
    ctx_->repeat_while("rounds", levels, [&] {
      run_jobs(*ctx_, "leaves", limits, CountLeaves{}, 1, levels.read(), total.update());
      ctx_->for_each("lower", 1, MultiplyAdd{1, -1}, levels.update());
    });
  };
  count_down({});
  EXPECT_EQ(value_of(total), 2046);
  count_down({.jobs = 8});  // which only the last rounds keep to
  EXPECT_THAT([&] { ctx_->wait(); },
              ThrowsMessage<TaskError>(HasSubstr("'leaves' failed: more than 8 jobs")));
}

/// Clears the flag, if it gets that much memory.
struct ClearWithMemory {
  PLAIT_HD void operator()(auto& job, Index, View<const int> count, Number flag) const {
    if (job.template allocate<int>(*count) != nullptr) *flag = 0;
  }
};

TEST_P(Decisions, EndWhenTheirTreesFailAndStartAfreshAtTheNextReplay) {
  const auto flag = scalar(1), count = scalar(1000);
  const Recording recording = ctx_->record([&] {
    ctx_->repeat_while("loop", flag, [&] {
      for (const char* name : {"first", "second"}) {
        run_jobs(*ctx_, name, {.pool_bytes = 1024}, ClearWithMemory{}, 1, count.read(),
                 flag.update());
      }
    });
  });
  ctx_->replay(recording);
  EXPECT_THAT([&] { ctx_->wait(); }, ThrowsMessage<TaskError>(HasSubstr("'first' failed")));
  ctx_->set(count, 2);
  ctx_->set(flag, 1);
  ctx_->replay(recording);
  EXPECT_EQ(value_of(flag), 0);
}

TEST_P(Decisions, RefuseWhatCannotGoInsideByName) {
  const auto flag = scalar(1), other = scalar(1);
  const auto loop = [&](const std::function<void()>& inside) {
    return [&, inside] { ctx_->repeat_while("loop", flag, inside); };
  };
  EXPECT_THAT(loop([&] { ctx_->set(other, 0); }),
              ThrowsMessage<std::invalid_argument>(HasSubstr("never end")));
  EXPECT_THAT(loop([&] { ctx_->wait(); }), ThrowsMessage<std::logic_error>(HasSubstr("wait")));
  if (ctx_->has_gpu()) {
    const auto with_host_task = [&] {
      ctx_->set(flag, 0);
      ctx_->on_host("print", [] {});
    };
    EXPECT_THAT(loop(with_host_task), ThrowsMessage<std::invalid_argument>(HasSubstr("'print'")));
  }
  EXPECT_EQ(value_of(flag), 1);
}

}  // namespace
}  // namespace plait::test
