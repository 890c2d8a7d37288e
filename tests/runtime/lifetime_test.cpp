// What dropping a handle waits for.
#include <thread>

#include "runtime/harness/rig.hpp"

namespace plait::test {
namespace {

PLAIT_SUITE_ON_ALL(Dropping);

TEST_P(Dropping, TheBorrowedHandleWaitsEvenIfABodyHoldsACopy) {
  Rig rig(GetParam());
  Words values{0};
  {
    const auto array = rig->borrow(values);
    const auto slow = [array](View<Word>) {
      std::this_thread::sleep_for(std::chrono::milliseconds(30));
    };
    rig->on_host("slow", slow, array.update());
    rig.append(array.update(), 1);
  }
  EXPECT_EQ(values, Words{1});
}

TEST(DroppingDeathTest, AnArrayWhoseTaskWaitsForOnesOwnAccessSaysSo) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto drop = [] {
    Rig rig(BackEnd::cpu);
    Words values{0};
    const auto held = rig.scalar();
    const auto access = rig->access(held.write());
    rig.add(rig->borrow(values).update(), held.read());
  };
  EXPECT_DEATH(drop(), "would wait for ever");
}

}  // namespace
}  // namespace plait::test
