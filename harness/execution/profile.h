#pragma once

#include <optional>

#include <functional>
#include "core/backend.h"

// How a backend really computes, from small models whose results show one trait each. A trait is
// empty where the backend does not run its probe on its own device, or gets even plain values
// wrong.
namespace parity {

// Of a float, with the leading bit.
struct Width {
  int bits = 0;
  bool is_cut = false;  // Towards zero, and not to the nearest.
  bool may_be_more = false;
};

struct Accumulator : Width {
  std::string order;  // In words. Empty where it is not known.
};

struct FloatProfile {
  std::optional<Width> results;
  std::optional<int> least_exponent;  // Of the smallest power of two that a product keeps.
  std::optional<Width> product_operands;
  std::optional<Width> convolution_operands;
  std::optional<Accumulator> product_sums;
  std::optional<Accumulator> reduction_sums;
};

struct Profile {
  FloatProfile float32;
  FloatProfile float16;                    // It has no operands: they are float16.
  std::optional<bool> keeps_float16_wide;  // From one node to the next.
  // Of the worst result of each function in float32.
  std::optional<int> sigmoid_bits;
  std::optional<int> tanh_bits;
  std::optional<int> atan_bits;
  std::optional<bool> uses_winograd;
  std::optional<bool> saturates_int8;
  std::optional<int> int64_bits;

  // The narrowest claim that allows what was measured.
  Claim claim() const;
  // Below this, a result of that type becomes zero though the claim has room for it. 0 if none
  // does.
  double flushes_below(DType type) const;
};

// `on_probe` is called before each of its sessions.
Profile measure_profile(Backend& backend, const std::function<void()>& on_probe = [] {});

// A label and a finding for each trait, and then the claim that fits.
std::vector<std::pair<std::string, std::string>> profile_lines(const Profile& profile);

}  // namespace parity
