#include <cmath>
#include <fstream>
#include <sstream>

#include "io/handmade.hpp"
#include "plait/io/image_file.hpp"

namespace plait::test {
namespace {

void expect_as_listed(const std::filesystem::path& folder, const std::string& row) {
  std::string name, shape, type, byte_order, voxel_sizes, finite_sum, non_finite, outcome;
  std::istringstream(row) >> name >> shape >> type >> byte_order >> voxel_sizes >> finite_sum >>
      non_finite >> outcome;
  SCOPED_TRACE(name);
  ASSERT_TRUE(std::filesystem::exists(folder / name));
  if (outcome == "refuse") {
    EXPECT_THROW(io::ImageFile{folder / name}, io::FileError);
    return;
  }

  io::ImageFile file(folder / name);
  const io::Header& header = file.header();
  EXPECT_EQ(io::shape_text(header.shape), shape);
  EXPECT_EQ(io::name_of(header.type), type);
  EXPECT_EQ(header.big_endian ? "big" : "little", byte_order);
  std::istringstream sizes(voxel_sizes);
  std::string size;
  for (int axis = 0; std::getline(sizes, size, 'x'); ++axis) {
    EXPECT_NEAR(header.space.value_or(io::Space{}).voxel_size[axis], std::stod(size), 1e-5);
  }

  std::vector<double> values = file.read_scaled();
  EXPECT_EQ(std::erase_if(values, [](double v) { return !std::isfinite(v); }),
            std::stoul(non_finite));
  const double sum = std::stod(finite_sum);
  EXPECT_NEAR(std::reduce(values.begin(), values.end()), sum, 1e-9 * sum);
}

TEST(PublicFiles, AreReadOrRefusedAsListed) {
  const auto folder = shared_folder() / "data/public";
  std::ifstream table(folder / "expected.tsv");
  if (!table) GTEST_SKIP() << folder << " is absent; set PLAIT_SHARED to the shared folder";
  std::string row;
  std::getline(table, row);
  int rows = 0;
  for (; std::getline(table, row); ++rows) expect_as_listed(folder, row);
  EXPECT_GT(rows, 0);
}

}  // namespace
}  // namespace plait::test
