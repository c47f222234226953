#include "execution/cores.h"

#include <gtest/gtest.h>

#include <fstream>
#include <map>

namespace parity {
namespace {

std::optional<int> quota_with(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root =
      std::filesystem::path(testing::TempDir()) / ("cores_" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const std::optional<int> quota = cpu_quota(root);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(CpuQuota, OfAContainerIsRoundedUp) {
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/"}, {"sys/fs/cgroup/cpu.max", "150000 100000"}}),
            2);
}

TEST(CpuQuota, OfAParentHoldsForItsChild) {
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/pod/job"},
                        {"sys/fs/cgroup/pod/cpu.max", "300000 100000"},
                        {"sys/fs/cgroup/pod/job/cpu.max", "max 100000"}}),
            3);
}

TEST(CpuQuota, IsReadFromVersionOneToo) {
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/abc"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"}}),
            1);
}

TEST(CpuQuota, IsAbsentWithNoLimit) {
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "4:cpu:/\n0::/"},
                        {"sys/fs/cgroup/cpu.max", "max 100000"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}}),
            std::nullopt);
}

}  // namespace
}  // namespace parity
