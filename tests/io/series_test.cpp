#include <thread>

#include "io/handmade.hpp"
#include "plait/io/scratch_file.hpp"
#include "plait/io/series_reader.hpp"

namespace plait::test {
namespace {

using ::testing::ElementsAre;
using Paths = std::vector<std::filesystem::path>;

struct Joining : FolderTest {
  const Nifti frame{.shape = {2, 1, 1}};

  template <class T = float>
  static std::vector<double> read(io::SeriesReader& reader, std::size_t piece = 3) {
    EXPECT_EQ(reader.header().type, io::data_type_of<T>());
    std::vector<T> values(io::data_bytes(reader.header()) / sizeof(T));
    for (std::span rest(values); !rest.empty(); rest = rest.subspan(piece)) {
      piece = std::min(piece, rest.size());
      reader.read_next(std::as_writable_bytes(rest.first(piece)));
    }
    reader.finish();
    return {values.begin(), values.end()};
  }
  auto joining(const std::string& second) const {
    return [this, second] {
      io::SeriesReader reader({write("a.nii", frame.with()), write("b.nii", second), path("a.nii")},
                              io::Complex::accepted);
      read(reader);
    };
  }
};

TEST_F(Joining, OneImagePassesThroughUnscaled) {
  const Nifti nifti{.shape = {2, 1, 1, 3}, .datatype = 4, .slope = 2};
  io::SeriesReader reader({write("a.nii", nifti.header() + bytes_of<std::int16_t>(ramp(6)))});
  EXPECT_EQ(reader.header().slope, 2);
  EXPECT_THAT(reader.frames_per_file(), ElementsAre(3));
  std::int16_t value = 0;
  reader.read_at(8, std::as_writable_bytes(std::span(&value, 1)));
  EXPECT_EQ(value, 4);
  EXPECT_EQ(read<std::int16_t>(reader), ramp(6));
}

TEST_F(Joining, ImagesMayDifferInTypeScalingByteOrderMemoryOrderAndGzip) {
  const Nifti scaled{.big_endian = true,
                     .shape = {2, 1, 1, 1, 2},
                     .datatype = 4,
                     .slope = 0.5,
                     .intercept = 4,
                     .pixdim = {1, 1, 1, 1, 2.5}};
  io::SeriesReader reader(
      {write("a.npy", npy("'|u1'", false, "(2, 1, 1, 2)") + std::string("\0\2\1\3", 4)),
       write("b.nii.gz", gzip(scaled.header() + bytes_of<std::int16_t>({0, 2, 4, 6}, true))),
       write("c.nii", frame.with({8, 9}))});
  EXPECT_THAT(reader.header().shape, ElementsAre(2, 1, 1, 5));
  EXPECT_THAT(reader.frames_per_file(), ElementsAre(2, 2, 1));
  EXPECT_EQ(reader.header().space.value_or(io::Space{}).repetition_seconds, 2.5);
  EXPECT_TRUE(reader.header().compressed);
  EXPECT_EQ(read(reader), ramp(10));
  std::byte more[4];
  EXPECT_THROW(reader.read_next(more), std::logic_error);
  EXPECT_THROW(reader.read_at(0, more), std::logic_error);
}

TEST_F(Joining, ValuesThatFloat32WouldRoundMakeTheSeriesFloat64) {
  const auto first = write("a.nii", frame.with({0, 1}));
  const Nifti wide{.shape = {2}, .datatype = 8};
  io::SeriesReader a({first, write("b.nii", wide.header() + bytes_of<int>({16777217, 3}))});
  EXPECT_THAT(read<double>(a), ElementsAre(0, 1, 16777217, 3));
  const Nifti offset{.shape = {2}, .datatype = 2, .slope = 1, .intercept = 1e8};
  io::SeriesReader b({first, write("b.nii", offset.header() + "\1\2")});
  EXPECT_THAT(read<double>(b), ElementsAre(0, 1, 1e8 + 1, 1e8 + 2));
}

TEST_F(Joining, LargeComplexImagesArriveWholeInPiecesOfAnySize) {
  const std::vector<double> values = ramp(160000);
  const Nifti half{.shape = {200, 200}, .datatype = 32};
  const Paths paths{write("a.nii", half.with({values.begin(), values.begin() + 80000})),
                    write("b.nii", half.with({values.begin() + 80000, values.end()}))};
  for (const std::size_t piece : {999, 160000}) {
    io::SeriesReader reader(paths, io::Complex::accepted);
    EXPECT_EQ(read(reader, piece), values);
  }
  EXPECT_THAT([&] { io::SeriesReader{paths}; }, refuses(paths[0], "complex"));
}

TEST_F(Joining, TheImageThatDoesNotFitIsNamed) {
  const auto refused = [&](const char* words) { return refuses(path("b.nii"), words); };
  EXPECT_THAT(joining(Nifti{.shape = {1, 2}}.with()), refused("is 1x2x1 but"));
  EXPECT_THAT(joining(Nifti{.shape = {2}, .datatype = 32}.with()), refused("is complex but"));
  Nifti moved{.shape = {2}, .sform = {1, 0, 0, 0.009, 0, 1, 0, 0, 0, 0, 1, 0}};
  EXPECT_NO_THROW(joining(moved.with())());
  moved.sform[3] = 0.011;
  EXPECT_THAT(joining(moved.with()), refused("0.011 voxels"));
  EXPECT_THAT(joining(gzip(frame.with()) + gzip("").replace(15, 1, "x")), refused("CRC"));
}

TEST_F(Joining, AListNamesImagesRelativeToItsFolder) {
  std::filesystem::create_directory(path("sub"));
  const auto a = write("sub/a b.nii", frame.with({0, 1})), b = write("b.nii", frame.with({2, 3}));
  const auto list = write("sub/runs.TXT",
                          "\xef\xbb\xbf"
                          "a b.nii \r\n\r\n\"" +
                              b.string() + '"');
  io::SeriesReader reader({list});
  EXPECT_EQ(reader.path(), list);
  EXPECT_EQ(reader.files(), (Paths{list, a, b}));
  EXPECT_EQ(read(reader), ramp(4));
  EXPECT_THAT([&] { io::SeriesReader({write("l.txt", "b.nii\n\nc.nii")}); },
              refuses(path("l.txt"), "line 3: there is no file \"c.nii\""));
  EXPECT_THAT([&] { io::SeriesReader({write("l.txt", "\n")}); },
              refuses(path("l.txt"), "no image"));
}

TEST_F(Joining, ThousandsOfImagesHoldOneDescriptor) {
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = descriptors();
  io::SeriesReader reader(Paths(2000, write("a.nii", frame.with({0, 1}))));
  EXPECT_EQ(std::ranges::count(read(reader), 1), 2000);
  EXPECT_LE(descriptors(), before + 1);
}

using Scratch = FolderTest;

TEST_F(Scratch, ThreadsWriteAtTheirOwnOffsets) {
  io::ScratchFile file(folder());
  const auto fill = [&](std::string_view letter, int first) {
    for (int offset = first; offset >= 0; offset -= 3) file.write_at(offset, as_bytes(letter));
  };
  {
    const std::jthread other(fill, "a", 297);
    fill("b", 299);
  }
  std::string found(300, '?'), expected;
  for (int i = 0; i < 100; ++i) expected += {'a', '\0', 'b'};
  file.read_at(0, std::as_writable_bytes(std::span(found)));
  EXPECT_EQ(found, expected);
}

}  // namespace
}  // namespace plait::test
