#include "execution/cores.h"

#include <re2/re2.h>
#include <sched.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <fstream>

namespace parity {
namespace {

// Version 2 of control groups has one file, and version 1 has two. No limit is "max" or -1.
std::optional<int> quota_in(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<double>(std::ceil(quota / period), INT_MAX));
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root) {
  static const RE2 membership(R"(\d+:(|(?:[^:]*,)?cpu(?:,[^:]*)?):/(.*))");
  std::optional<int> least;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    std::string controllers;
    std::string path;
    if (!RE2::FullMatch(line, membership, &controllers, &path)) continue;
    // A container sees its own group at the top, and a parent's limit holds for its children.
    for (std::filesystem::path group = path;; group = group.parent_path()) {
      if (const auto quota = quota_in(root / "sys/fs/cgroup" / controllers / group))
        least = std::min(least.value_or(INT_MAX), *quota);
      if (group.empty()) break;
    }
  }
  return least;
}

int core_count() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return std::min(cores, cpu_quota("/").value_or(INT_MAX));
}

}  // namespace parity
