#include "io/handmade.hpp"
#include "plait/io/image_file.hpp"
#include "plait/io/image_writer.hpp"
#include "plait/io/mask.hpp"

namespace plait::test {
namespace {

using ::testing::ElementsAre;

struct ComplexVoxels : FolderTest {
  io::ImageFile open(const std::string& bytes) const {
    return io::ImageFile(write("in.nii", bytes), io::Complex::accepted);
  }
};

TEST_F(ComplexVoxels, BothPartsAreSwappedAndScaled) {
  for (const bool big_endian : {false, true}) {
    Nifti nifti{.big_endian = big_endian, .shape = {2}, .datatype = 32, .slope = 2, .intercept = 1};
    EXPECT_THAT(open(nifti.with(ramp(4))).read_scaled(), ElementsAre(1, 3, 5, 7));
    nifti.datatype = 1792;
    io::ImageFile wide = open(gzip(nifti.header() + bytes_of<double>(ramp(4), big_endian)));
    EXPECT_EQ(wide.header().parts, 2);
    EXPECT_EQ(io::data_bytes(wide.header()), 32);
    EXPECT_THAT(wide.read_scaled(), ElementsAre(1, 3, 5, 7));
  }
}

TEST_F(ComplexVoxels, PartsStayTogetherWhenCOrderIsUndone) {
  EXPECT_THAT(open(npy("'<c8'", false, "(2, 2)") + bytes_of<float>(ramp(8))).read_scaled(),
              ElementsAre(0, 1, 4, 5, 2, 3, 6, 7));
  EXPECT_EQ(open(npy("'>c16'", true, "(2, 2)") + bytes_of<double>(ramp(8), true)).read_scaled(),
            ramp(8));
}

TEST_F(ComplexVoxels, ShortFilesExtendedPrecisionAndComplexMapsAreRefused) {
  const auto refused = [&](const char* words) { return refuses(path("in.nii"), words); };
  const Nifti nifti{.shape = {2}, .datatype = 32};
  EXPECT_THAT([&] { open(nifti.with(ramp(3))); }, refused("cut short"));
  EXPECT_THAT([&] { open(Nifti{.datatype = 2048}.with()); }, refused("complex256"));
  EXPECT_THAT([&] { open(npy("'<c32'", true, "(1,)")); }, refused("extended"));
  const io::Header header = open(nifti.with()).header();
  EXPECT_THAT([&] { io::read_map(path("in.nii"), header); }, refused("denoise"));
}

TEST_F(ComplexVoxels, AnOutputIsComplex64WithTheInputsRepetitionTimeAndUnits) {
  const Nifti input{.shape = {1, 1, 1, 2, 1, 1, 1},
                    .datatype = 32,
                    .vox_offset = 352,
                    .slope = 1,
                    .units = 2 + 16,
                    .pixdim = {1, 2, 2, 2, 720}};
  std::string expected = input.with(ramp(4));
  const auto space = open(expected).header().space;
  for (const char* name : {"out.nii", "out.npy"}) {
    io::ImageWriter writer(path(name), input.shape, space, false, 2);
    writer.append(std::vector<float>{0, 1, 2, 3});
    writer.commit();
  }
  expected[72] = 64;  // bitpix
  EXPECT_EQ(read_file(path("out.nii")), expected);
  EXPECT_THAT(read_file(path("out.npy")), ::testing::HasSubstr("'descr': '<c8'"));
  EXPECT_THAT(read_file(path("out.npy")), ::testing::EndsWith("\n" + bytes_of<float>(ramp(4))));
  EXPECT_THROW(io::ImageWriter(path("a.nii"), {2}, space, false, 3), std::invalid_argument);
}

}  // namespace
}  // namespace plait::test
