#include "plait/local/design/design.hpp"

#include <map>

#include "io/handmade.hpp"

namespace plait::test {
namespace {

using ::testing::ElementsAre;
using Names = std::vector<std::string>;

Names words(const std::string& text) {
  std::istringstream stream(text);
  Names found;
  for (std::string word; stream >> word;) found.push_back(word);
  return found;
}

Design design(const std::string& labels, const std::string& runs = "",
              const std::string& classes = "", const std::string& blocks = "") {
  return make_design(words(labels), words(runs), words(classes), words(blocks));
}

auto invalid(const std::string& text) {
  return ::testing::ThrowsMessage<std::invalid_argument>(::testing::HasSubstr(text));
}

TEST(Design, NamesSortAsNumbersOnlyIfAllChosenAreNumbers) {
  const Design numeric = design("10 2 2.0 x n/a", "01 1.0 10 9 9", "2 1e1");
  EXPECT_THAT(numeric.classes, ElementsAre("2", "10"));
  EXPECT_THAT(numeric.runs, ElementsAre("1", "9", "10"));
  EXPECT_THAT(numeric.class_of, ElementsAre(1, 0, 0, -1, -1));
  EXPECT_THAT(numeric.run_of, ElementsAre(0, 0, 2, 1, 1));
  EXPECT_THAT(design("a 2 10 B N/A").classes, ElementsAre("10", "2", "B", "a"));
  EXPECT_EQ(design("9007199254740992 9007199254740993").classes.size(), 2);
}

TEST(Design, StretchesEndWithTheRunAndAreFoundBeforeClassesAreChosen) {
  EXPECT_THAT(design("a a rest a b b b", "1 1 1 1 1 2 2", "a b").block_of,
              ElementsAre(0, 0, 1, 2, 3, 4, 4));
}

TEST(Design, NamedBlocksBelongToARunAndSurviveACensoredVolume) {
  EXPECT_THAT(design("a n/a a a rest b", "1 1 1 1 1 2", "a b", "1 1 1.0 2 n/a 1").block_of,
              ElementsAre(0, 1, 0, 2, 3, 4));
  EXPECT_THAT([] { design("a b", "", "", "1 1"); }, invalid(R"(the labels "a" and "b")"));
  EXPECT_THAT([] { design("a b", "", "", "1 n/a"); }, invalid("volume 1: the block is missing"));
}

TEST(Design, FaultsAreNamed) {
  EXPECT_THAT([] { design("a b", "", "a c"); }, invalid(R"("c"; choose among "a", "b")"));
  EXPECT_THAT([] { design("a b", "1"); }, invalid("2 labels but 1 runs"));
  EXPECT_THAT([] { design("a a"); }, invalid("too few classes"));
  EXPECT_THAT([] { check_folds(design("a b c", "1 1 2", "a b")); }, invalid("single run"));
  EXPECT_THAT([] { check_folds(design("a b a", "x y y")); }, invalid(R"("b" is only in run "y")"));
  EXPECT_NO_THROW(check_folds(design("a b a b", "1 2 3 3")));
}

TEST(Design, AHandMadeOneIsChecked) {
  const Design good{{"a", "b"}, {"1"}, {0, 1, -1}, {0, 0, 0}, {0, 1, 2}};
  EXPECT_NO_THROW(check_design(good, 3));
  EXPECT_THAT([&] { check_design(good, 4); }, invalid("3 values but the series has 4"));
  const auto with = [&](std::vector<int> Design::* member, int value) {
    Design changed = good;
    (changed.*member)[1] = value;
    return [changed] { check_design(changed, 3); };
  };
  EXPECT_THAT(with(&Design::class_of, 2), invalid("class_of[1] is 2"));
  EXPECT_THAT(with(&Design::class_of, 0), invalid("no volume has the class \"b\""));
  EXPECT_THAT(with(&Design::run_of, 1), invalid("run_of[1] is 1"));
  EXPECT_THAT(with(&Design::block_of, -1), invalid("block_of[1] is -1"));
  EXPECT_THAT(with(&Design::block_of, 0), invalid("share block 0"));
}

TEST(Permutation, EveryExchangeOfBlocksWithinRunsIsEquallyLikely) {
  const Design d = design("a a n/a b c c a b b", "1 1 1 1 1 1 2 2 2");
  for (const bool vary_seed : {false, true}) {
    std::map<std::vector<int>, int> counts;
    for (int i = 0; i < 6000; ++i)
      ++counts[permuted_classes(d, vary_seed ? i : 1, vary_seed ? 1 : i)];
    double chi_square = 0;
    std::vector p{0, 1, 2};
    do {
      for (const int q : {0, 1}) {
        const double excess = counts[{p[0], p[0], -1, p[1], p[2], p[2], q, 1 - q, 1 - q}] - 500;
        chi_square += excess * excess / 500;
      }
    } while (std::ranges::next_permutation(p).found);
    EXPECT_EQ(counts.size(), 12);
    EXPECT_LT(chi_square, 31.3);  // p = 0.001 with 11 degrees of freedom
  }
}

TEST(Permutation, IsTheSameOnEveryPlatform) {
  // From the same generator and shuffle in Python's integers.
  EXPECT_THAT(permuted_classes(design("a b c d e a b c d e", "1 1 1 1 1 2 2 2 2 2"), 7, 3),
              ElementsAre(4, 0, 3, 1, 2, 2, 0, 3, 1, 4));
}

struct DesignFile : FolderTest {
  Design read(const std::string& text, const Shape& frames, DesignTable table = {}) const {
    table.path = write("t.tsv", text);
    return read_design(table, frames);
  }
  auto refused(const std::string& text) const { return refuses(path("t.tsv"), text); }
};

TEST_F(DesignFile, RunsComeFromTheColumnElseFromFilesOfSeveralFrames) {
  const std::string labels = "label\na\nb\na\nb\n";
  EXPECT_THAT(read(labels, {2, 2}).run_of, ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(read(labels, {3, 1}).run_of, ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(read("label,run\na,1\nb,2\na,2\nb,2\n", {2, 2}).run_of, ElementsAre(0, 1, 1, 1));
  EXPECT_THAT([&] { read(labels, {4}, {.run_column = "day"}); }, refused("no column \"day\""));
}

TEST_F(DesignFile, ColumnsAreChosenByNameOrNumber) {
  const std::string text = "kind;day;block;trial\na;1;1;1\na;1,0;1;2\n;1;;\nb;2;1;1\n";
  DesignTable table{.label_column = "kind", .run_column = "2"};
  EXPECT_THAT(read(text, {4}, table).class_of, ElementsAre(0, 0, -1, 1));
  EXPECT_THAT(read(text, {4}, table).block_of, ElementsAre(0, 0, 1, 2));
  table.block_column = "trial";
  EXPECT_THAT(read(text, {4}, table).block_of, ElementsAre(0, 1, 2, 3));
}

TEST_F(DesignFile, RefusalsNameTheFileAndTheCell) {
  EXPECT_THAT([&] { read("label\na\nb\n", {3}); },
              refused("2 rows below its header but the series has 3"));
  EXPECT_THAT([&] { read("label,run\na,1\n\nb,\n", {2}); }, refused("line 4, column 2: the run"));
  EXPECT_THAT([&] { read("block,label\n1,a\n1,b\n", {2}); }, refused("line 3, column 1: block"));
  EXPECT_THAT([&] { read("label\na\nb\n", {2}, {.classes = {"a", "c"}}); }, refused("among"));
}

TEST_F(DesignFile, HaxbysTableHasTwelveRunsWithABlockOfEachCategory) {
  const auto table = shared_folder() / "data/real/haxby_labels.tsv";
  if (!std::filesystem::exists(table)) GTEST_SKIP() << table << " is absent";
  const Design d = read_design({.path = table, .classes = {"house", "face"}}, Shape{1452});
  EXPECT_THAT(d.classes, ElementsAre("face", "house"));
  EXPECT_EQ(d.runs.size(), 12);
  EXPECT_EQ(std::ranges::count(d.class_of, 0), 12 * 9);
  EXPECT_EQ(d.block_of.back() + 1, 12 * 17);  // eight categories between nine rests
}

struct Model : DesignFile {
  std::vector<double> model(const std::string& text, const std::string& classes = "a b c") const {
    return read_model(write("t.tsv", text), words(classes));
  }
  void expect_refused(const std::string& text, const std::string& cause,
                      const std::string& classes = "a b c") const {
    EXPECT_THAT([&] { model(text, classes); }, refused(cause)) << text;
  }
};

TEST_F(Model, EveryLayoutGivesTheSamePairs) {
  for (const char* text : {
           "0 4 5\n4 0 6.5\n5 6.5 0\n",
           "a,b,c\nnan,4,5\n4,x,6.5\n5,6.5,9\n",
           "# c a b\n0 5 6.5\n5 0 4\n6.5 4 0\n",
           ",c,a,b\nb,6.5,4,0\nc,0,5,6.5\na,5,0,4\n",
           "A model\nlabel;a;b;z;c\na;0;4;?;5\nb;4;0;?;6,5\nz\nc;5;6,5;?;0\n",
           "\"a\" \"b\" \"c\"\n\"a\" 0 4 5\n\"b\" 4 0 6.5\n\"c\" 5 6.5 0\n",
           "\ta\tb\tc\na\nb\t4\nc\t5\t6.5\n",
           "a,b,c\n,4,5\n,,6.5\n,,\n",
           "a,b,c\n,,\n4,,\n5,6.5,\n",
           "0\n4 0\n5 6.5 0\n",
           ",,\n4,,\n5,6.5,\n",
           "0,4,5\nn/a,0,6.5\nn/a,n/a,0\n",
       }) {
    EXPECT_THAT(model(text), ElementsAre(4, 5, 6.5)) << text;
  }
  EXPECT_THAT(model("0 1 2 3\n1 0 4 5\n2 4 0 6\n3 5 6 0\n", "a b c d"),
              ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Model, NumericLabelsAreAHeaderOnlyWhereTheShapeShowsIt) {
  for (const char* text : {"3 1.0 2\n0 5 6\n5 0 4\n6 4 0\n", ",3,1,2\n3,0,5,6\n1,5,0,4\n2,6,4,0\n",
                           "label 1 2 3\n1 0 4 5\n2 4 0 6\n3 5 6 0\n", "0 4 5\n4 0 6\n5 6 0\n"}) {
    EXPECT_THAT(model(text, "1 2 3"), ElementsAre(4, 5, 6)) << text;
  }
  EXPECT_THAT(model("0 1 2\n1 0 1\n2 1 0\n", "0 1 2"), ElementsAre(1, 2, 1));
  expect_refused("0 1 2 3\n1 0 1 2\n2 1 0 1\n3 2 1 0\n", "ambiguous", "1 2 3");
  expect_refused(",1,2\n1,0,5\n2,5,0\n", "ambiguous", "1 2 3");
  expect_refused("1,2,3\n,4,5\n,,6\n", "ambiguous", "1 2 3");
}

TEST_F(Model, FaultsAreNamed) {
  expect_refused("0 1 2\n1 0 3\n2 4 0\n", "line 3, column 2: the model is not symmetric");
  expect_refused("0 1 inf\n1 0 3\n2 3 0\n", "line 1, column 3: \"inf\" is not a finite");
  expect_refused("0,1,2\n1,0,3\n,3,0\n", "line 3, column 1: the cell for \"a\" and \"c\" is empty");
  expect_refused("0 1 2\n0 3\n0\n", "not symmetric");  // blanks cannot hold a cell's place
  expect_refused("label,a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0\nsum,3,4,5\n", "not square");
  expect_refused("a b c d\n0 1 1 2\n1 0 1 2\n1 1 0 2\n2 2 2 0\n", "constant");
  expect_refused("0 1\n1 0\n", "constant", "a b");
  expect_refused("0\n1 0\n", "exactly 3 rows of 3");
  expect_refused("a b c\n0 1 2\n1 0 3\n", "not square");
  expect_refused("a b d\n0 1 2\n1 0 3\n2 3 0\n", "0 columns for the class \"c\"");
  expect_refused(",a,b,c\na,0,1,2\na,1,0,3\nc,2,3,0\n", "2 rows for the class \"a\"");
}

}  // namespace
}  // namespace plait::test
