// Loops that g++ compiled, which run on the CPU whatever the device.
#include <vector>

#include "support/back_ends.hpp"

namespace plait::test {
namespace {

class CpuLoops : public DeviceTest {};
PLAIT_TEST_ON_EVERY_DEVICE(CpuLoops);

TEST_P(CpuLoops, VisitEachIndexOfTheirRangeOnce) {
  Context ctx = context();
  for (const Index count : {0, 1, 2, 1000}) {
    std::vector<int> visits(count + 2), expected(count + 2, 1);
    expected.front() = expected.back() = 0;
    const auto array = ctx.borrow(visits);
    ctx.for_each(
        "visit", Range{1, count + 1}, [](Index i, View<int> v) { ++v[i]; }, array.update());
    ctx.wait();
    EXPECT_EQ(visits, expected);
  }
}

}  // namespace
}  // namespace plait::test
