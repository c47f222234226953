#pragma once

#include <filesystem>
#include <optional>

namespace parity {

// The cores that this process may run on, or fewer if its container has a limit.
int core_count();

// The tightest CPU quota of the process's control groups, in cores rounded up. `root` holds proc/
// and sys/.
std::optional<int> cpu_quota(const std::filesystem::path& root);

}  // namespace parity
