#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace parity::vulkan {

// The SPIR-V of shaders/NAME.comp.
std::span<const uint32_t> shader_code(std::string_view name);

}  // namespace parity::vulkan
