#include "plait/local/correlation/correlation.hpp"

#include "local/algebra.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

class Correlation : public DeviceTest {
 protected:
  static void check(const Volume& volume, const Form& form, const Storage& storage = {}) {
    Context ctx = context();
    const Stored stored(volume, storage);
    const CorrelationResult result = correlation(ctx, stored.series, stored.scope(form));
    for (Index voxel = 0; voxel < volume.voxels(); ++voxel) {
      Rows rows = volume.patch(voxel, form);
      for (Row& row : rows) row = unit(centred(row));
      const Index n = std::ssize(rows), at = stored.place(voxel);
      double with_centre = 0, pairwise = 0;
      for (Index i = 1; i < n; ++i) {
        with_centre += dot(rows[0], rows[i]) / (n - 1);
        for (Index j = 0; j < i; ++j) pairwise += 2 * dot(rows[i], rows[j]) / (n * (n - 1));
      }
      ASSERT_EQ(result.count()[at], n) << "voxel " << voxel;
      ASSERT_NEAR(result.with_centre()[at], with_centre, 1e-5) << "voxel " << voxel;
      ASSERT_NEAR(result.pairwise()[at], pairwise, 1e-5) << "voxel " << voxel;
    }
  }
};
PLAIT_TEST_ON_EVERY_DEVICE(Correlation);

TEST_P(Correlation, IsTheMeanOfPearsonsRForShortAndLongSeries) {
  for (const Index length : {2, 3, 16, 17, 127, 129, 600}) {
    SCOPED_TRACE(length);
    Volume volume = random_volume({9, 3, 2}, length, length);
    volume.spoil(length);
    check(volume, Form::sphere(1.8));
  }
}

TEST_P(Correlation, TakesSeriesThatDoNotFitInSharedMemory) {
  Volume volume = random_volume({9, 2, 1}, 3700, 1);
  volume.spoil(1);
  check(volume, Form::sphere(1));
  check(volume, Form::sphere(1), {io::DataType::float64, Order::time_fastest});
}

TEST_P(Correlation, AnUnevenBoxFollowsTheAxesInEitherOrderAndIsCutByTheMask) {
  Volume volume = random_volume({10, 5, 4}, 20, 1);
  volume.mask = random_mask(volume.voxels(), 0.6, 2);
  check(volume, Form::box(5, 3, 1));
  check(volume, Form::box(5, 3, 1), {.order = Order::time_fastest});
}

TEST_P(Correlation, ALoneVoxelGetsZero) {
  Volume volume = random_volume({5, 1, 1}, 9, 1);
  volume.mask = {1, 0, 1, 1, 0};
  check(volume, Form::sphere(1));
}

TEST_P(Correlation, TakesTheLargestShape) {
  Volume volume = random_volume({12, 11, 11}, 8, 1);
  volume.choose_centres({0, volume.middle()});
  check(volume, Form::box(11, 11, 11));
}

TEST_P(Correlation, KeepsItsDigitsAtAnyMeanAndScale) {
  for (const auto& [offset, scale] : {std::pair{1e11, 1.0}, {0.0, 1e-30}, {0.0, 1e30}}) {
    SCOPED_TRACE(scale);
    Volume volume = random_volume({4, 3, 2}, 30, 1);
    for (Row& row : volume.series) {
      for (double& value : row) value = offset + scale * value;
    }
    check(volume, Form::sphere(1.8), {io::DataType::float64});
  }
}

}  // namespace
}  // namespace plait::test
