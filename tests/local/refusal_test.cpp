#include <gmock/gmock.h>

#include <cmath>

#include "local/volume.hpp"
#include "plait/local/components/denoise.hpp"
#include "plait/local/components/pca.hpp"
#include "plait/local/correlation/correlation.hpp"
#include "plait/local/custom.hpp"
#include "plait/local/decoding/rsa.hpp"
#include "plait/local/decoding/searchlight.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

using Call = std::function<void()>;

void expect_refusal(const char* words, const Call& call) {
  EXPECT_THAT(call, testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(words)));
}

class Refusal : public DeviceTest {
 protected:
  static void nothing(const Neighbours&, Outputs) {}

  /// Of each analysis that takes a scope.
  void expect_of_all(const char* words, const Series& series, const Scope& scope) const {
    Context ctx = context();
    expect_refusal(words, [&] { correlation(ctx, series, scope); });
    expect_refusal(words, [&] { pca(ctx, series, scope); });
    expect_refusal(words, [&] { searchlight(ctx, series, design, scope); });
    expect_refusal(words, [&] { rsa(ctx, series, design, model, scope); });
    expect_refusal(words, [&] { for_each_neighbourhood(ctx, series, 1, nothing, scope); });
  }

  const Design design = random_design(3, 2, 1, 1, 1);  // 8 volumes
  const Row model{1, 2, 3};
  const Stored stored{volume_for(design, {13, 11, 11}, 1)};
};
PLAIT_TEST_ON_EVERY_DEVICE(Refusal);

TEST_P(Refusal, NamesTheFaultInASeriesOrScope) {
  const Mask mask(5, 1);
  expect_of_all("1573 voxels", stored.series, {Neighbourhood::box(13, 11, 11)});
  expect_of_all("mask has 5 voxels", stored.series, {.mask = mask});
  expect_of_all("mask has 5 voxels", stored.series, {.centres = mask});
  expect_of_all("-1 bytes", stored.series, {.memory = -1});
  expect_of_all("null", Series::of<float>(nullptr, {3, 3, 3, 8}), {});
  const std::vector<std::complex<float>> values(8);
  expect_of_all("complex", Series::of(values.data(), {1, 1, 1, 8}), {});
  expect_of_all("time points", Series::of(model.data(), {3, 1, 1, 1}), {});
  Context ctx = context();
  expect_refusal("outputs", [&] { for_each_neighbourhood(ctx, stored.series, 0, nothing); });
}

TEST_P(Refusal, NamesTheFaultInAPatchOrCut) {
  Context ctx = context();
  Received out(stored, 8);
  const auto expect = [&](const char* words, const DenoiseOptions& options) {
    expect_refusal(words, [&] { denoise(ctx, stored.series, out.sink(), options); });
  };
  const std::vector<float> few(5, 1), negative(stored.series.voxels(), -2);
  expect("1573 voxels", {Point{13, 11, 11}});
  expect("3x13x3 does not fit", {Point{3, 13, 3}});
  expect("odd", {Point{3, 4, 3}});
  expect("5 voxels", {Point{5, 1, 1}});
  expect("not both", {Point{3, 3, 3}, Neighbourhood::sphere(2)});
  expect("not 0", {.cut = KeepComponents{0}});
  expect("1 to 8 components", {.cut = KeepComponents{9}});
  expect("not -1", {.cut = KnownNoise{-1}});
  expect("nan", {.cut = KnownNoise{NAN}});
  expect("map has 5 voxels", {.cut = KnownNoise{.map = few}});
  expect("not -2", {.cut = KnownNoise{.map = negative}});
}

TEST_P(Refusal, NamesTheFaultInADesignOrClassifier) {
  Context ctx = context();
  const auto expect = [&](const char* words, const Design& given,
                          const SearchlightOptions& options = {}) {
    expect_refusal(words, [&] { searchlight(ctx, stored.series, given, {}, options); });
  };
  expect("alpha", design, {.alpha = 0});
  expect("alpha", design, {.alpha = NAN});
  expect("not 1.5", design, {.classifier = Classifier::lda, .shrinkage = 1.5});
  expect("not -1", design, {.permutations = -1});
  expect("12 values", random_design(3, 3, 1, 1, 1));
  expect("single run", random_design(7, 1, 1, 1, 1));
  Design lacking = design;
  *std::ranges::find(lacking.class_of, 2) = -1;
  expect("missing from the training set", lacking);
}

TEST_P(Refusal, NamesTheFaultInAModel) {
  Context ctx = context();
  const auto expect = [&](const char* words, const Design& given, const Row& values) {
    expect_refusal(words, [&] { rsa(ctx, stored.series, given, values); });
  };
  expect("2 values", design, {1, 2});
  expect("not all equal", design, {1, 1, 1});
  expect("finite", design, {1, NAN, 2});
  Design two = design;
  two.classes.pop_back();
  std::ranges::replace(two.class_of, 2, -1);
  expect("not 2", two, {1});
}

}  // namespace
}  // namespace plait::test
