#include "plait/local/custom.hpp"

#include "local/volume.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

/// Sums of whole numbers, which float holds exactly in any order.
struct Survey {
  static constexpr int outputs = 8;  // the last is left alone

  PLAIT_HD void operator()(const Neighbours& neighbours, Outputs out) const {
    out[0] = neighbours.size();
    out[1] = neighbours.voxel();
    out[2] = neighbours.series(0)[neighbours.length() - 1];
    for (int j = 0; j < neighbours.size(); ++j) {
      const auto [x, y, z] = neighbours.offset(j);
      const float value = neighbours(j, time);
      out[3] += value, out[4] += x * value, out[5] += y * value, out[6] += z * value;
    }
  }

  int time;
};

struct MarkDevice {
  PLAIT_HD void operator()(const Neighbours&, Outputs out) const {
#ifdef __CUDA_ARCH__
    out[0] = 2;
#else
    out[0] = 1;
#endif
  }
};

Row survey_of(const Volume& volume, Index centre, const Form& form, Index place, int time) {
  Row sums(Survey::outputs);
  for (const Index voxel : volume.neighbours(centre, form)) {
    const double value = volume.series[voxel][time];
    sums[0] += 1, sums[1] = place, sums[2] = volume.series[centre].back(), sums[3] += value;
    for (int axis = 0; axis < 3; ++axis) {
      sums[4 + axis] += value * (volume.point(voxel)[axis] - volume.point(centre)[axis]);
    }
  }
  return sums;
}

class Custom : public DeviceTest {
 protected:
  static void check(const Volume& volume, const Form& form, const Storage& storage = {},
                    Index budget = 0) {
    constexpr int time = 3;
    Context ctx = context({.device_memory = budget});
    const Stored stored(volume, storage);
    Scope scope = stored.scope(form);
    scope.memory = budget;
    const CustomResult result =
        for_each_neighbourhood(ctx, stored.series, Survey::outputs, Survey{time}, scope);
    for (Index voxel = 0; voxel < volume.voxels(); ++voxel) {
      const Index at = stored.place(voxel);
      Row found(Survey::outputs);
      for (int k = 0; k < Survey::outputs; ++k) found[k] = result.output(k)[at];
      ASSERT_EQ(found, survey_of(volume, voxel, form, at, time)) << "voxel " << voxel;
      ASSERT_EQ(result.count()[at], found[0]) << "voxel " << voxel;
    }
  }
};
PLAIT_TEST_ON_EVERY_DEVICE(Custom);

TEST_P(Custom, SeesEachUsableNeighboursValuesAndOffsetInEitherOrder) {
  Volume volume = random_volume({11, 5, 4}, 7, 1);
  volume.spoil(2);
  for (const Order order : {Order::time_slowest, Order::time_fastest}) {
    check(volume, Form::box(5, 3, 1), {.order = order});
    check(volume, Form::sphere(2), {.order = order});
  }
}

TEST_P(Custom, SeesScaledValuesWithinTheMaskAtTheCentres) {
  Volume volume = random_volume({11, 5, 4}, 33, 1);
  volume.mask = random_mask(volume.voxels(), 0.6, 2);
  volume.centres = random_mask(volume.voxels(), 0.5, 3);
  check(volume, Form::sphere(1.8), {.type = io::DataType::int16, .slope = 0.5, .intercept = 700});
}

TEST_P(Custom, SeesTheSameAcrossTiles) {
  check(random_volume({20, 14, 4}, 100, 1), Form::sphere(1.8), {}, 200'000);
}

TEST_P(Custom, TakesTheLargestShape) {
  Volume volume = random_volume({11, 11, 11}, 4, 1);
  volume.choose_centres({0, volume.middle()});
  check(volume, Form::box(11, 11, 11));
}

TEST_P(Custom, RunsOnTheContextsDevice) {
  Context ctx = context();
  const Stored stored(random_volume({2, 2, 2}, 5, 1));
  const CustomResult result = for_each_neighbourhood(ctx, stored.series, 1, MarkDevice{});
  EXPECT_EQ(stored.map(result.output(0)), Row(8, ctx.has_gpu() ? 2 : 1));
}

}  // namespace
}  // namespace plait::test
