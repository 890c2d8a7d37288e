#include "plait/local/components/pca.hpp"

#include <cmath>

#include "local/algebra.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

struct Component {
  double share;
  Row series;
};

/// By power iteration from the centre's series, which also gives it that sign.
Component first_component(Rows rows, bool normalise) {
  double total = 0;
  for (Row& row : rows) {
    row = normalise ? unit(centred(row)) : centred(row);
    total += dot(row, row);
  }
  for (Row series = unit(rows[0]);;) {
    Row next(series.size());
    for (const Row& row : rows) add(next, dot(row, series), row);
    if (distance(unit(next), series) < 1e-9) return {dot(next, series) / total, series};
    series = unit(next);
  }
}

class Pca : public DeviceTest {
 protected:
  static void check(const Volume& volume, const Form& form, bool normalise = true) {
    Context ctx = context();
    const Stored stored(volume);
    Received component(stored, volume.length());
    const PcaResult result =
        pca(ctx, stored.series, stored.scope(form), {normalise, component.sink()});
    const PcaResult alone = pca(ctx, stored.series, stored.scope(form), {normalise});
    for (Index voxel = 0; voxel < volume.voxels(); ++voxel) {
      const Rows rows = volume.patch(voxel, form);
      const Component expected =
          rows.empty() ? Component{0, Row(volume.length())} : first_component(rows, normalise);
      ASSERT_EQ(result.count()[voxel], rows.size()) << "voxel " << voxel;
      ASSERT_NEAR(result.share()[voxel], expected.share, 2e-5) << "voxel " << voxel;
      ASSERT_NEAR(alone.share()[voxel], expected.share, 2e-5) << "voxel " << voxel;
      ASSERT_LT(distance(component.of(voxel), expected.series), 1e-4) << "voxel " << voxel;
    }
  }

  /// A whole patch, and two that the volume cuts.
  static void check_a_few(const Form& form, Index length) {
    SCOPED_TRACE(testing::Message() << form.neighbourhood().size() << " by " << length);
    Volume volume = random_volume(form.sides, length, length);
    volume.choose_centres({0, volume.middle(), volume.middle() + 1});
    check(volume, form, length % 2 == 0);
  }
};
PLAIT_TEST_ON_EVERY_DEVICE(Pca);

TEST_P(Pca, FindsTheFirstComponentOfRaggedPatches) {
  for (const Index length : {2, 3, 12, 26, 27, 28, 130}) {
    SCOPED_TRACE(length);
    Volume volume = random_volume({9, 4, 3}, length, length);
    volume.spoil(length);
    if (length % 2 == 0) volume.mask = random_mask(volume.voxels(), 0.6, length + 1);
    check(volume, Form::sphere(1.8), length % 3 != 0);
  }
}

TEST_P(Pca, TakesFewerTimePointsThanNeighboursOnEitherSideOfEveryChangeOfKernel) {
  for (const Index length : {32, 33, 64, 65, 88, 89, 110, 111, 132, 133, 200}) {
    check_a_few(Form::box(7, 7, 7), length);
  }
}

TEST_P(Pca, ABrightVoxelLeavesThePatchesBesideItsOwnAlone) {
  for (const Index length : {12, 40}) {
    Volume volume = random_volume({19, 3, 3}, length, length);
    for (const Index x : {0, 9}) {
      for (double& value : volume.series[volume.voxel({x, 1, 1})]) value *= 0x1p90;
    }
    volume.centres.resize(volume.voxels());
    for (Index x = 0; x < 19; ++x) volume.centres[volume.voxel({x, 1, 1})] = x % 9 != 1 && x != 8;
    check(volume, Form::box(3, 3, 3), false);
  }
}

TEST_P(Pca, TakesMoreTimePointsThanNeighboursInEveryKernel) {
  for (const double radius : {1.0, 1.8, 2.0, 2.3, 2.5, 2.9, 3.0, 3.2}) {
    check_a_few(Form::sphere(radius), 150);
  }
  check_a_few(Form::box(7, 7, 7), 400);
}

TEST_P(Pca, TakesTheLargestShape) { check_a_few(Form::box(11, 11, 11), 12); }

TEST_P(Pca, ALoneVoxelIsItsOwnComponent) {
  Volume volume = random_volume({3, 1, 1}, 10, 1);
  volume.mask = {1, 0, 1};
  check(volume, Form::sphere(1));
}

TEST_P(Pca, EachComponentHasTheSignOfItsOwnCentre) {
  Volume volume = random_volume({5, 3, 3}, 40, 1);
  for (Index voxel = 0; voxel < volume.voxels(); voxel += 3) {
    for (double& value : volume.series[voxel]) value = -value;
  }
  check(volume, Form::sphere(1.8));
  check(volume, Form::box(9, 5, 5));
}

}  // namespace
}  // namespace plait::test
