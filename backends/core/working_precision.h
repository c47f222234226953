#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "core/error.h"

namespace parity {

// What a backend claims for float32 work. Sums are accumulated in f32 under all four.
enum class WorkingPrecision : uint8_t {
  F32,
  TF32,  // The operands of matrix products and convolutions keep 11 bits.
  F16,   // Every input, weight and result is held as a float16.
  BF16,
};

inline constexpr std::array<std::string_view, 4> kWorkingPrecisionNames{"f32", "tf32", "f16",
                                                                        "bf16"};

inline std::string_view name_of(WorkingPrecision precision) {
  return kWorkingPrecisionNames.at(static_cast<size_t>(precision));
}

inline WorkingPrecision working_precision_named(std::string_view name) {
  const auto* found = std::ranges::find(kWorkingPrecisionNames, name);
  require(found != kWorkingPrecisionNames.end(), "precision \"", name,
          "\" is not one of f32, tf32, f16, bf16");
  return static_cast<WorkingPrecision>(found - kWorkingPrecisionNames.begin());
}

}  // namespace parity
