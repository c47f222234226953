#pragma once

#include <map>
#include <string>

#include "core/host_tensor.h"
#include "files/files.h"

namespace parity {

using NamedArrays = std::map<std::string, HostTensor>;

// The arrays that numpy.savez or numpy.savez_compressed wrote. Throws Invalid.
NamedArrays read_npz(const fs::path& path);
// The same, in the order in which they were written.
std::vector<std::pair<std::string, HostTensor>> read_npz_in_order(const fs::path& path);

}  // namespace parity
