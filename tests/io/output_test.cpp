#include "plait/io/output.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "io/handmade.hpp"
#include "plait/io/atomic_file.hpp"
#include "plait/io/image_writer.hpp"
#include "plait/io/scratch_file.hpp"

namespace plait::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

struct Output : FolderTest {
  std::vector<fs::path> inputs;

  auto checking(const std::string& name, bool force) const {
    return [this, name, force] { io::check_output(path(name), inputs, force); };
  }
  void expect_refused(const std::string& name, const std::string& words) const {
    EXPECT_THAT(checking(name, true), refuses(path(name), words));
  }
};

TEST_F(Output, CheckingCreatesNothing) {
  checking("map.v2.NII.GZ", false)();
  io::check_file_output(path("report.html"), inputs, false);
  EXPECT_THAT(names(), IsEmpty());
}

TEST_F(Output, ANameThatCannotBeWrittenIsRefusedEvenWithForce) {
  fs::create_directory(path("results"));
  ASSERT_EQ(::mkfifo(path("pipe.nii").c_str(), 0600), 0);
  expect_refused("absent/map.nii", "no folder");
  expect_refused("results", "is a folder");
  expect_refused("pipe.nii", "pipe");
  expect_refused("map.mif", ".nii.gz");
  expect_refused("map.npy.gz", ".nii.gz");
  expect_refused(std::string(300, 'n') + ".nii", "shorter name");
}

TEST_F(Output, AReadOnlyFolderIsRefused) {
  if (::geteuid() == 0) GTEST_SKIP() << "root may write anywhere";
  fs::permissions(folder(), fs::perms::owner_write, fs::perm_options::remove);
  expect_refused("map.nii", "permissions");
}

TEST_F(Output, AnInputIsRefusedByAnyNameEvenWithForce) {
  inputs = {write("bold.nii", "x"), write("pair.hdr", "x")};
  fs::create_symlink("bold.nii", path("soft.nii"));
  fs::create_hard_link(path("bold.nii"), path("hard.nii"));
  fs::create_hard_link(write("pair.img.gz", "x"), path("other.img"));
  for (const char* name :
       {"bold.nii", "./bold.nii", "soft.nii", "hard.nii", "pair.img", "pair.hdr.gz", "other.hdr"}) {
    expect_refused(name, "would overwrite the input");
  }
}

TEST_F(Output, EitherHalfThatExistsNeedsForce) {
  write("map.img", "x");
  for (const char* name : {"map.img", "map.hdr"}) {
    EXPECT_THAT(checking(name, false), refuses(path("map.img"), "--force"));
    EXPECT_NO_THROW(checking(name, true)());
  }
}

TEST_F(Output, CollisionsAreSeenThroughLinkedFoldersAndPairs) {
  fs::create_directory_symlink(folder(), path("here"));
  EXPECT_TRUE(io::outputs_collide(path("a.nii"), path("here/a.nii")));
  EXPECT_TRUE(io::outputs_collide(path("a.hdr"), path("a.img")));
  EXPECT_TRUE(io::outputs_collide("a.json", fs::current_path() / "a.json"));
  EXPECT_FALSE(io::outputs_collide(path("a.nii"), path("a.nii.gz")));
}

struct EitherStaging : FolderTest, ::testing::WithParamInterface<io::Staging> {
  io::AtomicFile start(bool force) const {
    io::AtomicFile file(path("out"), force, GetParam());
    file.append(as_bytes("new"));
    return file;
  }
};
INSTANTIATE_TEST_SUITE_P(Io, EitherStaging,
                         ::testing::Values(io::Staging::unnamed_if_possible, io::Staging::named));

TEST_P(EitherStaging, AFileAppearsOnCommitWithTheUmasksPermissions) {
  const mode_t before = ::umask(027);
  io::AtomicFile file = start(false);
  ::umask(before);
  EXPECT_FALSE(fs::exists(path("out")));
  file.commit();
  EXPECT_THAT(names(), ElementsAre("out"));
  EXPECT_EQ(read_file(path("out")), "new");
  EXPECT_EQ(static_cast<int>(fs::status(path("out")).permissions()), 0640);
}

TEST_P(EitherStaging, WithoutCommitNothingChanges) {
  write("out", "old");
  start(true);
  EXPECT_THAT(names(), ElementsAre("out"));
  EXPECT_EQ(read_file(path("out")), "old");
}

TEST_P(EitherStaging, OnlyForceReplacesAFileThatAppearedMeanwhile) {
  io::AtomicFile gentle = start(false), forced = start(true);
  write("out", "old");
  EXPECT_THAT([&] { gentle.commit(); }, refuses(path("out"), "--force"));
  EXPECT_EQ(read_file(path("out")), "old");
  forced.commit();
  EXPECT_EQ(read_file(path("out")), "new");
  EXPECT_THAT(names(), ElementsAre("out"));
}

TEST_P(EitherStaging, ForceReplacesASymlinkAndNotItsTarget) {
  fs::create_symlink(write("annexed", "old"), path("out"));
  start(true).commit();
  EXPECT_EQ(read_file(path("annexed")), "old");
}

TEST_P(EitherStaging, AScratchFileHasNoNameAndReturnsItsBytes) {
  io::ScratchFile scratch(folder(), GetParam());
  scratch.write_at(0, as_bytes("abc"));
  scratch.write_at(3, as_bytes("def"));
  EXPECT_THAT(names(), IsEmpty());
  std::string middle(3, '\0');
  scratch.read_at(2, std::as_writable_bytes(std::span(middle)));
  EXPECT_EQ(middle, "cde");
  EXPECT_THROW(scratch.read_at(4, std::as_writable_bytes(std::span(middle))), std::out_of_range);
}

TEST_F(Output, AKillLeavesNothing) {
  const io::File probe(::open(folder().c_str(), O_TMPFILE | O_RDWR, 0600), folder());
  if (probe.descriptor() < 0) GTEST_SKIP() << "this file system has no unnamed files";
  const auto write_and_die = [&] {
    io::AtomicFile file(path("out"), false);
    file.append(as_bytes("new"));
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(write_and_die(), ::testing::KilledBySignal(SIGKILL), "");
  EXPECT_THAT(names(), IsEmpty());
}

/// While it lives, writing a file past 100 bytes fails as on a full disk.
class FullDisk {
 public:
  FullDisk() : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit small{100, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &small);
  }
  ~FullDisk() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST_F(Output, AFullDiskIsReportedAndLeavesNothing) {
  const std::vector<float> values(1 << 18, 1);
  const auto write_image = [&] {
    const FullDisk full;
    io::ImageWriter writer(path("map.nii.gz"), {512, 512, 2}, std::nullopt, false);
    writer.append(values);
    writer.append(values);
  };
  const auto write_scratch = [&] {
    const FullDisk full;
    io::ScratchFile(folder()).write_at(0, std::as_bytes(std::span(values)));
  };
  EXPECT_THAT(write_image, refuses(path("map.nii.gz"), "free some space"));
  EXPECT_THAT(write_scratch,
              refuses(path("(a temporary file; TMPDIR says where)"), "free some space"));
  EXPECT_THAT(names(), IsEmpty());
}

}  // namespace
}  // namespace plait::test
