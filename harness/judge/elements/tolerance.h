#pragma once

#include <cmath>
#include <optional>

#include "core/host_tensor.h"
#include "judge/numbers.h"

namespace parity {

// |got - want| <= absolute + relative * |want|. The defaults are ONNX's.
struct Tolerance {
  double relative = 1e-3;
  double absolute = 1e-7;

  bool operator==(const Tolerance&) const = default;
};

// What a case asks of its outputs. The fixed rules here are for floats, and take every other type
// as exact.
struct Accuracy {
  // The case only casts or moves data.
  bool is_exact = false;
  // Makes the absolute term this share of the values' typical size, which a deep model's rounding
  // error follows.
  std::optional<double> share_of_size;
  // For float64 outputs that are stored as f64.
  std::optional<double> float64_relative;
  // Replaces the first two.
  std::optional<Tolerance> custom;
  // Computed bounds replace all of those, wherever they can be had.
  bool is_computed = false;
  // The expected values come from a file, and may have been cut to a few decimals on the way.
  bool is_stored = false;
};

// The error allowed at each element of one float output.
class Allowance {
 public:
  Allowance(const Accuracy& accuracy, const HostTensor& want, DType storage);

  double at(double want) const;
  const Tolerance& tolerance() const { return tolerance_; }
  bool is_tolerance_alone() const { return ulps_ == 0; }

 private:
  Tolerance tolerance_;
  // The allowance is at least this many units in the last place of this type.
  double ulps_ = 0;
  DType ulp_type_;
};

// The largest magnitude under the limit, or 0.
double largest_size(const HostTensor& values, double limit = INFINITY);

// The root mean square of the finite values, less any that dwarf the rest, such as a mask's -1e9.
double typical_size(const HostTensor& values);

}  // namespace parity
