#pragma once

#include <array>
#include <string>
#include <vector>

#include <optional>
#include "judge/elements/bounds.h"
#include "judge/elements/tolerance.h"

// Comparing two tensors of one type and shape, element by element.
namespace parity {

struct WrongElement {
  Ints index;
  std::string got;
  std::string want;
  // Infinite where a side is not finite, and for strings.
  double absolute_error = 0;
  double relative_error = 0;
  double ulp_error = 0;
  std::string key;  // In a map, in place of the index.
};

// The upper edges of all but the last bucket of error divided by allowance.
inline constexpr std::array<double, 8> kHistogramEdges{0, 1e-3, 1e-2, 1e-1, 1, 1e1, 1e2, 1e3};

struct ElementErrors {
  int64_t count = 0;
  int64_t wrong = 0;
  int64_t non_finite = 0;  // Wrong elements with NaN or an infinity on either side.
  // The largest error divided by its allowance. Over 1 is wrong.
  double worst_ratio = 0;
  std::vector<WrongElement> worst;  // A few, worst first.
  std::array<int64_t, kHistogramEdges.size() + 1> histogram{};
  // The wrong elements with the largest finite error of each kind.
  std::optional<WrongElement> largest_absolute;
  std::optional<WrongElement> largest_relative;
};

// How one tensor's elements are judged.
struct ElementRule {
  ElementRule(const Accuracy& fixed) : accuracy(fixed) {}

  Accuracy accuracy;
  const TensorBounds* bounds = nullptr;           // They replace the fixed rule.
  const std::vector<bool>* ignored = nullptr;     // One flag for each element.
  const std::vector<bool>* at_padding = nullptr;  // These are equal, and tell nothing of the whole.
};

// How far a float may be off under computed bounds.
double computed_allowance(double reach, double want, DType type);

// `got` is widened, and `want` is never narrowed.
ElementErrors compare_elements(const HostTensor& got, const HostTensor& want,
                               const ElementRule& rule);
// One flag for each element.
std::vector<bool> wrong_elements(const HostTensor& got, const HostTensor& want,
                                 const ElementRule& rule);

}  // namespace parity
