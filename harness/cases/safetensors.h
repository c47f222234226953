#pragma once

#include "cases/npz.h"

namespace parity {

// The tensors of a .safetensors file. Throws Invalid.
NamedArrays read_safetensors(const fs::path& path);

}  // namespace parity
