#pragma once

#include <optional>
#include <string>

#include "core/host_tensor.h"
#include "core/working_precision.h"

namespace parity {

// How accurate a float tensor is as a whole, whatever the tolerance.
struct CorrectBits {
  // As a format's significand counts them: values that were rounded to float16 have 11.
  int count = 0;
  DType type = DType::Float32;
  // The error is spread over the tensor, as rounding's is, and does not sit in a few elements.
  bool is_spread = false;
};

// With fewer, a result is simply wrong.
inline constexpr int kFewestTellingBits = 5;

// From the root mean squares of the error and of `want`, over a few thousand elements at most.
// Empty for other types, and where `want` has no finite value but zero.
std::optional<CorrectBits> correct_bits(const HostTensor& got, const HostTensor& want);

std::optional<CorrectBits> fewer(const std::optional<CorrectBits>& a,
                                 const std::optional<CorrectBits>& b);

}  // namespace parity
