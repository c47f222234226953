#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include <ranges>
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
  Claim(WorkingPrecision working = WorkingPrecision::F32, bool narrows_sums = false,
        bool has_wgsl_functions = false)
      : work(working), sums_in_float16(narrows_sums), wgsl_functions(has_wgsl_functions) {}

  WorkingPrecision work;
  // Sums of float16 terms are accumulated in float16. Otherwise all sums are in f32.
  bool sums_in_float16;
  // Elementary functions are only as accurate as the WebGPU Shading Language demands.
  bool wgsl_functions;

  bool operator==(const Claim&) const = default;
};

// The narrowest claim that allows all that either does.
inline Claim either(const Claim& a, const Claim& b) {
  return {std::max(a.work, b.work), a.sums_in_float16 || b.sums_in_float16,
          a.wgsl_functions || b.wgsl_functions};
}

inline constexpr std::string_view kFloat16Sums = "f16-sums";
inline constexpr std::string_view kWgslFunctions = "wgsl";

// Its parts, joined as in "tf32+f16-sums". Beside another part, f32 goes without saying.
inline std::string name_of(const Claim& claim) {
  std::string name(claim.work != WorkingPrecision::F32 || claim == Claim() ? name_of(claim.work)
                                                                           : "");
  if (claim.sums_in_float16) name += str(name.empty() ? "" : "+", kFloat16Sums);
  if (claim.wgsl_functions) name += str(name.empty() ? "" : "+", kWgslFunctions);
  return name;
}

inline Claim claim_named(std::string_view name) {
  Claim claim;
  int formats = 0;
  bool is_known = !name.empty();
  for (const auto letters : std::views::split(name, '+')) {
    const std::string_view part(letters.begin(), letters.end());
    const auto* const format = std::ranges::find(kWorkingPrecisionNames, part);
    if (format != kWorkingPrecisionNames.end()) {
      claim.work = static_cast<WorkingPrecision>(format - kWorkingPrecisionNames.begin());
      ++formats;
    } else {
      claim.sums_in_float16 |= part == kFloat16Sums;
      claim.wgsl_functions |= part == kWgslFunctions;
      is_known &= part == kFloat16Sums || part == kWgslFunctions;
    }
  }
  require(is_known && formats <= 1, "precision \"", name,
          "\" is not one of f32, tf32, f16, bf16, which may be joined by + to f16-sums and wgsl");
  return claim;
}

}  // namespace parity
