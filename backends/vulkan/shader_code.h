#pragma once

#include <cstdint>
#include <span>

#include "vulkan/kernel.h"

namespace parity::vulkan {

// The SPIR-V of the kernel's shaders/NAME.comp.
std::span<const uint32_t> shader_code(const Kernel& kernel);

}  // namespace parity::vulkan
