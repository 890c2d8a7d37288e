// Random programs on whole contexts, against running their tasks in order.
#include <optional>

#include "runtime/harness/interpreter.hpp"

namespace plait::test {
namespace {

/// Expects `run(interpreter, seed)` to find no difference for any seed.
void expect_no_difference(BackEnd back_end, Range range,
                          const std::function<std::string(Interpreter&, Index)>& run) {
  std::optional<Interpreter> interpreter;
  for (Index seed = range.begin; seed < range.end && !testing::Test::HasFailure(); ++seed) {
    const std::string name = "seed " + std::to_string(seed);
    SCOPED_TRACE(name);
    if (!interpreter) interpreter.emplace(back_end, Setting(seed), seed);
    restart_watchdog(name);
    ASSERT_NO_THROW(EXPECT_EQ(run(*interpreter, seed), ""));
    if ((seed + 1) % Setting::programs == 0) interpreter.reset();
  }
}

PLAIT_SUITE_ON_ALL(RandomPrograms);

TEST_P(RandomPrograms, EqualSequentialExecution) {
  expect_no_difference(GetParam(), seeds(2000), [](Interpreter& interpreter, Index seed) {
    return interpreter.run(random_program(seed));
  });
}

TEST_P(RandomPrograms, LoseOnlyWhatAThrowingTaskSpoils) {
  const Index count = GetParam() == BackEnd::gpu ? 200 : 800;
  expect_no_difference(GetParam(), seeds(count), [](Interpreter& interpreter, Index seed) {
    Program program = random_program_without_waits(seed);
    for (Instruction& instruction : program) instruction.throws = instruction.salt % 16 == 0;
    return interpreter.run_with_failures(program);
  });
}

TEST(SimulatedPrograms, LoseOnlyWhatAFailedAllocationSpoils) {
  expect_no_difference(BackEnd::simulated, seeds(800), [](Interpreter& interpreter, Index seed) {
    Ledger& ledger = interpreter.rig().ledger();
    ledger.refused_allocation = ledger.allocations + 1 + seed % 8;
    return interpreter.run_with_failures(random_program_without_waits(seed));
  });
}

TEST(Simulator, CatchesADroppedCopy) {
  Interpreter interpreter(BackEnd::simulated, Setting(0), 1);
  Ledger& ledger = interpreter.rig().ledger();
  int caught = 0;
  for (Index seed = 0; seed < Setting::programs; ++seed) {
    ledger.ignored_copy = ledger.uploads + ledger.downloads + ledger.device_copies + 1 + seed % 16;
    caught += interpreter.run(random_program(seed)).empty() ? 0 : 1;
  }
  EXPECT_GT(caught, Setting::programs / 4);  // some values are overwritten before they are read
}

TEST(Simulator, CatchesADeletedWait) {
  int caught = 0;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Rig rig(BackEnd::simulated, {}, seed);
    const Array<Word> a = rig.scalar(), b = rig.scalar();
    rig.ledger().ignored_wait = rig.ledger().waits + 1;
    const Flag launched = rig.flag(), filled = rig.flag();
    rig.meet(rig.flag(), launched, a.update());
    rig.fill(a.write(), 1);
    rig.meet(filled, filled, a.update());
    const auto add_and_release = [launched](View<Word> to, View<const Word> from) {
      launched.raise();
      return Blend{to, 1, 0, from};
    };
    // As the priorities differ, so do the streams.
    rig.task({"add", Priority::high}, add_and_release, b.update(), a.read());
    caught += rig.values(b.read()) != Words{1} ? 1 : 0;
    while (!filled.raised()) rig.synchronize_stream();  // or `a` would be freed too early as well
  }
  EXPECT_GT(caught, 10);
}

}  // namespace
}  // namespace plait::test
