#include <array>
#include <cmath>
#include <fstream>
#include <thread>

#include "io/handmade.hpp"
#include "plait/io/image_file.hpp"

namespace plait::test {
namespace {

using io::DataType;
using io::ImageFile;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;

struct Reading : FolderTest {
  ImageFile open(const std::string& bytes) const { return ImageFile(write("a.nii", bytes)); }
  std::vector<double> values_of(const std::string& bytes) const {
    return open(bytes).read_scaled();
  }
  io::Space space_of(const Nifti& nifti) const {
    return open(nifti.with()).header().space.value_or(io::Space{});
  }
  std::vector<double> affine_of(const Nifti& nifti) const {
    std::vector<double> flat;
    for (const auto& row : space_of(nifti).affine) flat.insert(flat.end(), row.begin(), row.end());
    return flat;
  }

  template <class T>
  void expect_type(double code, const std::string& descr, const std::string& name) const {
    SCOPED_TRACE(name);
    const double extreme = std::is_signed_v<T> ? -100 : std::ldexp(3, 8 * sizeof(T) - 2);
    const std::vector<double> values{1, extreme, 127};
    EXPECT_EQ(io::name_of(io::data_type_of<T>()), name);
    EXPECT_EQ(io::size_of(io::data_type_of<T>()), sizeof(T));
    for (const bool big : {false, true}) {
      for (const std::string& header :
           {Nifti{.version = 1, .big_endian = big, .shape = {3}, .datatype = code}.header(),
            Nifti{.version = 2, .big_endian = big, .shape = {3}, .datatype = code}.header(),
            npy((big ? "'>" : "'<") + descr + "'", true, "(3,)")}) {
        ImageFile file = open(header + bytes_of<T>(values, big));
        EXPECT_EQ(file.header().type, io::data_type_of<T>());
        EXPECT_EQ(file.read_scaled(), values);
      }
    }
  }
};

TEST_F(Reading, EveryTypeIsReadInBothByteOrdersFromEveryFormat) {
  expect_type<std::int8_t>(256, "i1", "int8");
  expect_type<std::uint8_t>(2, "u1", "uint8");
  expect_type<std::int16_t>(4, "i2", "int16");
  expect_type<std::uint16_t>(512, "u2", "uint16");
  expect_type<std::int32_t>(8, "i4", "int32");
  expect_type<std::uint32_t>(768, "u4", "uint32");
  expect_type<std::int64_t>(1024, "i8", "int64");
  expect_type<std::uint64_t>(1280, "u8", "uint64");
  expect_type<float>(16, "f4", "float32");
  expect_type<double>(64, "f8", "float64");
}

TEST_F(Reading, ASlopeOfZeroOrNanTurnsTheInterceptOffToo) {
  const auto scaled_five = [&](double slope, double intercept) {
    return values_of(Nifti{.shape = {1}, .slope = slope, .intercept = intercept}.with({5}))[0];
  };
  EXPECT_EQ(scaled_five(-2, 7), -3);
  EXPECT_EQ(scaled_five(0, 7), 5);
  EXPECT_EQ(scaled_five(NAN, 7), 5);
  EXPECT_EQ(scaled_five(2, NAN), 10);
}

TEST_F(Reading, VoxelsStartAtAnUnalignedOffset) {
  const std::string bytes =
      Nifti{.vox_offset = 1001}.header() + std::string(649, '\xff') + bytes_of<float>(ramp(120));
  EXPECT_EQ(values_of(bytes), ramp(120));
  EXPECT_EQ(values_of(gzip(bytes)), ramp(120));
}

TEST_F(Reading, TheFirstBytesSayWhetherAFileIsGzip) {
  EXPECT_TRUE(ImageFile(write("a.nii", gzip(Nifti{}.with()))).header().compressed);
  EXPECT_EQ(ImageFile(write("a.nii.gz", Nifti{}.with())).read_scaled(), ramp(120));
}

TEST_F(Reading, APairIsFoundByEitherHalfInAnyCaseOrCompression) {
  const std::string header = Nifti{.pair = true}.header().substr(0, 348);
  const std::string voxels = bytes_of<float>(ramp(120));
  for (const auto& [hdr, img] :
       std::vector<std::pair<std::string, std::string>>{{"a.hdr", "a.img"},
                                                        {"B.HDR", "B.IMG"},
                                                        {"c.hdr.gz", "c.img.gz"},
                                                        {"d.hdr", "d.IMG.gz"}}) {
    write(hdr, hdr.ends_with("gz") ? gzip(header) : header);
    write(img, img.ends_with("gz") ? gzip(voxels) : voxels);
    for (const std::string& name : {hdr, img}) {
      ImageFile file(path(name));
      EXPECT_THAT(file.files(), ElementsAre(path(hdr), path(img)));
      EXPECT_EQ(file.read_scaled(), ramp(120)) << name;
    }
  }
}

TEST_F(Reading, BareVoxelsMayBeginLikeGzip) {
  write("a.hdr", Nifti{.pair = true, .shape = {3}, .datatype = 2}.header());
  EXPECT_THAT(ImageFile(write("a.img", "\x1f\x8b\x08")).read_scaled(), ElementsAre(31, 139, 8));
}

TEST_F(Reading, NpyInCOrderIsTransposed) {
  for (const char version : {1, 2, 3}) {
    ImageFile file = open(npy("'<f4'", false, "(2L, 3L)", version) + bytes_of<float>(ramp(6)));
    EXPECT_TRUE(file.header().last_axis_fastest);
    EXPECT_FALSE(file.header().space);
    EXPECT_THAT(file.read_scaled(), ElementsAre(0, 3, 1, 4, 2, 5));
  }
}

TEST_F(Reading, BooleansAreBytes) {
  ImageFile file = open(npy("'|b1'", true, "(2,)") + std::string("\0\1", 2));
  EXPECT_EQ(file.header().type, DataType::uint8);
  EXPECT_THAT(file.read_scaled(), ElementsAre(0, 1));
}

TEST_F(Reading, TheAffineIsTheSformElseTheQformElsePixdim) {
  Nifti nifti{.pixdim = {-1, 2, 3, 4}};
  EXPECT_THAT(affine_of(nifti), ElementsAre(2, 0, 0, 0, 0, 3, 0, 0, 0, 0, 4, 0));
  nifti.qform = {0.5, 0.5, 0.5, 7, 8, 9};  // takes x to y, y to z and z to x
  EXPECT_THAT(affine_of(nifti), ElementsAre(0, 0, -4, 7, 2, 0, 0, 8, 0, 3, 0, 9));
  nifti.sform = ramp(12);
  EXPECT_EQ(affine_of(nifti), ramp(12));
}

TEST_F(Reading, ARoundedHalfTurnStaysAHalfTurn) {
  const double root = std::sqrt(0.5);
  EXPECT_THAT(
      affine_of({.qform = {root, root, 0, 0, 0, 0}}),
      Pointwise(DoubleNear(1e-6), std::vector<double>{0, 1, 0, 0, 1, 0, 0, 0, 0, 0, -1, 0}));
}

TEST_F(Reading, UnitsBecomeMillimetresAndSeconds) {
  for (const auto [units, millimetres, seconds] :
       std::vector<std::array<double, 3>>{{0, 2, 500},
                                          {1 + 8, 2000, 500},
                                          {2 + 16, 2, 0.5},
                                          {3 + 24, 0.002, 0.0005},
                                          {32, 2, 0}}) {
    const io::Space space = space_of({.units = units, .pixdim = {1, -2, 2, 2, 500}});
    EXPECT_EQ(space.voxel_size[0], 2);
    EXPECT_DOUBLE_EQ(space.voxel_size_mm[0], millimetres);
    EXPECT_DOUBLE_EQ(space.repetition_seconds, seconds);
  }
}

TEST_F(Reading, AMissingVoxelSizeComesFromTheSform) {
  EXPECT_THAT(space_of({.pixdim = {}, .sform = {0, 3, 0, 0, -2, 0, 0, 0, 0, 0, 4, 0}}).voxel_size,
              ElementsAre(2, 3, 4));
}

TEST(SeriesShape, TimeIsAxisFourOrFive) {
  const auto series = [](const Shape& shape) {
    io::Header header;
    header.shape = shape;
    return io::series_shape(header, "a.nii");
  };
  for (const Shape& shape : {Shape{2, 3, 4, 5}, {2, 3, 4, 1, 5}, {2, 3, 4, 5, 1}}) {
    EXPECT_THAT(series(shape), ElementsAre(2, 3, 4, 5));
  }
  for (const Shape& shape : {Shape{2}, {2, 3, 4}, {2, 3, 4, 1}, {2, 3, 4, 1, 1}}) {
    EXPECT_THAT([&] { series(shape); }, refuses("a.nii", "single frame"));
  }
  EXPECT_THAT([&] { series({2, 3, 4, 5, 2}); }, refuses("a.nii", "2x3x4x5x2"));
  EXPECT_THAT([&] { series({2, 3, 4, 1, 1, 5}); }, refuses("a.nii", "2x3x4x1x1x5"));
}

TEST_F(Reading, ThreadsReadAtOnceInNativeOrderAndUnscaled) {
  const ImageFile file = open(Nifti{.big_endian = true, .slope = 3}.with());
  std::vector<float> values(120);
  {
    std::vector<std::jthread> threads(4);
    for (int i = 0; i < 4; ++i) {
      threads[i] = std::jthread([&, i] {
        file.read_at(i * 120, std::as_writable_bytes(std::span(values).subspan(i * 30, 30)));
      });
    }
  }
  EXPECT_EQ(std::vector<double>(values.begin(), values.end()), ramp(120));
}

TEST_F(Reading, RequestsThatNoFileCouldMeetAreLogicErrors) {
  std::array<std::byte, 8> two_voxels{};
  for (const std::int64_t offset : {-4, 2, 476}) {
    EXPECT_THROW(open(Nifti{}.with()).read_at(offset, two_voxels), std::logic_error);
  }
  EXPECT_THROW(open(gzip(Nifti{}.with())).read_at(0, two_voxels), std::logic_error);
}

TEST_F(Reading, ReadScaledStartsOverAfterAPartialRead) {
  ImageFile file = open(gzip(Nifti{.shape = {300, 300}}.with(ramp(90000))));
  std::array<double, 3> first{};
  file.read_next_scaled(first);
  EXPECT_THAT(first, ElementsAre(0, 1, 2));
  ImageFile moved = std::move(file);
  EXPECT_EQ(moved.read_scaled(), ramp(90000));
}

TEST_F(Reading, VoxelsPastFourGigabytesAreReached) {
  const std::int64_t bytes = 5'000'000'000;
  const auto name = write("sparse.nii", Nifti{.shape = {100, 100, 100, 1250}}.header());
  std::filesystem::resize_file(name, 352 + bytes - 4);
  std::ofstream(name, std::ios::app) << bytes_of<float>({42});
  const ImageFile file(name);
  EXPECT_EQ(io::data_bytes(file.header()), bytes);
  std::array<float, 2> last{};
  file.read_at(bytes - 8, std::as_writable_bytes(std::span(last)));
  EXPECT_THAT(last, ElementsAre(0, 42));
}

}  // namespace
}  // namespace plait::test
