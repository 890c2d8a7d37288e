// Users' own analyses in a file that nvcc does not compile.
#include <atomic>

#include "local/volume.hpp"
#include "plait/local/custom.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

class CustomOnHost : public DeviceTest {};
PLAIT_TEST_ON_EVERY_DEVICE(CustomOnHost);

TEST_P(CustomOnHost, RunsOnCpuThreadsOnceForEachUsableCentre) {
  Volume volume = random_volume({11, 5, 4}, 6, 1);
  volume.spoil(2);
  volume.mask = random_mask(volume.voxels(), 0.8, 3);
  const Stored stored(volume);
  const Form form = Form::sphere(1.5);
  std::vector<std::atomic<int>> calls(volume.voxels());
  const auto sum = [&](const Neighbours& neighbours, Outputs out) {
    ++calls[neighbours.voxel()];
    for (int j = 0; j < neighbours.size(); ++j) out[0] += neighbours(j, 5);
  };
  Context ctx = context();
  const CustomResult result =
      for_each_neighbourhood(ctx, stored.series, 1, sum, stored.scope(form));
  for (Index voxel = 0; voxel < volume.voxels(); ++voxel) {
    double expected = 0;
    for (const Row& row : volume.patch(voxel, form)) expected += row[5];
    ASSERT_EQ(result.output(0)[voxel], expected) << "voxel " << voxel;
    ASSERT_EQ(calls[voxel], volume.is_usable(voxel) ? 1 : 0) << "voxel " << voxel;
  }
}

TEST_P(CustomOnHost, AnOutputOutOfRangeThrows) {
  const Stored stored(random_volume({4, 4, 4}, 6, 1));
  const auto second = [](const Neighbours&, Outputs out) { out[1] = 7; };
  Context ctx = context();
  const CustomResult result = for_each_neighbourhood(ctx, stored.series, 2, second);
  EXPECT_EQ(result.output(1)[0], 7);
  EXPECT_THROW(result.output(2), std::out_of_range);
  EXPECT_THROW(result.output(-1), std::out_of_range);
}

TEST_P(CustomOnHost, WhatItThrowsReachesTheCaller) {
  const Stored stored(random_volume({4, 4, 4}, 6, 1));
  const auto fail = [](const Neighbours&, Outputs) { throw std::range_error("no good"); };
  Context ctx = context();
  EXPECT_THROW(for_each_neighbourhood(ctx, stored.series, 1, fail), std::range_error);
  EXPECT_NO_THROW(ctx.wait());
}

}  // namespace
}  // namespace plait::test
