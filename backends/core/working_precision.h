#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "core/error.h"

namespace parity {

// What a backend claims for float32 work.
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

// All that a backend says of its arithmetic.
struct Claim {
  Claim(WorkingPrecision working = WorkingPrecision::F32, bool narrows_sums = false)
      : work(working), sums_in_float16(narrows_sums) {}

  WorkingPrecision work;
  // Sums of float16 terms are accumulated in float16. Otherwise all sums are in f32.
  bool sums_in_float16;

  bool operator==(const Claim&) const = default;
};

inline constexpr std::string_view kFloat16Sums = "f16-sums";

// "tf32", "f16-sums", or both as "tf32+f16-sums".
inline std::string name_of(const Claim& claim) {
  if (!claim.sums_in_float16) return std::string(name_of(claim.work));
  return claim.work == WorkingPrecision::F32 ? std::string(kFloat16Sums)
                                             : str(name_of(claim.work), '+', kFloat16Sums);
}

inline Claim claim_named(std::string_view name) {
  for (size_t i = 0; i < 2 * kWorkingPrecisionNames.size(); ++i) {
    const Claim claim(static_cast<WorkingPrecision>(i / 2), i % 2 == 1);
    if (name == name_of(claim) || (i == 1 && name == "f32+f16-sums")) return claim;
  }
  fail("precision \"", name,
       "\" is not one of f32, tf32, f16, bf16, f16-sums, or one of the first four with +f16-sums");
}

}  // namespace parity
