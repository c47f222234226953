#pragma once

#include <string_view>

#include "core/host_tensor.h"

namespace parity {

// The content of a NumPy .npy file of numbers or bools, in either order and either byte order.
// Throws Invalid.
HostTensor parse_npy(std::string_view bytes);

}  // namespace parity
