#pragma once

#include <cstdint>
#include <span>

#include "vulkan/kernel.h"

namespace parity::vulkan {

inline constexpr uint32_t kAnyOp = UINT32_MAX;

// One module of shaders/NAME.comp.
struct Shader {
  std::string_view name;
  uint32_t bytes;
  uint32_t result_bytes;
  bool has_doubles;
  uint32_t op;
  std::span<const uint32_t> code;
};

std::span<const Shader> all_shaders();
const Shader& shader_for(const Kernel& kernel);

}  // namespace parity::vulkan
