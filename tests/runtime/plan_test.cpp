// Random programs before the happens-before checker.
#include <gtest/gtest.h>

#include "runtime/harness/dry_run.hpp"
#include "runtime/harness/random.hpp"

namespace plait::test {
namespace {

/// With elements this large no two copies are joined, which would order their tasks.
constexpr Index huge_element = 1 << 20;

Log random_log(Index seed) {
  const Setting setting(seed);
  return dry_run(random_program(seed),
                 {.budget = setting.budget,
                  .lanes = setting.streams,
                  .element_size = seed % 3 == 0 ? huge_element : 4,
                  .eager = seed % 2 == 0,
                  .serial = setting.checked,
                  .keeps_history = setting.traced},
                 seed);
}

/// Of a program that never waits, with memory to spare.
Log unhindered_log(Index seed, int lanes) {
  return dry_run(random_program_without_waits(seed),
                 {.budget = 100'000, .lanes = lanes, .element_size = huge_element}, seed);
}

/// How many of 200 logs are refused once `plant` has spoiled them, and how many it spoiled.
template <class Plant>
std::pair<int, int> catches(Plant plant, std::string (*judge)(const Log&)) {
  int caught = 0, planted = 0;
  for (Index seed = 0; seed < 200; ++seed) {
    Log log = random_log(seed);
    Random random(seed);
    if (!plant(log, random)) continue;
    ++planted;
    caught += judge(log).empty() ? 0 : 1;
  }
  return {caught, planted};
}

/// Null if no item suits.
template <class Item>
Item* pick(std::vector<Item>& items, Random& random, const auto& suits) {
  Item* chosen = nullptr;
  Index seen = 0;
  for (Item& item : items) {
    if (suits(item) && random.one_in(++seen)) chosen = &item;
  }
  return chosen;
}

auto delete_one(Entry::Action action) {
  return [action](Log& log, Random& random) {
    Entry* entry = pick(log.entries, random, [&](const Entry& e) { return e.action == action; });
    if (entry != nullptr) log.entries.erase(log.entries.begin() + (entry - log.entries.data()));
    return entry != nullptr;
  };
}

TEST(RandomPlans, OrderEveryConflictAndFeedEveryRead) {
  const Range range = seeds(3000);
  for (Index seed = range.begin; seed < range.end; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Log log;
    ASSERT_NO_THROW(log = random_log(seed));
    ASSERT_EQ(find_race(log), "");
    ASSERT_EQ(find_stale_read(log), "");
  }
}

TEST(RandomPlans, LeaveIndependentTasksUnorderedWhileLanesAreFree) {
  const Range range = seeds(1000);
  for (Index seed = range.begin; seed < range.end; ++seed) {
    ASSERT_EQ(find_needless_order(unhindered_log(seed, 1000)), "") << "seed " << seed;
  }
}

TEST(Checker, RefusesPlansThatPutEverythingOnOneLane) {
  int refused = 0;
  for (Index seed = 0; seed < 100; ++seed) {
    refused += find_needless_order(unhindered_log(seed, 1)).empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 75);
}

// Some waits and copies are redundant, so not every loss is a fault.

TEST(Checker, CatchesADeletedWait) {
  const auto [caught, planted] = catches(delete_one(Entry::Action::wait), find_race);
  EXPECT_GT(caught, planted / 3);
}

TEST(Checker, CatchesADeletedRecord) {
  const auto [caught, planted] = catches(delete_one(Entry::Action::record), find_race);
  EXPECT_GT(caught, planted / 4);
}

TEST(Checker, CatchesADroppedCopy) {
  const auto drop = [](Log& log, Random& random) {
    Deed* copy = pick(log.deeds, random, [](const Deed& d) { return d.kind == Deed::Kind::copy; });
    if (copy != nullptr) *copy = {};
    return copy != nullptr;
  };
  const auto [caught, planted] = catches(drop, find_stale_read);
  EXPECT_GT(caught, planted / 2);
}

TEST(Checker, CatchesAPlanThatPassesItsBudget) {
  const auto shrink = [](Log& log, Random&) { return (log.budget /= 2) < 30; };
  const auto [caught, planted] = catches(shrink, find_race);
  EXPECT_GT(caught, planted / 2);
}

}  // namespace
}  // namespace plait::test
