#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/storage_types.h"
#include "core/value.h"
#include "core/working_precision.h"
#include "judge/elements/bits.h"
#include "judge/elements/elements.h"
#include "judge/verdict.h"

namespace parity {

// How much of an output can be known in advance. Random ops leave less.
enum class Knowable : uint8_t { Everything, ShapeAndType, Type };

struct OutputRule {
  std::string name;
  Knowable knowable = Knowable::Everything;
  std::shared_ptr<const ValueBounds> bounds;  // Null under a fixed rule.
  // For a tensor that is random only in part: the rest of it is compared.
  std::shared_ptr<const std::vector<bool>> random_elements;
  std::vector<bool> at_padding;  // Empty where no element is.
};

struct Rules {
  std::vector<OutputRule> outputs;
  Accuracy accuracy;
  StorageTypes storage;                                // What the backend declared.
  bool strict_dtypes = false;                          // Storage must be the logical type itself.
  WorkingPrecision precision = WorkingPrecision::F32;  // What the backend claims.
};

// Whether two values have one structure, and their tensors the same types and shapes.
bool has_same_form(const HostValue& a, const HostValue& b);
// Whether it holds no NaN and no infinity.
bool is_finite(const HostValue& value);

// One flag for each element of each tensor. The values must have the same form.
std::vector<bool> wrong_elements(const HostValue& got, const HostValue& want,
                                 const OutputRule& output, const Accuracy& accuracy);

// The judge's last step, once it has made the rules. `want` has one value for each of their
// outputs.
Judgement compare_outputs(const std::vector<HostValue>& got, const std::vector<HostValue>& want,
                          const Rules& rules);

}  // namespace parity
