#pragma once

#include <vector>

#include "vulkan/context.h"

namespace parity::vulkan {

// Whether a device has some float mode, for each width.
struct WidthSupport {
  vk::Bool32 in_16_bits;
  vk::Bool32 in_32_bits;
  vk::Bool32 in_64_bits;
};

// The widths for which a shader must name a mode to get it for `width`: a device may set it only
// for several at once. Empty if it lacks the mode for one of them.
inline std::vector<uint32_t> widths_for_mode(uint32_t width,
                                             vk::ShaderFloatControlsIndependence independence,
                                             const WidthSupport& support) {
  using Independence = vk::ShaderFloatControlsIndependence;
  std::vector<uint32_t> widths{width};
  if (independence == Independence::eNone) widths = {16, 32, 64};
  if (independence == Independence::e32BitOnly && width != 32) widths = {16, 64};
  for (const uint32_t own : widths) {
    if ((own == 16   ? support.in_16_bits
         : own == 32 ? support.in_32_bits
                     : support.in_64_bits) == vk::False)
      return {};
  }
  return widths;
}

}  // namespace parity::vulkan
