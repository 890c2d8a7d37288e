#include "plait/local/phantom.hpp"

#include <cmath>

#include "plait/io/image_file.hpp"
#include "plait/local/reho/reho.hpp"
#include "support/back_ends.hpp"
#include "support/files.hpp"

namespace plait::test {
namespace {

TEST(Phantom, DependsOnItsSeedAloneInMemoryAndInAFile) {
  Context one = make_context({.threads = 1}, nullptr), many = make_context({.threads = 4}, nullptr);
  const PhantomOptions options{{41, 40, 39, 140}};  // several parts, which split frames
  const std::vector<float> values = make_phantom(one, options);
  const TempFolder folder;
  write_phantom(many, folder.path("phantom.nii.gz"), options, false);
  EXPECT_TRUE(
      std::ranges::equal(io::ImageFile(folder.path("phantom.nii.gz")).read_scaled(), values));
  EXPECT_NE(make_phantom(one, {{4, 4, 4, 4}, Pattern::balls, 2}),
            make_phantom(one, {{4, 4, 4, 4}}));
}

TEST(Phantom, HasTheStatedMeanAndDeviation) {
  Context ctx = make_context({}, nullptr);
  const std::vector<float> values = make_phantom(ctx, {{12, 12, 12, 1000}, Pattern::mixed});
  double sum = 0, squares = 0;
  for (const double value : values) {
    sum += value;
    squares += (value - 1000) * (value - 1000);
  }
  EXPECT_NEAR(sum / values.size(), 1000, 0.2);
  EXPECT_NEAR(std::sqrt(squares / values.size()), std::hypot(10, 30), 1);
}

TEST(Phantom, RehoFindsItsBalls) {
  Context ctx = make_context({}, nullptr);
  const std::array<Index, 4> shape{20, 20, 20, 300};
  const std::vector<float> values = make_phantom(ctx, {shape});
  const RehoResult result = reho(ctx, Series::of(values.data(), shape));
  const auto at = [&](Index x, Index y, Index z) { return result.w()[x + 20 * (y + 20 * z)]; };
  EXPECT_NEAR(at(5, 15, 5), 0.9, 0.03);  // the signal's share of the variance
  EXPECT_NEAR(at(10, 10, 10), 1.0 / 27, 0.015);
}

}  // namespace
}  // namespace plait::test
