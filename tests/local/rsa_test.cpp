#include "plait/local/decoding/rsa.hpp"

#include <algorithm>
#include <random>

#include "local/algebra.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

Row mean_ranks(const Row& values) {
  Row sorted = values, ranks;
  std::ranges::sort(sorted);
  for (const double value : values) {
    const auto [first, end] = std::ranges::equal_range(sorted, value);
    ranks.push_back(((first - sorted.begin()) + (end - sorted.begin())) / 2.0);
  }
  return ranks;
}

Row dissimilarities_of(const Rows& patch, const Design& design) {
  const Rows samples = transposed(patch);
  Rows sums(design.classes.size(), Row(patch.size()));  // r is that of the means
  for (std::size_t t = 0; t < samples.size(); ++t) {
    if (design.class_of[t] >= 0) add(sums[design.class_of[t]], 1, samples[t]);
  }
  Row result;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    for (std::size_t j = i + 1; j < sums.size(); ++j)
      result.push_back(1 - pearson(sums[i], sums[j]));
  }
  return result;
}

class Rsa : public DeviceTest {
 protected:
  /// The model has ties, as most do.
  static void check(const Volume& volume, const Design& design, const Form& form, bool z_score) {
    std::mt19937 random(1);
    Row model(design.classes.size() * (design.classes.size() - 1) / 2);
    for (std::size_t i = 1; i < model.size(); ++i) model[i] = 1 + random() % 4;
    Context ctx = context();
    const Stored stored(volume);
    Received found(stored, std::ssize(model));
    const RsaResult result =
        rsa(ctx, stored.series, design, model, stored.scope(form), {z_score, found.sink()});
    const Volume scaled = z_score ? scaled_within_runs(volume, design) : volume;
    for (Index voxel = 0; voxel < volume.voxels(); ++voxel) {
      const Rows rows = scaled.patch(voxel, form);
      const bool defined = rows.size() >= 3;
      const Row expected = defined ? dissimilarities_of(rows, design) : Row(model.size());
      const double rho = defined ? pearson(mean_ranks(expected), mean_ranks(model)) : 0;
      ASSERT_EQ(result.count()[voxel], rows.size()) << "voxel " << voxel;
      ASSERT_LT(distance(found.of(voxel), expected), 1e-5) << "voxel " << voxel;
      ASSERT_NEAR(result.rho()[voxel], rho, 1e-4) << "voxel " << voxel;
    }
  }
};
PLAIT_TEST_ON_EVERY_DEVICE(Rsa);

TEST_P(Rsa, IsSpearmansRhoOfTheDissimilaritiesAndZeroBelowThreeNeighbours) {
  for (const int classes : {3, 4, 8}) {
    SCOPED_TRACE(classes);
    const Design design = random_design(classes, classes == 4 ? 1 : 3, 2, 3, classes);
    Volume volume = volume_for(design, {9, 4, 3}, classes);
    volume.spoil(1);
    volume.mask = random_mask(volume.voxels(), 0.6, 2);
    check(volume, design, Form::sphere(1), true);
    check(volume, design, Form::sphere(1.8), false);
  }
}

TEST_P(Rsa, TakesManyClassesAndLargeShapes) {
  for (const auto& [classes, side] : {std::pair{40, 3}, {40, 7}, {5, 11}, {256, 3}}) {
    SCOPED_TRACE(testing::Message() << classes << " classes, side " << side);
    const Design design = random_design(classes, 2, 1, 1, 1);
    Volume volume = volume_for(design, {side, side, side}, side);
    volume.choose_centres({classes < 256 ? 0 : volume.middle(), volume.middle()});
    check(volume, design, Form::box(side, side, side), true);
  }
}

TEST_P(Rsa, EqualDissimilaritiesShareTheirRank) {
  const Design design = random_design(5, 1, 1, 1, 1);
  Volume volume = volume_for(design, {4, 3, 2}, 1);
  for (Row& row : volume.series) row[2] = row[1];
  check(volume, design, Form::sphere(1.8), false);
}

}  // namespace
}  // namespace plait::test
