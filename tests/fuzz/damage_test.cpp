// A quick, seeded stand-in for the fuzzer, and the files with which it has found faults.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "fuzz/readers.hpp"

namespace plait::test {
namespace {

template <class T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

void damage(std::string& bytes, std::mt19937& random) {
  static const std::vector<std::string> awkward{"-",
                                                "1e999",
                                                "nan",
                                                "9999999999999999999",
                                                "\"",
                                                "\n",
                                                "\t",
                                                ",",
                                                "[",
                                                "{",
                                                std::string(1, '\0'),
                                                bytes_of<std::int16_t>(-1),
                                                bytes_of<std::int16_t>(32767),
                                                bytes_of(NAN),
                                                bytes_of(-3e38F),
                                                bytes_of(1e-45F),
                                                bytes_of<double>(INFINITY),
                                                bytes_of(1e300),
                                                bytes_of(INT64_MAX),
                                                bytes_of(INT32_MIN)};
  // Headers come first, and matter most.
  const std::size_t at = random() % (std::min<std::size_t>(bytes.size(), 128 << random() % 10) + 1);
  const std::string& piece = awkward[random() % awkward.size()];
  switch (random() % 8) {
    case 0:
      bytes.erase(at, 1 << random() % 12);
      break;
    case 1:
      bytes.insert(at, piece);
      break;
    case 2:
    case 3:
      bytes.replace(at, 1, 1, static_cast<char>(random()));
      break;
    default:
      bytes.replace(at / piece.size() * piece.size(), piece.size(), piece);
  }
}

class EveryReader : public FolderTest, public ::testing::WithParamInterface<Reader> {};

TEST_P(EveryReader, AcceptsOrRefusesDamagedFilesAndNeverFailsOtherwise) {
  const std::vector<std::string> samples = GetParam().samples(*this);
  for (const std::string& sample : samples) EXPECT_EQ(refusal(GetParam(), *this, sample), "");
  int refused = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::string bytes = samples[seed % samples.size()];
    for (unsigned i = 0; i <= seed % 3; ++i) damage(bytes, random);
    refused += refusal(GetParam(), *this, bytes).empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 30);
}

class Findings : public FolderTest {
 protected:
  static const Reader& reader(std::string_view name) {
    return *std::ranges::find(readers(), name, &Reader::name);
  }
};

TEST_F(Findings, ACaseThatTheParserAssumesAwayIsRefused) {
  for (const char* text : {"until = [}]\n", "until = [1,}\n", "[[[x]]]\n", "[=]\n", "\u00b0 = 1\n",
                           "until = \u201c1\u201d\n"}) {
    EXPECT_THAT(refusal(reader("case"), *this, text), ::testing::HasSubstr("line 1")) << text;
  }
  std::string deep;
  for (int i = 0; i < 200'000; ++i) deep += "a.";
  EXPECT_THAT(refusal(reader("case"), *this, deep + "a = 1"),
              ::testing::HasSubstr("has a line of"));
}

TEST_F(Findings, ACheckpointWithAnImpossibleMomentIsRefused) {
  const std::string sound = reader("checkpoint").samples(*this)[0];
  const std::pair<int, std::string> changes[] = {{24, bytes_of<std::int64_t>(-1)},
                                                 {32, bytes_of<double>(NAN)},
                                                 {32, bytes_of(-1e300)},
                                                 {40, bytes_of(INT64_MAX)}};
  for (const auto& [offset, bytes] : changes) {
    EXPECT_THAT(refusal(reader("checkpoint"), *this, std::string(sound).replace(offset, 8, bytes)),
                ::testing::HasSubstr("impossible"));
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryReader, ::testing::ValuesIn(readers().begin(), readers().end()),
                         [](const auto& given) { return given.param.name; });

}  // namespace
}  // namespace plait::test
