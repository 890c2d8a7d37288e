#include "plait/runtime/machine.hpp"

#include <algorithm>
#include <map>
#include <thread>

#include "plait/runtime/host_buffer.hpp"
#include "support/files.hpp"

namespace plait::test {
namespace {

class GroupLimits : public FolderTest {
 protected:
  /// CPUs and bytes, on a machine with these files.
  std::pair<double, Index> limits(const std::string& groups,
                                  const std::map<std::string, std::string>& files) const {
    put("proc/self/cgroup", groups);
    for (const auto& [name, text] : files) put("sys/fs/cgroup/" + name, text);
    const detail::GroupLimits found = detail::read_group_limits(folder());
    return {found.cpus, found.memory};
  }
  using Limits = std::pair<double, Index>;

 private:
  void put(const std::string& name, const std::string& text) const {
    create_directories(path(name).parent_path());
    write(name, text);
  }
};

TEST_F(GroupLimits, AreTheTightestOfAGroupAndItsParents) {
  EXPECT_EQ(limits("0::/a/b\n", {{"a/cpu.max", "150000 100000\n"},
                                 {"a/b/cpu.max", "400000 100000\n"},
                                 {"a/memory.max", "max\n"},
                                 {"a/b/memory.max", "2048\n"},
                                 {"memory.max", "4096"},
                                 {"other/memory.max", "1\n"}}),
            Limits(1.5, 2048));
}

TEST_F(GroupLimits, AreReadFromVersionOne) {
  EXPECT_EQ(limits("5:memory:/job\n3:cpu,cpuacct:/job\n1:name=systemd:/\n",
                   {{"cpu,cpuacct/job/cpu.cfs_quota_us", "50000\n"},
                    {"cpu,cpuacct/job/cpu.cfs_period_us", "100000\n"},
                    {"memory/job/memory.limit_in_bytes", "1000000\n"}}),
            Limits(0.5, 1000000));
}

TEST_F(GroupLimits, AreFoundAtTheRootWhenAContainerHidesItsPath) {
  EXPECT_EQ(limits("0::/docker/abc\n", {{"cpu.max", "200000 100000\n"}}), Limits(2, 0));
}

TEST_F(GroupLimits, AreNoneIfUnlimitedOrMalformed) {
  EXPECT_EQ(limits("0::/\n2:cpu:/\n3:memory:/\nnonsense",
                   {{"cpu.max", "max 100000\n"},
                    {"memory.max", "nan\n"},
                    {"cpu/cpu.max", "5"},
                    {"cpu/cpu.cfs_quota_us", "-1\n"},
                    {"cpu/cpu.cfs_period_us", "100000\n"},
                    {"memory/memory.limit_in_bytes", "9223372036854771712\n"}}),
            Limits(0, 0));
}

TEST_F(GroupLimits, AreNoneWithoutGroups) {
  EXPECT_EQ(detail::read_group_limits(folder()).cpus, 0);
}

TEST(Machine, OffersSomeThreadsAndMemory) {
  EXPECT_GE(available_threads(), 1);
  EXPECT_LE(available_threads(), std::thread::hardware_concurrency());
  EXPECT_GT(available_memory(), 0);
}

TEST(HostBuffers, AreAlignedAndWritableAtEverySize) {
  for (const Index bytes : {0, 1, (2 << 20) - 1, 2 << 20, (2 << 20) + 1}) {
    const HostBuffer buffer(bytes);
    ASSERT_NE(buffer.data(), nullptr);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer.data()) % 64, 0);
    std::fill_n(buffer.data<char>(), bytes, 1);
    EXPECT_EQ(std::count(buffer.data<char>(), buffer.data<char>() + bytes, 1), bytes);
  }
}

}  // namespace
}  // namespace plait::test
