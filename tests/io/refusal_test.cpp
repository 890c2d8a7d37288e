#include <sys/stat.h>

#include <array>
#include <cmath>
#include <random>

#include "io/handmade.hpp"
#include "plait/io/image_file.hpp"

namespace plait::test {
namespace {

using io::ImageFile;

struct Refusal : FolderTest {
  static void expect_refused(const std::filesystem::path& file, const std::string& words) {
    EXPECT_THAT([&] { return ImageFile(file); }, refuses(file, words));
  }
  void expect_bytes_refused(const std::string& bytes, const std::string& words) const {
    expect_refused(write("a.nii", bytes), words);
  }
  std::vector<double> values_of(std::string_view bytes) const {
    return ImageFile(write("a.nii", bytes)).read_scaled();
  }

  static std::vector<std::string> good_files() {
    const std::string small = Nifti{.shape = {2, 3}}.with(ramp(6));
    return {small, gzip(small, "name"), Nifti{.version = 2, .shape = {2, 3}}.with(ramp(6)),
            npy("'<f4'", false, "(2, 3)") + bytes_of<float>(ramp(6))};
  }
};

TEST_F(Refusal, SaysWhatIsThereInsteadOfAFile) {
  expect_refused(path("absent.nii"), "No such file");
  expect_refused(path("absent.img"), "No such file");
  expect_refused(folder(), "is a folder");
  expect_bytes_refused("", "is empty");
  std::filesystem::create_symlink("object", path("link.nii"));
  expect_refused(path("link.nii"), "broken symlink to object");
  ASSERT_EQ(::mkfifo(path("pipe").c_str(), 0600), 0);
  expect_refused(path("pipe"), "pipe");
}

TEST_F(Refusal, SaysWhatAForeignFileIs) {
  expect_bytes_refused("/annex/objects/MD5E-s9--0a1b.nii.gz\n", "datalad get");
  expect_bytes_refused("../../.git/annex/objects/Xx/Yy/MD5E-s9--0a1b.nii.gz", "datalad get");
  expect_bytes_refused("version https://git-lfs.github.com/spec/v1\n", "git lfs pull");
  expect_bytes_refused("\n<!DOCTYPE html><p>Please sign in</p>", "web page");
  expect_bytes_refused("mrtrix image\ndim: 2,3\n", "mrconvert");
  expect_bytes_refused(gzip("mrtrix image\ndim: 2,3\n"), "mrconvert");
  expect_bytes_refused("PK\3\4", ".npz");
  expect_bytes_refused(std::string(128, '\0') + "DICM", "dcm2niix");
  expect_bytes_refused(gzip(gzip(Nifti{}.with())), "twice");
  expect_bytes_refused("1 2 3\n", "neither NIfTI nor .npy");
  expect_bytes_refused(Nifti{}.with().replace(344, 4, 4, '\0'), "Analyze 7.5");
}

TEST_F(Refusal, NamesAnUnreadableKindOfVoxel) {
  expect_bytes_refused(Nifti{.datatype = 128}.with(), "RGB");
  expect_bytes_refused(Nifti{.datatype = 32}.with(), "complex");
  expect_bytes_refused(Nifti{.datatype = 1536}.with(), "1536");
  expect_bytes_refused(Nifti{.version = 2, .intent = 3002}.with(), "CIFTI");
  expect_bytes_refused(npy("'|O'", false, "(2,)"), "objects");
  expect_bytes_refused(npy("[('shape', '<f4')]", false, "(2,)"), "record");
  expect_bytes_refused(npy("'<c8'", false, "(2,)"), "complex");
  expect_bytes_refused(npy("'<f2'", false, "(2,)"), "f2");
}

TEST_F(Refusal, NamesADamagedField) {
  expect_bytes_refused(Nifti{.shape = {}}.with(), "dim[0] is 0");
  expect_bytes_refused(Nifti{.shape = {2, -3}}.with(), "dim[2] is -3");
  expect_bytes_refused(Nifti{.vox_offset = NAN}.with(), "vox_offset is nan");
  expect_bytes_refused(Nifti{.slope = INFINITY}.with(), "scl_slope is inf");
  expect_bytes_refused(npy("'<f4'", false, "(2, -1)"), "'shape'");
  expect_bytes_refused(npy("'<f4'", false, "(2, 0)"), "(2, 0)");
  expect_bytes_refused(npy("'<f4'", false, "()"), "no image");
  expect_bytes_refused(npy("'<f4'", false, "(2,)", 4), "version 4");
}

TEST_F(Refusal, AHugeClaimIsRefusedFromTheHeaderAlone) {
  const std::string huge = Nifti{.shape = {2000, 2000, 2000, 1000}}.with();
  expect_bytes_refused(huge, "32000000000352 bytes");
  expect_bytes_refused(gzip(huge), "32000000000352 bytes");
  expect_bytes_refused(Nifti{.version = 2, .shape = {1L << 32, 1L << 32}}.with(), "no file holds");
  expect_bytes_refused(npy("'|u1'", false, "(9223372036854775807,)"), "no file holds");
}

TEST_F(Refusal, APairNeedsBothHalves) {
  const std::string header = Nifti{.pair = true, .shape = {2}}.header();
  expect_refused(write("a.hdr", header), "a.img, is missing");
  expect_refused(write("b.img", "12345678"), "b.hdr, is missing");
  expect_bytes_refused(header, "NAME.hdr");
  write("a.img", "/annex/objects/MD5E-s8--0a1b.img\n");
  EXPECT_THAT([&] { return ImageFile(path("a.hdr")); }, refuses(path("a.img"), "git-annex"));
}

TEST_F(Refusal, AFileThatShrinksIsAnError) {
  ImageFile file(write("a.nii", Nifti{}.with()));
  std::filesystem::resize_file(file.path(), 400);
  std::array<std::byte, 64> out{};
  EXPECT_THAT([&] { file.read_at(0, out); }, refuses(file.path(), "cut short"));
  EXPECT_THAT([&] { file.read_next(out); }, refuses(file.path(), "cut short"));
}

TEST_F(Refusal, FinishFindsFaultsInVoxelsNeverAskedFor) {
  const std::string plain = Nifti{.shape = {300, 300}}.with(ramp(90000));
  std::string flipped = gzip(plain);
  flipped[flipped.size() - 20] ^= 1;
  ImageFile damaged(write("a.nii.gz", flipped));
  EXPECT_THAT([&] { damaged.finish(); }, refuses(damaged.path(), "CRC"));
  ImageFile lacking(write("b.nii.gz", gzip(plain.substr(0, plain.size() - 4))));
  EXPECT_THAT([&] { lacking.finish(); }, refuses(lacking.path(), "cut short"));
}

TEST_F(Refusal, AFileCutAtAnyLengthIsRefused) {
  for (const std::string& whole : good_files()) {
    ASSERT_EQ(values_of(whole).size(), 6);
    for (std::size_t length = 0; length < whole.size(); ++length) {
      ASSERT_THROW(values_of(whole.substr(0, length)), io::FileError) << length;
    }
  }
}

TEST_F(Refusal, AMutatedFileIsReadOrRefusedButNeverCrashes) {
  const std::vector<std::string> files = good_files();
  for (unsigned seed = 0; seed < 4000; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::string bytes = files[seed % files.size()];
    for (unsigned edits = 1 + random() % 6; edits > 0; --edits) {
      const std::array<unsigned long, 4> choices{0, 0x7f, 0xff, random()};
      bytes[random() % bytes.size()] = static_cast<char>(choices[random() % 4]);
    }
    try {
      EXPECT_LE(values_of(bytes).size(), bytes.size());
    } catch (const io::FileError& error) {
      EXPECT_THAT(error.what(), ::testing::StartsWith(path("a.nii").string()));
    }
  }
}

}  // namespace
}  // namespace plait::test
