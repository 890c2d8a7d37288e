#include "plait/runtime/schedule/brief_tasks.hpp"

#include "plait/runtime/plan/lanes.hpp"
#include "runtime/harness/rig.hpp"

namespace plait::test {
namespace {

using namespace detail;
using enum BriefTasks::Advice;

class BriefKinds : public testing::Test {
 protected:
  Operation& task(const Label& label, Index size = 1) {
    Operation& operation = pool_.acquire(Kind::task, Place::lane, label);
    operation.id = ++last_id_;
    operation.body = &body_;
    operation.uses.push_back({.box = Extents(size).box});
    return operation;
  }

  /// Issues tasks of one kind until one is timed, and reports `seconds` for it.
  void teach(const char* name, double seconds) {
    for (int count = 0; count < 1000; ++count) {
      Operation& next = task(name);
      if (brief_.consider(next) != time_it) continue;
      next.seconds = seconds;
      return brief_.learn(next);
    }
    FAIL() << "no task was timed";
  }

  BriefTasks brief_;

 private:
  OperationPool pool_;
  LoopBody<std::false_type, decltype([](Index) {})> body_{{0, 1}, {}};
  OperationId last_id_ = 0;
};

TEST_F(BriefKinds, AreOnlyThoseThatWereTimedAsBrief) {
  teach("short", 5e-6);
  teach("long", 200e-6);
  EXPECT_EQ(brief_.consider(task("short")), express);
  EXPECT_EQ(brief_.consider(task("long")), spread);
  EXPECT_EQ(brief_.consider(task("other")), spread);
  EXPECT_EQ(brief_.consider(task("short", 1000)), spread);
  EXPECT_EQ(brief_.consider(task({"short", Priority::urgent})), spread);
}

TEST(BriefBodies, DifferIfTheirArgumentsOrRangesDo) {
  const auto loop = [](Index count, int argument) {
    const auto function = [argument](Index) { return argument; };
    return LoopBody<std::false_type, decltype(function)>({0, count}, function).likeness();
  };
  EXPECT_EQ(loop(5, 1), loop(5, 1));
  EXPECT_NE(loop(5, 1), loop(5, 2));
  EXPECT_NE(loop(5, 1), loop(6, 1));
}

TEST_F(BriefKinds, AreForgottenAfterAPause) {
  teach("short", 5e-6);
  brief_.forget();
  EXPECT_EQ(brief_.consider(task("short")), spread);
}

TEST_F(BriefKinds, AreSpreadForAWhileOnceTheExpressLaneHasFallenBehind) {
  teach("short", 5e-6);
  brief_.give_up();
  int count = 0;
  while (count < 100'000 && brief_.consider(task("short")) == spread) ++count;
  EXPECT_GT(count, 1000);
  EXPECT_LT(count, 100'000);
}

TEST_F(BriefKinds, KeepTheExpressLaneToThemselves) {
  Lanes lanes(2);
  Operation &first = task("short"), &second = task("long");
  EXPECT_NE(lanes.express(), lanes.choose(second));
  lanes.place(first, lanes.express());
  second.after.push_back(first.ref());
  EXPECT_NE(lanes.choose(second), lanes.express());
}

PLAIT_SUITE_ON_GPUS(BurstRendezvous);

TEST_P(BurstRendezvous, OfTinyTasksLeavesLongOnesConcurrentAndEveryChainInOrder) {
  Rig rig(GetParam(), {.streams = 1000});  // so that no stream is ever shared for want of more
  constexpr Index chains = 40, links = 15;
  const auto words = rig->array<Word>(chains);
  const auto first = rig.scalar(), second = rig.scalar();
  const Flag one = rig.flag(), other = rig.flag();
  for (int round = 0; round < 5; ++round) {
    rig.fill(words.write(), 0);
    for (Index i = 0; i < chains * links; ++i) {
      const Index chain = i % chains;
      rig.append(words.update({chain, chain + 1}), i / chains % 2 + 1);
      if (round == 4 && i == 300) rig.meet(one, other, first.update());
      if (round == 4 && i == 500) rig.meet(other, one, second.update());
    }
  }
  Word expected = 0;
  for (Index link = 0; link < links; ++link) expected = 10 * expected + link % 2 + 1;
  EXPECT_EQ(rig.values(words.read()), Words(chains, expected));
}

}  // namespace
}  // namespace plait::test
