#include "plait/local/neighbourhood.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <stdexcept>

namespace plait {
namespace {

TEST(Neighbourhood, SpheresIncludeTheirBoundary) {
  // Points of the cubic lattice within each radius.
  for (const auto& [radius, count] :
       {std::pair{0.0, 1}, {1, 7}, {2, 33}, {2.3, 57}, {2.5, 81}, {2.9, 93}, {3, 123}}) {
    EXPECT_EQ(Neighbourhood::sphere(radius).size(), count) << radius;
  }
  for (const int count : {7, 19, 27}) EXPECT_EQ(Neighbourhood::touching(count).size(), count);
}

TEST(Neighbourhood, ARadiusInMillimetresForgivesFloatVoxelSizes) {
  EXPECT_EQ(Neighbourhood::sphere(2.2, {2.2F, 2.2F, 2.2F}).size(), 7);
  EXPECT_EQ(Neighbourhood::sphere(4, {2, 4, 8}).size(), 7);
}

TEST(Neighbourhood, RunsLeaveOutWhatCannotBeInTheGrid) {
  const auto runs = Neighbourhood::box(7, 3, 5).runs({2, 9, 1}, false);
  ASSERT_EQ(runs.size(), 3);
  for (const plait::Run& run : runs) EXPECT_EQ(run.half, 1);
}

TEST(Neighbourhood, BadAndHugeSizesAreRefused) {
  for (const double radius : {-1.0, double{NAN}, double{INFINITY}, 20.0, 1e300}) {
    EXPECT_THROW(Neighbourhood::sphere(radius), std::invalid_argument) << radius;
  }
  for (const Index side : {Index{0}, Index{-3}, Index{4}, Index{33}, (Index{1} << 62) + 1}) {
    EXPECT_THROW(Neighbourhood::box(side, side, side), std::invalid_argument) << side;
  }
  EXPECT_THROW(Neighbourhood::sphere(3, {1, 0, 1}), std::invalid_argument);
  EXPECT_THROW(Neighbourhood::touching(8), std::invalid_argument);
  EXPECT_EQ(Neighbourhood::box(31, 31, 31).size(), 29791);
}

}  // namespace
}  // namespace plait
