// Boxes, maps of them and copies of them, against brute force.
#include <gtest/gtest.h>

#include <numeric>

#include "plait/runtime/backend/transfer.hpp"
#include "plait/runtime/plan/box_map.hpp"
#include "runtime/harness/dense.hpp"
#include "runtime/harness/random.hpp"

namespace plait::test {
namespace {

using detail::BoxMap;
using detail::Transfer;

void for_elements(const View<Word>& view, const Box& box, const auto& function) {
  for (Index i = 0; i < box.size(); ++i) function(Point(box, i).in(view));
}

TEST(Boxes, OverlapOnlyIfTheyDoAlongEveryAxis) {
  const Box a = Extents(4, 4).box, beside{{{4, 6}, {0, 4}, {0, 1}, {0, 1}}};
  const Box diagonal{{{5, 6}, {5, 6}, {0, 1}, {0, 1}}};
  EXPECT_TRUE(overlap(a, Extents(1, 9).box));
  EXPECT_FALSE(overlap(a, beside));
  EXPECT_FALSE(overlap(a, diagonal));  // two negative lengths must not make a positive size
  EXPECT_EQ(to_string(hull(a, diagonal)), "[0, 6) x [0, 6)");
  EXPECT_EQ(to_string(Extents(1, 1, 2).box), "[0, 1) x [0, 1) x [0, 2)");
}

TEST(BoxMaps, AgreeWithAValueForEachElement) {
  for (Index seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Random random(seed);
    const Box bounds = random.part_of(random.shape());
    BoxMap<Word> map(bounds, 1);
    Words values(bounds.size(), 1);
    const View<Word> model(binding_of(values.data(), bounds, bounds));
    for (int step = 0; step < 20; ++step) {
      const Box box = random.part_of(bounds);
      const auto value = static_cast<Word>(random.below(3));
      if (random.one_in(2)) {
        map.assign(box, value);
        for_elements(model, box, [&](Word& element) { element = value; });
      } else {
        map.update(box, [&](const Box&, Word& old) { old += value; });
        for_elements(model, box, [&](Word& element) { element += value; });
      }
      if (random.one_in(4)) map.merge(random.part_of(bounds));

      const Box part = random.part_of(bounds);
      Words visits(part.size());
      map.visit(part, [&](const Box& cell, Word found) {
        ASSERT_TRUE(part.contains(cell));
        for_elements(model, cell, [&](Word element) { ASSERT_EQ(found, element); });
        for_elements(View<Word>(binding_of(visits.data(), part, part)), cell, [](Word& n) { ++n; });
      });
      ASSERT_EQ(visits, Words(part.size(), 1));
    }
    map.assign(bounds, 0);
    map.visit(bounds, [&](const Box& cell, Word) { ASSERT_TRUE(cell == bounds); });
  }
}

TEST(Transfers, MoveExactlyTheirBoxWholeOrInPiecesThroughABuffer) {
  for (Index seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Random random(seed);
    const Box whole = random.shape(), box = random.part_of(whole);
    const Box from = hull(box, random.part_of(whole)), to = hull(box, random.part_of(whole));
    Words source(from.size()), target(to.size()), expected(to.size());
    std::iota(source.begin(), source.end(), 1);
    const detail::Binding input = binding_of(source.data(), from, box);
    for (Index i = 0; i < box.size(); ++i) {
      Point(box, i).in(View<Word>(binding_of(expected.data(), to, box))) =
          Point(box, i).in(View<Word>(input));
    }
    const auto transfer =
        Transfer::between(input, binding_of(target.data(), to, box), sizeof(Word));
    transfer.copy_on_host();
    ASSERT_EQ(target, expected);

    std::ranges::fill(target, 0);
    const Index limit = random.from(1, transfer.bytes() + 4);
    Index moved = 0;
    for (Index i = 0; i < transfer.piece_count(limit); ++i) {
      const Transfer piece = transfer.piece(i, limit);
      ASSERT_TRUE(piece.bytes() > 0 && piece.bytes() <= limit);
      std::vector<std::byte> buffer(piece.bytes());
      piece.packed_into(buffer.data()).copy_on_host();
      piece.unpacked_from(buffer.data()).copy_on_host();
      moved += piece.bytes();
    }
    ASSERT_EQ(moved, box.size() * Index{sizeof(Word)});
    ASSERT_EQ(target, expected);
  }
}

TEST(Transfers, JoinAxesThatAreContiguousAtBothEnds) {
  const Box whole = Extents(4, 5, 6, 7).box, slab{{{0, 4}, {0, 5}, {2, 4}, {0, 7}}};
  Words memory(whole.size());
  const auto transfer = Transfer::between(binding_of(memory.data(), whole, slab),
                                          binding_of(memory.data(), slab, slab), sizeof(Word));
  EXPECT_EQ(transfer.width, 4 * 5 * 2 * 4);
  EXPECT_EQ(transfer.axes[0].count, 7);
  EXPECT_EQ(transfer.axes[1].count, 1);
}

}  // namespace
}  // namespace plait::test
