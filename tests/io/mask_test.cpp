#include "plait/io/mask.hpp"

#include <array>
#include <cmath>
#include <random>

#include "io/handmade.hpp"
#include "plait/io/image_file.hpp"

namespace plait::test {
namespace {

using ::testing::ElementsAre;
using Inside = std::vector<std::uint8_t>;

struct Mask : FolderTest {
  /// Oblique, with voxels of 2 by 2.5 by 3.
  const std::vector<double> tilted{-2, 0, 0, 90, 0, 2.4, -0.84, -126, 0, 0.7, 2.88, -72};
  Nifti series{.shape = {2, 3, 4, 2}, .sform = tilted};

  Inside read(const std::string& mask) const {
    const io::ImageFile file(write("series.nii", series.with()));
    return io::read_mask(write("mask.nii", mask), file.header());
  }
  auto reading(const Nifti& mask) const {
    return [this, mask] { read(mask.with()); };
  }
  auto refused(const std::string& words) const { return refuses(path("mask.nii"), words); }

  /// `inside` as a file whose axis i runs along the series' `axis[i]`, backwards if bit i is set.
  std::string reoriented(const Inside& inside, std::array<int, 3> axis, int flips) const {
    Nifti mask{.shape = {0, 0, 0}, .sform = tilted};
    for (int i = 0; i < 3; ++i) {
      mask.shape[i] = series.shape[axis[i]];
      for (int row = 0; row < 12; row += 4) {
        const double step = tilted[row + axis[i]];
        mask.sform[row + i] = (flips >> i & 1) ? -step : step;
        mask.sform[row + 3] += (flips >> i & 1) * step * (mask.shape[i] - 1);
      }
    }
    std::vector<double> values;
    for (std::int64_t n = 0; n < std::ssize(inside); ++n) {
      std::array<std::int64_t, 3> at{};
      for (std::int64_t i = 0, rest = n; i < 3; rest /= mask.shape[i++]) {
        const std::int64_t index = rest % mask.shape[i];
        at[axis[i]] = (flips >> i & 1) ? mask.shape[i] - 1 - index : index;
      }
      values.push_back(inside[at[0] + series.shape[0] * (at[1] + series.shape[1] * at[2])]);
    }
    return mask.with(values);
  }
};

TEST_F(Mask, InsideMeansScaledValueFiniteAndAboveZero) {
  series = {.shape = {6, 1, 1, 2}};
  EXPECT_THAT(read(Nifti{.shape = {6, 1, 1}}.with({0.3, 256, NAN, -0.02, INFINITY, 0})),
              ElementsAre(1, 1, 0, 0, 0, 0));
  EXPECT_THAT(read(Nifti{.shape = {6, 1, 1, 1}, .slope = -1, .intercept = 2}.with(ramp(6))),
              ElementsAre(1, 1, 0, 0, 0, 0));
}

TEST_F(Mask, AllFortyEightOrientationsGiveTheSameMask) {
  std::mt19937 random(1);
  for (const Shape& shape : {Shape{2, 3, 4, 2}, {3, 3, 3, 2}, {4, 1, 4, 2}}) {
    series.shape = shape;
    Inside inside(shape[0] * shape[1] * shape[2]);
    for (auto& voxel : inside) voxel = random() % 2;
    std::array axis{0, 1, 2};
    do {
      for (int flips = 0; flips < 8; ++flips) {
        ASSERT_EQ(read(reoriented(inside, axis, flips)), inside) << axis[0] << axis[1] << flips;
      }
    } while (std::ranges::next_permutation(axis).found);
  }
}

TEST_F(Mask, CornersMayLieAHundredthOfAVoxelAway) {
  Nifti mask{.shape = {2, 3, 4}, .sform = tilted};
  mask.sform[3] = 90 + 2 * 0.009;
  EXPECT_NO_THROW(reading(mask)());
  mask.sform[3] = 90 + 2 * 0.011;
  EXPECT_THAT(reading(mask), refused("0.011 voxels"));
  mask.sform = tilted;
  mask.sform[0] = -2.1;  // only the far corners move
  EXPECT_THAT(reading(mask), refused("0.05 voxels"));
  mask.sform[0] = NAN;
  EXPECT_THAT(reading(mask), refused("inf voxels"));
}

TEST_F(Mask, UnitsAreConvertedOnlyIfBothFilesNameOne) {
  series.units = 3;
  Nifti mask{.shape = {2, 3, 4}, .sform = tilted};
  EXPECT_NO_THROW(reading(mask)());
  mask.units = 2;
  EXPECT_THAT(reading(mask), refused("corners"));
  for (double& number : mask.sform) number /= 1000;
  EXPECT_NO_THROW(reading(mask)());
}

TEST_F(Mask, AnotherShapeIsRefusedWithBothShapes) {
  EXPECT_THAT(reading({.shape = {2, 3, 5}, .sform = tilted}),
              refused("2x3x5 but the series is 2x3x4"));
  EXPECT_THAT(reading({.shape = {4, 3, 2}, .sform = tilted}),
              refused("4x3x2 but the series is 2x3x4"));
  EXPECT_THAT(reading({.shape = {2, 3, 4, 2}, .sform = tilted}), refused("one frame"));
}

TEST_F(Mask, AnEmptyMaskIsRefused) {
  const std::string empty = Nifti{.shape = {2, 3, 4}, .sform = tilted}.with(std::vector(24, 0.));
  EXPECT_THAT([&] { read(empty); }, refused("empty"));
}

TEST_F(Mask, NpyIsComparedByShapeAloneAndMayBeTwoDimensional) {
  series.shape = {2, 3, 1, 2};
  const std::string voxels("\1\1\0\0\0\0", 6);
  EXPECT_THAT(read(npy("'|b1'", true, "(2, 3)") + voxels), ElementsAre(1, 1, 0, 0, 0, 0));
  EXPECT_THAT(read(npy("'|b1'", false, "(2, 3, 1, 1)") + voxels), ElementsAre(1, 0, 1, 0, 0, 0));
  EXPECT_THAT([&] { read(npy("'|b1'", true, "(3, 2)") + voxels); }, refused("3x2x1"));
}

TEST_F(Mask, AMapKeepsItsScaledValuesAndIsReorderedLikeAMask) {
  const io::Header header = io::ImageFile(write("series.nii", series.with())).header();
  Inside values(24);
  std::iota(values.begin(), values.end(), 0);
  EXPECT_EQ(io::read_map(write("a.nii", reoriented(values, {2, 0, 1}, 5)), header), ramp(24));
  const Nifti scaled{.shape = {2, 3, 4}, .slope = -0.5, .intercept = 1, .sform = tilted};
  EXPECT_EQ(io::read_map(write("a.nii", scaled.with()), header).back(), -10.5);

  for (const Nifti& wrong : {Nifti{.shape = {2, 3, 5}}, Nifti{.shape = {2, 3, 4}}, series}) {
    using namespace ::testing;
    EXPECT_THAT([&] { io::read_map(write("a.nii", wrong.with()), header); },
                ThrowsMessage<io::FileError>(AllOf(HasSubstr(" map"), Not(HasSubstr("mask")))));
  }
}

TEST_F(Mask, ALargeGzipMaskIsReadAndCheckedToItsEnd) {
  io::Header large;
  large.shape = {300, 300, 1, 2};
  std::string bytes = gzip(Nifti{.shape = {300, 300}}.with(ramp(90000)));
  EXPECT_EQ(std::ranges::count(io::read_mask(write("mask.nii", bytes), large), 1), 89999);
  bytes += gzip("").replace(15, 1, "x");
  EXPECT_THAT([&] { io::read_mask(write("mask.nii", bytes), large); }, refused("CRC"));
}

}  // namespace
}  // namespace plait::test
