#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string_view>

namespace parity::vulkan {

// As in shaders/common.glsl.
enum class ElementType : uint8_t { Float, Int, Uint };

// A shader with the sizes of its elements and its specialisation constants. Each is one pipeline.
struct Kernel {
  std::string_view shader;
  uint32_t bytes = 4;
  uint32_t result_bytes = 4;
  ElementType type = ElementType::Uint;
  uint32_t op = 0;
  uint32_t other_bytes = 4;  // Of the indices or bools that it reads.

  auto operator<=>(const Kernel&) const = default;
};

// The push constants: the 128 bytes that every device offers.
using Parameters = std::array<uint32_t, 32>;

}  // namespace parity::vulkan
