// Copies, the budget, and the user's memory and streams.
#include <numeric>

#include "runtime/harness/rig.hpp"

namespace plait::test {
namespace {

constexpr Index word = sizeof(Word);

Words counting(Index count) {
  Words values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

PLAIT_SUITE_ON_ALL(Arrays);

TEST_P(Arrays, ThatAreBorrowedHaveTheirResultsWhenTheLastHandleGoes) {
  Rig rig(GetParam());
  Words values{1, 2};
  rig.append(rig->borrow(values).update(), 3);
  EXPECT_EQ(values, (Words{13, 23}));
}

TEST_P(Arrays, ThatAreBorrowedMayBeChangedByTheUserBetweenWaits) {
  Rig rig(GetParam());
  Words input{1}, sum{0};
  const auto in = rig->borrow(std::as_const(input)), same = rig->borrow(std::as_const(input));
  const auto out = rig->borrow(sum);
  for (input[0] = 1; input[0] <= 100; input[0] *= 10) {
    rig.add(out.update(), in.read());
    rig.add(out.update(), same.read());
    rig->wait();
  }
  EXPECT_EQ(sum, Words{222});
}

TEST_P(Arrays, MayBeEmpty) {
  Rig rig(GetParam());
  Words none;
  const auto owned = rig->array<Word>({3, 0}), borrowed = rig->borrow(none);
  rig.add(borrowed.update(), owned.read()).wait();
  rig->wait(owned);
  EXPECT_EQ(rig.values(owned.read()), Words{});
}

TEST_P(Arrays, OfOneElementCanBeSet) {
  Rig rig(GetParam());
  Words sums{0, 0};
  const auto scalar = rig->array<Word>(1), out = rig->borrow(sums);
  for (const Word value : {1, 20, 300}) {
    rig->set(scalar, value);
    rig.add(out.update(), scalar.read());
  }
  rig->wait();
  EXPECT_EQ(sums, (Words{321, 321}));
}

PLAIT_SUITE_ON_GPUS(Copies);

/// Updates one box on the GPU, and expects it to change and nothing else.
void expect_round_trip(Rig& rig, Word* memory, const Extents& extents, const Box& box) {
  Words expected = counting(extents.box.size());
  std::ranges::copy(expected, memory);
  const View<Word> model(binding_of(expected.data(), extents.box, box));
  for (Index i = 0, count = box.size(); i < count; ++i) {
    Word& value = Point(box, i).in(model);
    value = value * 10 + 7;
  }
  rig.append(rig->borrow(memory, extents).update(box[0], box[1], box[2], box[3]), 7);
  EXPECT_TRUE(std::ranges::equal(expected, std::span(memory, expected.size()))) << to_string(box);
}

TEST_P(Copies, MoveExactlyTheirBoxWhicheverAxesAreCut) {
  const Extents extents(7, 5, 4, 3);
  Words pageable(extents.box.size());
  // With the small budget the device holds only the box, so the two layouts differ.
  for (const Index budget : {Index{0}, extents.box.size() * word}) {
    Rig rig(GetParam(), {.device_memory = budget});
    for (Word* memory : {pageable.data(), rig.pinned(extents.box.size())}) {
      for (int cut = 0; cut < 16; ++cut) {
        Box box = extents.box;
        for (int axis = 0; axis < max_axes; ++axis) box[axis].begin = cut >> axis & 1;
        expect_round_trip(rig, memory, extents, box);
      }
    }
  }
}

TEST_P(Copies, MayBeLargerThanTheStagingBuffers) {
  Rig rig(GetParam());
  Words pageable(900'000);
  expect_round_trip(rig, pageable.data(), 900'000, Box{{{1, 899'999}, {0, 1}, {0, 1}, {0, 1}}});
  expect_round_trip(rig, pageable.data(), {300'000, 3},
                    Box{{{1, 300'000}, {0, 3}, {0, 1}, {0, 1}}});
  expect_round_trip(rig, pageable.data(), {100, 100, 30, 3},
                    Box{{{1, 100}, {1, 100}, {1, 30}, {0, 3}}});
}

TEST(SimulatedCopies, AreMadeOnlyOfWhatATaskLacks) {
  Rig rig(BackEnd::simulated);
  Words values(100);
  const auto array = rig->borrow(values);
  const auto sum = rig->array<Word>(100);
  const auto words_moved_up_and_down = [&](const Task& after) {
    after.wait();
    return std::pair(rig.ledger().uploaded_bytes.exchange(0) / word,
                     rig.ledger().downloaded_bytes.exchange(0) / word);
  };
  const auto look = [&](Range range) {
    return rig->on_host("look", [](View<const Word>) {}, array.read(range));
  };
  using Moved = std::pair<Index, Index>;
  EXPECT_EQ(words_moved_up_and_down(rig.fill(sum.write(), 0)), Moved(0, 0));
  EXPECT_EQ(words_moved_up_and_down(rig.fill(array.write({0, 10}), 1)), Moved(0, 0));
  EXPECT_EQ(words_moved_up_and_down(rig.add(sum.update({0, 30}), array.read({0, 30}))),
            Moved(20, 0));
  EXPECT_EQ(words_moved_up_and_down(rig.add(sum.update({0, 35}), array.read({0, 35}))),
            Moved(5, 0));
  EXPECT_EQ(words_moved_up_and_down(look({6, 100})), Moved(0, 4));
  EXPECT_EQ(words_moved_up_and_down(look({6, 100})), Moved(0, 0));
  rig->wait();
  EXPECT_EQ(words_moved_up_and_down({}), Moved(0, 6));
  rig->wait();
  EXPECT_EQ(words_moved_up_and_down({}), Moved(0, 0));
}

TEST(SimulatedCopies, StagePageableMemoryAndUsePinnedMemoryAsItIs) {
  Rig rig(BackEnd::simulated);
  constexpr Index count = 600'000;
  Word* pinned = rig.pinned(count);
  const Index blocks = rig.ledger().live_pinned;
  rig.append(rig->borrow(pinned, count).update(), 1);
  EXPECT_EQ(rig.ledger().uploads, 1);
  EXPECT_EQ(rig.ledger().downloads, 1);
  EXPECT_EQ(rig.ledger().live_pinned, blocks);

  Words pageable(count);
  rig.append(rig->borrow(pageable).update(), 1);
  EXPECT_GT(rig.ledger().live_pinned, blocks);
  EXPECT_EQ(rig.ledger().pageable_bytes, 0);
}

TEST(SimulatedCopies, GoOnWhenNoMemoryCanBePinned) {
  Rig rig(BackEnd::simulated);
  rig.ledger().out_of_pinned_memory = true;
  Words pageable(600'000);
  expect_round_trip(rig, pageable.data(), {1000, 600}, Box{{{1, 1000}, {0, 600}, {0, 1}, {0, 1}}});
  EXPECT_NO_THROW(rig->wait());
  EXPECT_THROW(rig->access(rig->array<Word>(1, {.pinned = true}).write()), OutOfMemory);
}

PLAIT_SUITE_ON_GPUS(Budget);

TEST_P(Budget, EvictsArraysAndBringsThemBack) {
  Rig rig(GetParam(), {.device_memory = 250 * word});
  EXPECT_EQ(rig->device_budget(), 250 * word);
  std::vector<Array<Word>> arrays;
  for (Word i = 0; i < 5; ++i) rig.fill(arrays.emplace_back(rig->array<Word>(100)).write(), i);
  for (const auto& array : arrays) rig.append(array.update(), 9);
  for (Word i = 0; i < 5; ++i) EXPECT_EQ(rig.values(arrays[i].read()), Words(100, 10 * i + 9));
}

TEST_P(Budget, LetsSlabsWithHalosSweepAnArrayThatDoesNotFit) {
  constexpr Index width = 10, height = 64, slab = 4;
  Rig rig(GetParam(), {.device_memory = 4 * slab * width * word});
  const Words input = counting(width * height);
  Words output(input.size());
  const auto in = rig->borrow(input.data(), {width, height});
  const auto out = rig->borrow(output.data(), {width, height});
  for (Index y = 0; y < height; y += slab) {
    const Range halo{greater(y - 1, 0), lesser(y + slab + 1, height)};
    rig.assign(out.write(all, {y, y + slab}), in.read(all, halo));
  }
  rig->wait();
  EXPECT_EQ(output, input);
  if (simulated()) {
    EXPECT_EQ(rig.ledger().uploaded_bytes, width * height * word) << "halos stay on the device";
  }
}

TEST_P(Budget, RefusesATaskThatCannotFitAndServesTheNext) {
  Rig rig(GetParam(), {.device_memory = 50 * word});
  const auto array = rig->array<Word>(100);
  EXPECT_THROW_SAYING(rig.fill(array.write(), 1, "greedy"), OutOfMemory,
                      "task 'greedy' needs 400 bytes on the GPU but the budget is 200");
  rig.fill(array.write({0, 50}), 2);
  EXPECT_EQ(rig.values(array.read({0, 50})), Words(50, 2));
}

TEST(SimulatedBudget, IsNineTenthsOfTheFreeMemoryByDefault) {
  const Rig rig(BackEnd::simulated);
  EXPECT_EQ(rig->device_budget(), SimulatedGpu::memory_bytes / 10 * 9);
}

TEST(SimulatedBudget, EvictsWhatWasUsedLongestAgo) {
  Rig rig(BackEnd::simulated, {.device_memory = 200 * word});
  const auto often = rig->array<Word>(100);
  rig.fill(often.write(), 0);
  std::vector<Array<Word>> others;
  for (int i = 0; i < 4; ++i) {
    rig.fill(others.emplace_back(rig->array<Word>(100)).write(), 1);
    rig.append(often.update(), 1);
  }
  rig->wait();
  EXPECT_EQ(rig.ledger().uploads, 0);
}

PLAIT_SUITE_ON_GPUS(AdoptedMemory);

TEST_P(AdoptedMemory, IsUsedInPlaceAndCostsNoBudget) {
  Rig rig(GetParam(), {.device_memory = 1});
  Word* device = rig.on_device(100);
  const auto array = rig->adopt(device, 100);
  const Word* seen = nullptr;
  rig->on_stream(
      "look", [&](Stream, View<Word> view) { seen = view.data(); }, array.update({3, 9}));
  rig->wait();
  EXPECT_EQ(seen, device + 3);
  EXPECT_EQ(rig.ledger().uploads + rig.ledger().downloads + rig.ledger().device_copies, 0);
}

TEST_P(AdoptedMemory, PassesBetweenTheUsersStreamAndTasksWithNoWait) {
  Rig rig(GetParam());
  constexpr Index count = 10'000;
  Word* device = rig.on_device(count);
  Word* host = rig.pinned(count);
  const View<Word> view(binding_of(device, Extents(count).box, Extents(count).box));
  rig.launch(rig.stream(), Blend{view, 0, 1});
  const auto array = rig->adopt(device, count, rig.stream());
  rig.append(array.update(), 2);
  rig->for_each("host", count, [](Index i, View<Word> v) { v[i] = v[i] * 10 + 3; }, array.update());
  rig->hand_over(array, rig.stream());
  rig.launch(rig.stream(), Blend{view, 10, 4});
  rig->follow(rig.stream(), array);
  rig.append(array.update(), 5);
  rig->hand_over(array, rig.stream());
  rig.copy(device, host, count);
  rig.synchronize_stream();
  EXPECT_EQ(Words(host, host + count), Words(count, 12345));
}

TEST_P(AdoptedMemory, IsHandedOverWhileItsKernelStillRunsInARendezvous) {
  Rig rig(GetParam());
  Word* device = rig.on_device(1);
  Word* host = rig.pinned(1);
  const auto array = rig->adopt(device, 1, rig.stream());
  rig.fill(array.write(), 1).wait();
  const Flag release = rig.flag();
  const Task kernel = rig.meet(rig.flag(), release, array.update());
  rig.append(array.update(), 2);
  rig->hand_over(array, rig.stream());
  rig.copy(device, host, 1);
  EXPECT_FALSE(kernel.done());
  release.raise();
  rig.synchronize_stream();
  EXPECT_EQ(*host, 12);
}

TEST_P(AdoptedMemory, IsNotHandedOverAfterAFailure) {
  Rig rig(GetParam());
  const auto array = rig->adopt(rig.on_device(1), 1);
  rig.fail(array.update());
  EXPECT_THROW_SAYING(rig->hand_over(array, rig.stream()), TaskError, "unlucky");
  EXPECT_NO_THROW(rig->wait());
}

}  // namespace
}  // namespace plait::test
