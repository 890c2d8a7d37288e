#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "plait/runtime/context.hpp"
#include "runtime/harness/dense.hpp"
#include "support/simulated_gpu.hpp"

namespace plait::test {

enum class BackEnd : std::uint8_t { cpu, simulated, gpu };

/// Ends the process, saying `what`, unless it is called again within a minute.
void restart_watchdog(const std::string& what);

/// A signal among the test's thread, tasks and kernels.
class Flag {
 public:
  void raise() const;
  bool raised() const;
  /// Gives up after some seconds, which fails the test.
  void await() const;

 private:
  friend class Rig;
  Flag(int* value, int* late) : value_(value), late_(late) {}

  int* value_;
  int* late_;
};

/// A context on one back end, and tasks that run on any. When it goes it checks that no wait timed
/// out, and that the simulated GPU kept to the budget and has nothing left.
class Rig {
 public:
  /// It has four threads unless `options` say otherwise.
  explicit Rig(BackEnd back_end, ContextOptions options = {}, std::uint64_t seed = 1);
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  Context* operator->() const { return context_.get(); }
  /// Null on the CPU.
  detail::Gpu* gpu() const { return gpu_; }
  /// Only the simulated GPU keeps it.
  Ledger& ledger() const { return *ledger_; }

  // Memory that lives as long as the rig.
  Flag flag();
  /// Plain memory on the CPU.
  Word* pinned(Index count);
  Word* on_device(Index count);

  // The user's side of a GPU.
  Stream stream();
  void synchronize_stream();
  void copy(const Word* from, Word* to, Index count);
  void launch(Stream stream, const Job& job);
  static Meet meeting(Flag raise, Flag await) { return {raise.value_, await.value_, await.late_}; }

  /// A task that does the job `make(views...)`, on the GPU if there is one.
  template <class Make, class... T>
  Task task(const Label& label, const Make& make, const Access<T>&... accesses) {
    return context_->on_either(
        label, [make](View<T>... views) { run(make(views...)); },
        [this, make](Stream lane, View<T>... views) { launch(lane, make(views...)); }, accesses...);
  }
  static void run(const Job& job);

  /// to = value
  Task fill(const Access<Word>& to, Word value, const Label& label = "fill");
  /// to = 10 * to + digit, so the result spells the order of the tasks.
  Task append(const Access<Word>& to, Word digit, const Label& label = "append");
  /// to += from
  Task add(const Access<Word>& to, const Access<const Word>& from, const Label& label = "add");
  /// to = from
  Task assign(const Access<Word>& to, const Access<const Word>& from);
  /// A task whose body throws std::range_error("no luck").
  Task fail(const Access<Word>& access, const Label& label = "unlucky");
  /// These raise one flag and await another; the first on the GPU if there is one.
  Task meet(Flag raise, Flag await, const Access<Word>& access, const Label& label = "meet");
  Task meet_on_host(Flag raise, Flag await, const Access<Word>& access);
  /// Keeps later tasks on these elements from starting until the flag returned is raised.
  Flag hold(const Access<Word>& access);

  /// By a scoped access, in memory order.
  Words values(const Access<const Word>& access);
  /// An array of one element, which is 0 and already where the rig's tasks run.
  Array<Word> scalar();

 private:
  const std::shared_ptr<Ledger> ledger_ = std::make_shared<Ledger>();
  detail::Gpu* gpu_ = nullptr;
  SimulatedGpu* simulated_ = nullptr;
  std::unique_ptr<Context> context_;
  std::vector<std::shared_ptr<void>> pinned_;
  std::vector<void*> on_device_;
  Index bytes_on_device_ = 0;
  Stream stream_ = nullptr;
  int* flags_ = nullptr;  // the first is raised by whoever gives up waiting
  int flags_used_ = 1;
};

/// The message of the `Expected` that `call` throws; if there is none, the test fails.
template <class Expected, class Call>
std::string thrown(const Call& call) {
  try {
    call();
  } catch (const Expected& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

/// For EXPECT_PRED2.
inline bool says(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

/// Its tests' names end in the back end's. Those for "gpu" are skipped where there is none.
class BackEndTest : public ::testing::TestWithParam<BackEnd> {
 protected:
  void SetUp() override;
  static bool simulated() { return GetParam() == BackEnd::simulated; }
  /// Runs `test` in a new process on a real GPU, which is of no use after a fault.
  static void in_isolation(const std::function<void()>& test);
};

std::string back_end_suffix(const ::testing::TestParamInfo<BackEnd>& info);

}  // namespace plait::test

#define PLAIT_SUITE(suite, ...)  \
  struct suite : BackEndTest {}; \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values(__VA_ARGS__), back_end_suffix)
#define PLAIT_SUITE_ON_ALL(suite) PLAIT_SUITE(suite, BackEnd::cpu, BackEnd::simulated, BackEnd::gpu)
#define PLAIT_SUITE_ON_GPUS(suite) PLAIT_SUITE(suite, BackEnd::simulated, BackEnd::gpu)

#define EXPECT_THROW_SAYING(statement, Expected, part) \
  EXPECT_PRED2(says, thrown<Expected>([&] { statement; }), part)
