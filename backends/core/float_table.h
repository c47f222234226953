#pragma once

#include <span>

#include "core/float_format.h"

namespace parity {

// What each bit pattern of float16 or bfloat16 decodes to. Empty for any other type.
std::span<const float> table_of_values(DType type);

}  // namespace parity
