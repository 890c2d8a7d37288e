#include "plait/local/components/denoise.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "local/algebra.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

using testing::ElementsAre;

/// A complex row becomes two real ones, itself and i times itself, so each component comes twice.
Rows as_real(const Rows& rows) {
  Rows real;
  for (const Row& row : rows) {
    real.push_back(row);
    Row& turned = real.emplace_back(row.size());
    for (std::size_t t = 0; t < row.size(); t += 2) turned[t] = -row[t + 1], turned[t + 1] = row[t];
  }
  return real;
}

class Decomposed {
 public:
  Decomposed(const Rows& patch, int parts)
      : parts_(parts),
        rows_(parts == 2 ? as_real(patch) : patch),
        wide_(rows_.size() <= rows_[0].size()),
        long_side_(1.0 * std::max(rows_.size(), rows_[0].size()) / parts),
        axes_(orthogonalised(wide_ ? rows_ : transposed(rows_))) {
    for (std::size_t k = 0; k < axes_.size(); k += parts) {
      variances_.push_back(dot(axes_[k], axes_[k]) / long_side_);
    }
  }

  /// The deviation of what is left after `rank` components.
  double noise(int rank) const {
    return rank < std::ssize(variances_)
               ? std::sqrt(mean(Row(variances_.begin() + rank, variances_.end())))
               : 0;
  }

  /// The first at which the rest fit into the width of Marchenko and Pastur's distribution.
  int rank(Estimator estimator) const {
    int k = 0;
    for (const double size = variances_.size(); k < size; ++k) {
      const double ratio = (size - k) / (long_side_ - (estimator == Estimator::exp2 ? k : 0));
      const double from_width = (variances_[k] - variances_.back()) / (4 * std::sqrt(ratio));
      if (from_width < std::pow(noise(k), 2)) break;
    }
    return k;
  }

  /// Gavish and Donoho's equation 11.
  int rank(double level) const {
    const double b = variances_.size() / long_side_;
    const double cut = 2 * (b + 1) + 8 * b / (b + 1 + std::sqrt(b * b + 14 * b + 1));
    return std::ranges::count_if(variances_, [&](double v) { return v > cut * level * level; });
  }

  Row rebuilt(int rank) const {
    Row result(rows_[0].size());
    for (int k = 0; k < rank * parts_; ++k) {
      const Row axis = unit(axes_[k]);
      if (wide_) add(result, dot(axis, rows_[0]), axis);
      for (std::size_t j = 0; !wide_ && j < rows_.size(); ++j) {
        add(result, axis[0] * axis[j], rows_[j]);
      }
    }
    return result;
  }

 private:
  int parts_;
  Rows rows_;
  bool wide_;
  double long_side_;
  Rows axes_;
  Row variances_;
};

struct Level {
  double noise;
  int rank;
};

Level expected_level(const Decomposed& patch, const Cut& cut, Index place) {
  if (const auto* known = std::get_if<KnownNoise>(&cut)) {
    const double level = known->map.empty() ? known->level : known->map[place];
    return {level, patch.rank(level)};
  }
  const auto* keep = std::get_if<KeepComponents>(&cut);
  const int rank = keep != nullptr ? keep->count : patch.rank(std::get<Estimator>(cut));
  return {patch.noise(rank), rank};
}

class Denoise : public DeviceTest {
 protected:
  /// A box slides, and a sphere is cut.
  static void check(const Volume& volume, const Form& form, const Cut& cut = Estimator::exp2,
                    const Storage& storage = {}) {
    Context ctx = context();
    const Stored stored(volume, storage);
    const bool slides = form.radius == 0;
    DenoiseOptions options{.mask = stored.centres, .cut = cut};
    if (slides) options.extent = form.sides;
    if (!slides) options.neighbourhood = form.neighbourhood();
    Received denoised(stored, volume.length());
    const DenoiseResult result = denoise(ctx, stored.series, denoised.sink(), options);
    for (Index voxel = 0; voxel < volume.voxels(); ++voxel) {
      const Index at = stored.place(voxel);
      const Rows rows = volume.patch(voxel, form, slides);
      Level level{};
      Row series = volume.is_centre(voxel) ? volume.series[voxel] : Row(volume.series[0].size());
      if (rows.size() >= 7) {
        const Decomposed patch(rows, volume.parts);
        level = expected_level(patch, cut, at);
        series = patch.rebuilt(level.rank);
      }
      ASSERT_EQ(result.count()[at], rows.size()) << "voxel " << voxel;
      ASSERT_EQ(result.rank()[at], level.rank) << "voxel " << voxel;
      ASSERT_NEAR(result.noise()[at], level.noise, 1e-3 * level.noise) << "voxel " << voxel;
      ASSERT_LE(distance(denoised.of(voxel), series), level.rank > 0 ? 0.01 * planted_noise : 0)
          << "voxel " << voxel;
    }
  }

