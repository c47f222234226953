#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string_view>

namespace parity::vulkan {

// A shader with its specialisation constants. Each is one pipeline.
struct Kernel {
  std::string_view shader;
  uint32_t type = 0;
  uint32_t op = 0;

  auto operator<=>(const Kernel&) const = default;
};

// The push constants: the 128 bytes that every device offers.
using Parameters = std::array<uint32_t, 32>;

}  // namespace parity::vulkan
