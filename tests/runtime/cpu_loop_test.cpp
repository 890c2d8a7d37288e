// Loops that g++ compiled, which run on the CPU whatever the device.
#include <gmock/gmock.h>

#include <regex>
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

TEST(Views, NumberTheElementsOfASlabAsTheWholeArrayDoes) {
  for (const bool check : {false, true}) {
    Context ctx = make_context({.check = check}, nullptr);
    std::vector<int> values(24), expected(24);
    std::fill_n(expected.begin() + 8, 8, 1);
    const auto array = ctx.borrow(values.data(), {4, 6});
    const auto set = [](Index i, View<int> view) { view[i] = 1; };
    ctx.for_each("slab", {8, 16}, set, array.update(all, {2, 4}));
    ctx.wait();
    EXPECT_EQ(values, expected);
    if (!check) continue;
    ctx.for_each("column", {0, 1}, set, array.update({0, 1}));
    EXPECT_THROW(ctx.wait(), TaskError);
  }
}

TEST(Views, NameOneWholeIndexWhenManyThreadsStray) {
  Context ctx = make_context({.check = true}, nullptr);
  std::vector<int> values(4);
  const auto look = [](Index i, View<const int> view) { static_cast<void>(view(i, i)); };
  ctx.for_each("diagonal", {2, 100'000}, look, ctx.borrow(values.data(), {2, 2}).read());
  const auto is_diagonal = [](const std::string& message) {
    return std::regex_search(message, std::regex(R"(index \D(\d+), \1\D)"));
  };
  EXPECT_THAT([&] { ctx.wait(); }, testing::ThrowsMessage<TaskError>(testing::Truly(is_diagonal)));
}

}  // namespace
}  // namespace plait::test