  /// A whole patch and, if the volume cuts it, a corner's.
  static void check_a_few(const Form& form, Index length, int parts = 1) {
    SCOPED_TRACE(testing::Message() << form.neighbourhood().size() << " by " << length);
    Volume volume = random_volume(form.sides, length, length, parts);
    volume.choose_centres({1, form.radius > 0 ? volume.middle() : 1});
    check(volume, form);
  }

  static Volume spoilt_volume(Index length, int parts = 1) {
    Volume volume = random_volume({9, 4, 3}, length, length, parts);
    volume.spoil(length);
    volume.centres = random_mask(volume.voxels(), 0.3 / parts, length + 1);
    return volume;
  }
};
PLAIT_TEST_ON_EVERY_DEVICE(Denoise);

TEST_P(Denoise, ABoxSlidesInwardAndDroppedVoxelsKeepTheirSeries) {
  for (const Index length : {2, 10, 26, 27, 28, 70}) {
    SCOPED_TRACE(length);
    Volume volume = spoilt_volume(length);
    if (length == 10) volume.centres.clear();
    check(volume, Form::box(3, 3, 3));
  }
  check(spoilt_volume(20), Form::box(5, 3, 1), Estimator::exp2, {.order = Order::time_fastest});
}

TEST_P(Denoise, ASphereIsCutAndAPatchOfFewerThanSevenKeepsItsSeries) {
  Volume volume = spoilt_volume(15);
  volume.centres.clear();
  check(volume, Form::sphere(1));
  check(volume, Form::sphere(2));
}

TEST_P(Denoise, EachCutKeepsItsOwnComponents) {
  for (const Index length : {14, 40}) {
    const Volume volume = spoilt_volume(length);
    std::vector<float> levels(volume.voxels());
    for (Index i = 0; i < volume.voxels(); ++i) levels[i] = 8 + i % 7 * 9;
    for (const Cut& cut :
         {Cut{Estimator::exp1}, Cut{KnownNoise{planted_noise}}, Cut{KnownNoise{.map = levels}},
          Cut{KeepComponents{1}}, Cut{KeepComponents{9}}}) {
      SCOPED_TRACE(testing::Message() << "length " << length << ", cut " << cut.index());
      check(volume, Form::box(3, 3, 3), cut, {.order = Order::time_fastest});
    }
  }
}

TEST_P(Denoise, TakesFewerTimePointsThanNeighboursOnEitherSideOfEveryChangeOfKernel) {
  for (const Index length : {31, 32, 63, 64, 87, 88, 109, 110, 131, 132}) {
    check_a_few(Form::box(7, 5, 5), length);
  }
}

TEST_P(Denoise, TakesALineOfLargePatchesThatShareMostOfTheirRows) {
  for (const int parts : {1, 2}) {
    Volume volume = random_volume({14, 7, 7}, 48 / parts, parts, parts);
    volume.spoil(parts);
    volume.centres.resize(volume.voxels());
    for (Index x = 2; x < 11; ++x) volume.centres[volume.voxel({x, 3, 3})] = 1;
    check(volume, parts == 1 ? Form::box(7, 7, 7) : Form::sphere(3.7));
  }
}

TEST_P(Denoise, TakesMoreTimePointsThanNeighboursInEveryKernel) {
  for (const double radius : {1.8, 2.3, 2.5, 2.9, 3.0, 3.2}) check_a_few(Form::sphere(radius), 150);
}

TEST_P(Denoise, TakesAMatrixTooLargeForSharedMemory) { check_a_few(Form::box(7, 7, 7), 400); }

TEST_P(Denoise, TakesTheLargestShape) { check_a_few(Form::box(11, 11, 11), 12); }

TEST_P(Denoise, TakesComplexSeries) {
  check(spoilt_volume(12, 2), Form::box(3, 3, 3));
  check(spoilt_volume(35, 2), Form::sphere(1.5), Estimator::exp1, {.order = Order::time_fastest});
  check_a_few(Form::box(5, 5, 3), 40, 2);
  check_a_few(Form::box(5, 5, 3), 80, 2);
}

TEST(DefaultExtent, IsTheSmallestOddCubeForTheTimePointsCutToFit) {
  EXPECT_THAT(default_extent({20, 20, 20, 2}), ElementsAre(3, 3, 3));
  EXPECT_THAT(default_extent({20, 20, 20, 27}), ElementsAre(3, 3, 3));
  EXPECT_THAT(default_extent({20, 20, 20, 28}), ElementsAre(5, 5, 5));
  EXPECT_THAT(default_extent({20, 20, 20, 125}), ElementsAre(5, 5, 5));
  EXPECT_THAT(default_extent({20, 20, 20, 126}), ElementsAre(7, 7, 7));
  EXPECT_THAT(default_extent({20, 6, 1, 2000}), ElementsAre(7, 5, 1));
}

}  // namespace
}  // namespace plait::test
