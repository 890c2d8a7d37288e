#include "io/handmade.hpp"
#include "plait/io/image_file.hpp"
#include "plait/io/image_writer.hpp"

namespace plait::test {
namespace {

using ::testing::ElementsAre;

struct Writing : FolderTest {
  io::ImageWriter filled(const std::string& name, const Shape& shape,
                         const std::optional<io::Space>& space = std::nullopt) const {
    std::vector<float> values(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies{}));
    std::iota(values.begin(), values.end(), 0);
    io::ImageWriter writer(path(name), shape, space, false);
    writer.append(std::span(values).first(1));
    writer.append(std::span(values).subspan(1));
    return writer;
  }
};

TEST_F(Writing, EveryFormatReadsBack) {
  for (const std::string name : {"a.nii", "b.NII.GZ", "c.hdr", "D.IMG", "e.img.gz", "f.npy"}) {
    filled(name, {2, 3, 4, 5}).commit();
    io::ImageFile file(path(name));
    EXPECT_THAT(file.header().shape, ElementsAre(2, 3, 4, 5));
    EXPECT_EQ(file.header().compressed, name.ends_with("gz") || name.ends_with("GZ"));
    EXPECT_EQ(file.header().format, name == "f.npy" ? io::Format::npy : io::Format::nifti1);
    EXPECT_EQ(file.read_scaled(), ramp(120)) << name;
  }
  EXPECT_THAT(names(), ElementsAre("D.HDR", "D.IMG", "a.nii", "b.NII.GZ", "c.hdr", "c.img",
                                   "e.hdr.gz", "e.img.gz", "f.npy"));
}

TEST_F(Writing, AnOutputRepeatsTheInputsVersionAndGeometryToTheByte) {
  for (const int version : {1, 2}) {
    const Nifti input{.version = version,
                      .shape = {2, 3, 4, 5, 1, 1, 1},
                      .vox_offset = version == 1 ? 352. : 544.,
                      .slope = 1,
                      .units = 3 + 16,
                      .pixdim = {-1, 0.1, 0.2, 0.3, 720},
                      .qform = {0.1, 0.2, 0.3, -4.4, 5.5, 6.6},
                      .sform = ramp(12)};
    const std::string name = std::to_string(version) + ".nii";
    filled(name, input.shape, io::ImageFile(write("in.nii", input.with())).header().space).commit();
    std::string expected = input.with();
    expected[version == 1 ? 72 : 14] = 32;  // bitpix
    EXPECT_EQ(read_file(path(name)), expected);
  }
}

TEST_F(Writing, AnAxisPast32767NeedsNifti2) {
  filled("a.nii", {32767}).commit();
  filled("b.nii", {1, 32768}).commit();
  EXPECT_EQ(io::ImageFile(path("a.nii")).header().format, io::Format::nifti1);
  EXPECT_EQ(io::ImageFile(path("b.nii")).header().format, io::Format::nifti2);
  EXPECT_EQ(io::ImageFile(path("b.nii")).read_scaled(), ramp(32768));
}

TEST_F(Writing, NpyIsInFortranOrderAndAlignedTo64Bytes) {
  filled("a.npy", {6}).commit();
  std::string expected("\x93NUMPY\1\0\x76\0", 10);
  expected += "{'descr': '<f4', 'fortran_order': True, 'shape': (6,), }";
  expected.resize(127, ' ');
  EXPECT_EQ(read_file(path("a.npy")), expected + '\n' + bytes_of<float>(ramp(6)));
}

TEST(AxisAlignedSpace, IsDiagonalInMillimetresAndSeconds) {
  const io::Space space = io::axis_aligned_space({2, 3, 4}, 0.8);
  EXPECT_EQ(space.affine, (io::Affine{{{2, 0, 0, 0}, {0, 3, 0, 0}, {0, 0, 4, 0}}}));
  EXPECT_THAT(space.voxel_size_mm, ElementsAre(2, 3, 4));
  EXPECT_EQ(space.repetition_seconds, 0.8);
}

TEST_F(Writing, TheCountOfValuesMustMatchTheShape) {
  io::ImageWriter writer(path("a.nii"), {2}, std::nullopt, false);
  EXPECT_THROW(writer.append(std::vector<float>(3)), std::logic_error);
  EXPECT_THROW(writer.commit(), std::logic_error);
  EXPECT_THROW(io::ImageWriter(path("a.nii"), {2, 0}, std::nullopt, false), std::logic_error);
  EXPECT_FALSE(std::filesystem::exists(path("a.nii")));
}

TEST_F(Writing, APairAppearsWholeOrNotAtAll) {
  io::ImageWriter writer = filled("a.img", {2});
  write("a.hdr", "another program's");
  EXPECT_THAT([&] { writer.commit(); }, refuses(path("a.hdr"), "already exists"));
  EXPECT_THAT(names(), ElementsAre("a.hdr"));
}

}  // namespace
}  // namespace plait::test
