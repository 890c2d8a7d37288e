#include "plait/local/jobs/series_store.hpp"

#include <algorithm>
#include <random>

#include "support/files.hpp"

namespace plait::local {
namespace {

class SeriesStores : public test::FolderTest {};

TEST_F(SeriesStores, GiveBackTheNeededVoxelsFromAnyPiecesAndHoldNoMore) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Index voxels = 8 + random() % 40, length = 1 + random() % 5, width = 1 << random() % 4;
    const bool time_slowest = seed % 2 == 0, in_file = seed % 3 == 0;
    std::vector<std::uint8_t> needed(voxels);
    for (Index i = 0; i < voxels / 2; ++i) needed[random() % voxels] = 1 + random() % 255;
    SeriesStore store({time_slowest ? Order::time_slowest : Order::time_fastest, length, width},
                      voxels, needed, {in_file ? 0 : 1 << 20, folder()});
    const Index kept = voxels - std::ranges::count(needed, 0);
    EXPECT_EQ(store.bytes_held(), in_file ? 0 : kept * length * width);

    const Index size = voxels * length * width;
    std::vector<std::byte> given(size), expected(size), found(size, std::byte{7});
    for (Index i = 0; i < size; ++i) {
      given[i] = static_cast<std::byte>(1 + random() % 255);
      if (needed[time_slowest ? i / width % voxels : i / width / length] != 0)
        expected[i] = given[i];
    }
    const auto in_pieces = [&](const auto& function) {
      for (Index end = size, begin = 0; end > 0; end = begin) {
        begin = greater(end - 1 - static_cast<Index>(random() % (size / 2)), 0);
        function(begin, end - begin);
      }
    };
    in_pieces([&](Index at, Index count) { store.write(at, std::span(given).subspan(at, count)); });
    in_pieces([&](Index at, Index count) { store.read(at, std::span(found).subspan(at, count)); });
    EXPECT_EQ(found, expected);
  }
}

}  // namespace
}  // namespace plait::local
