#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/host_tensor.h"

// NumPy's .npy format: numbers, bools or strings, in either order and either byte order.
namespace parity {

// Gives exactly the next `count` bytes, or throws.
using TakeBytes = std::function<std::string(uint64_t count)>;

// Takes no more than the header until that agrees with `size`, the length of the whole file.
HostTensor read_npy(uint64_t size, const TakeBytes& take);
HostTensor parse_npy(std::string_view bytes);

}  // namespace parity
