#include <random>

#include "io/handmade.hpp"
#include "plait/io/deflater.hpp"
#include "plait/io/inflater.hpp"

namespace plait::test {
namespace {

std::string random_bytes(std::size_t count, unsigned distinct_values) {
  std::mt19937 random(count);
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() % distinct_values);
  return bytes;
}

void backwards(std::int64_t count, const std::function<void(std::int64_t)>& body) {
  while (count-- > 0) body(count);
}

struct Gzip : FolderTest {
  std::string inflate(const std::string& bytes, std::int64_t input_bytes = 4096,
                      std::size_t output_bytes = 100'000) const {
    const io::File file = io::File::open_input(write("in.gz", bytes));
    io::Inflater inflater(file, input_bytes);
    std::string all, piece(output_bytes, '\0');
    while (const auto count = inflater.read(std::as_writable_bytes(std::span(piece)))) {
      all.append(piece, 0, count);
    }
    return all;
  }

  std::string deflate(const std::string& bytes, const io::ForEach& for_each = io::serial) const {
    io::AtomicFile file(path("out.gz"), true);
    io::Deflater deflater(file);
    deflater.append(as_bytes(bytes).first(bytes.size() / 3), for_each);
    deflater.append(as_bytes(bytes).subspan(bytes.size() / 3), for_each);
    deflater.finish();
    file.commit();
    return read_file(file.path());
  }
};

TEST_F(Gzip, MembersAreJoinedWhereverTheBuffersEnd) {
  const std::string text = random_bytes(3000, 5);
  const std::string members = gzip("one ", "a name") + gzip("") + deflate(text) + gzip(" two") +
                              deflate(text) + std::string(9, '\0');
  const std::string expected = "one " + text + " two" + text;
  for (int input_bytes = 1; input_bytes < 400; ++input_bytes) {
    ASSERT_EQ(inflate(members, input_bytes, 1 + input_bytes % 7 * 500), expected) << input_bytes;
  }
}

TEST_F(Gzip, EveryByteOfEveryTrailerIsChecked) {
  const std::string member = gzip("voxels");
  for (const std::size_t end : {member.size(), 2 * member.size()}) {
    for (std::size_t back = 1; back <= 8; ++back) {
      std::string bytes = member + member;
      bytes[end - back] ^= 1;
      EXPECT_THAT([&] { inflate(bytes); }, refuses(path("in.gz"), "CRC"));
    }
  }
}

TEST_F(Gzip, OnlyZerosMayFollowTheLastMember) {
  for (const std::string& tail : {std::string("x"), std::string("\0\0x", 3)}) {
    EXPECT_THAT([&] { inflate(gzip("voxels") + tail); }, refuses(path("in.gz"), "stray bytes"));
  }
}

TEST_F(Gzip, CompressedDataCutAtAnyLengthIsRefused) {
  const std::string whole = deflate(random_bytes(1000, 5));
  for (std::size_t length = 1; length < whole.size(); ++length) {
    ASSERT_THAT([&] { inflate(whole.substr(0, length)); }, refuses(path("in.gz"), "cut short"));
  }
}

TEST_F(Gzip, BlocksCompressedInAnyOrderMakeTheSameSingleMember) {
  for (const unsigned distinct_values : {1, 5, 256}) {
    for (const std::size_t size : {0, 1, 3 * 262144 - 1, 3 * 262144, 3 * 262144 + 3}) {
      const std::string bytes = random_bytes(size, distinct_values);
      const std::string zipped = deflate(bytes, backwards);
      EXPECT_TRUE(zipped == deflate(bytes));
      EXPECT_TRUE(zipped.ends_with(gzip_trailer(bytes)));
      EXPECT_TRUE(inflate(zipped) == bytes) << size << " bytes of " << distinct_values << " values";
      EXPECT_LT(zipped.size(), (distinct_values == 256 ? size : size / 2) + 200);
    }
  }
}

TEST_F(Gzip, ALargeAppendIsCompressedInBoundedBatches) {
  std::string bytes(51 << 20, '\0');
  for (std::size_t i = 0; i < bytes.size(); i += 4099) bytes[i] = static_cast<char>(i >> 12);
  const std::string zipped = deflate(bytes, [](std::int64_t count, const auto& body) {
    EXPECT_LE(count, 130);
    backwards(count, body);
  });
  EXPECT_TRUE(inflate(zipped) == bytes);
}

}  // namespace
}  // namespace plait::test
