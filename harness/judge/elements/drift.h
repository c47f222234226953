#pragma once

#include <optional>

#include "judge/elements/elements.h"

// The error of a tensor as a whole. Rounding cancels over many elements, and a fault does not.
namespace parity {

struct Drift {
  enum class Kind : uint8_t { Slope, Mean, Rms };

  Kind kind;
  // As shares of the wanted values' RMS.
  double found;
  double allowed;

  double ratio() const { return std::abs(found) / allowed; }
};

struct WholeTensor {
  std::optional<Drift> drift;  // The most telling one that is past its limit.
  // The smallest share by which all elements could not be off and still match. Empty where that
  // means nothing, as for zeros and integers.
  std::optional<double> resolution;
};

WholeTensor compare_whole(const HostTensor& got, const HostTensor& want, const ElementRule& rule);

}  // namespace parity
