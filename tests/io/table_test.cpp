#include "plait/io/table.hpp"

#include "io/handmade.hpp"

namespace plait::test {
namespace {

using ::testing::ElementsAre;

struct Tables : FolderTest {
  io::Table read(const std::string& text) const { return io::Table(write("t.tsv", text), "label"); }
  std::vector<std::string> column(const std::string& text, const std::string& name) const {
    const io::Table table = read(text);
    const std::size_t index = table.column(name);
    std::vector<std::string> cells;
    for (const io::Row& row : table.rows()) cells.emplace_back(row[index]);
    return cells;
  }
  void expect_refused(const std::string& text, const std::string& words) const {
    EXPECT_THAT([&] { column(text, "label"); }, refuses(path("t.tsv"), words));
  }
};

TEST_F(Tables, EveryWayOfSavingGivesTheSameCells) {
  for (const char* text : {
           "label\trun\nred car\t1\ncat\t2\n",
           "\xef\xbb\xbflabel,run\r\nred car,1\r\ncat,2",
           "label;run;;\rred car;1;;\r;;;\rcat;2;;\r",
           "\n  label   run \n\"red car\"  1\n \ncat   2\n\n",
           " Label , RUN\n \"red car\" , 1\ncat\xc2\xa0,2\n",
           "Subject 1, day 2\n\nrun\tlabel\tnote\n1\tred car\ta, b; c\n2\tcat\n",
           "\"label\" \"run\"\n\"1\" \"red car\" 1\n\"2\" \"cat\" 2\n",
           ",label,run\n0,red car,1\n1,cat,2\n",
           "# label,run\nred car,1\ncat,2\n",
           "label,run\nred car,1\nlabel,run\ncat,2\n",
       }) {
    EXPECT_THAT(column(text, "label"), ElementsAre("red car", "cat")) << text;
    EXPECT_THAT(column(text, "run"), ElementsAre("1", "2")) << text;
  }
}

TEST_F(Tables, CellsKeepWhatIsTheirs) {
  EXPECT_THAT(column("label\nred car\nblue car\n", "label"), ElementsAre("red car", "blue car"));
  EXPECT_THAT(column("label,n\n\"a,\"\"b\"\"\nc\",1\n5\" disk,2\n,3\n", "label"),
              ElementsAre("a,\"b\"\nc", "5\" disk", ""));
}

TEST_F(Tables, ANameComesBeforeANumber) {
  EXPECT_THAT(column("label,1,c\nx,y,z\n", "1"), ElementsAre("y"));
  EXPECT_THAT(column("label,1,c\nx,y,z\n", "3"), ElementsAre("z"));
  EXPECT_EQ(read("label,1,c\nx,y,z\n").find_column("4"), std::nullopt);
}

TEST_F(Tables, ADecimalCommaIsReadOnlyWhereTheFileShowsIt) {
  EXPECT_EQ(read("a;b\n1,234;2\n").sheet().number("1,234"), 1.234);
  EXPECT_EQ(read("a\tb\n1,234\t0,5\n").sheet().number("1,234"), 1.234);
  EXPECT_EQ(read("a\tb\n1,234\t2\n").sheet().number("1,234"), std::nullopt);
  EXPECT_EQ(read("a;b\n1,234;0.5\n").sheet().number("1,234"), std::nullopt);
  EXPECT_EQ(io::parse_number("+1.5E+01"), 15);
  EXPECT_EQ(io::parse_number("1x"), std::nullopt);
}

TEST_F(Tables, RefusalsSayWhereAndQuoteSafely) {
  expect_refused("label,run\n\"a\nb\",1\n\nc,1,x\n", "line 5, column 3: the row has 3 cells");
  expect_refused("label run\nred car 1\nred bus 1\n", "line 2, column 3");
  expect_refused("label run\na 1\n2\n", "line 3, column 2");
  expect_refused("label,run\na,\"1\nb,2\n", "line 2, column 2: a quote");
  expect_refused("label,label\na,b\n", "line 1, column 2: a second column");
  expect_refused("a\x1b[0m,\xff\n1,2\n", R"(has "a\x1b[0m", "\xff")");
  expect_refused(std::string(500, 'x'), '"' + std::string(60, 'x') + "\"...");
  expect_refused(std::string(59, 'x') + "\xe8\xb4\xaf", R"(x\xe8"...)");
  expect_refused(std::string("\xff\xfel\0", 4), "UTF-16");
  expect_refused("version https://git-lfs.github.com/spec/v1\n", "LFS");
  expect_refused(" \n,,\n", "blank");
}

}  // namespace
}  // namespace plait::test
