#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compare/bits.h"
#include "compare/elements.h"
#include "core/storage_types.h"
#include "core/value.h"
#include "core/working_precision.h"

namespace parity {

// From the most to the least telling: where an output has several, the first is its cause.
enum class Cause : uint8_t { Narrowing, Shape, Dtype, NonFinite, Value, Precision, StorageDtype };

// How much of an output can be known in advance. Random ops leave less.
enum class Knowable : uint8_t { Everything, ShapeAndType, Type };

struct OutputRule {
  std::string name;
  Knowable knowable = Knowable::Everything;
  std::shared_ptr<const ValueBounds> bounds;  // Null under a fixed rule.
  // For a tensor that is random only in part: the rest of it is compared.
  std::shared_ptr<const std::vector<bool>> random_elements;
};

struct Rules {
  std::vector<OutputRule> outputs;
  Accuracy accuracy;
  StorageTypes storage;                                // What the backend declared.
  bool strict_dtypes = false;                          // Storage must be the logical type itself.
  WorkingPrecision precision = WorkingPrecision::F32;  // What the backend claims.
  // The same two for the backend that `want` comes from, whose rounding counts too.
  StorageTypes reference_storage;
  WorkingPrecision reference_precision = WorkingPrecision::F32;
};

struct Difference {
  Cause cause;
  std::string output;  // "y", or "y[2]" for an item of a sequence.
  std::string message;
  std::optional<DType> type;
  std::optional<DType> storage;
  std::optional<ElementErrors> elements;
};

struct Comparison {
  std::vector<Difference> differences;  // At most one per tensor, the most telling first.
  double worst_ratio = 0;               // Of error to allowance, over every compared element.
  std::optional<CorrectBits> bits;      // Of the least accurate float tensor.
  // Tensors whose bounds are too wide for a match to mean anything, and those whose bounds
  // deserve a warning.
  std::vector<std::string> unverifiable;
  std::vector<std::string> partly_checked;

  bool matches() const { return differences.empty(); }
  bool values_match() const {
    return matches() || differences.front().cause == Cause::StorageDtype;
  }
};

// Whether two values have one structure, and their tensors the same types and shapes.
bool has_same_form(const HostValue& a, const HostValue& b);
// Whether it holds no NaN and no infinity.
bool is_finite(const HostValue& value);

// One flag for each element of each tensor. The values must have the same form.
std::vector<bool> wrong_elements(const HostValue& got, const HostValue& want,
                                 const OutputRule& output, const Accuracy& accuracy);

// `want` has one value for each of the rules' outputs.
Comparison compare_outputs(const std::vector<HostValue>& got, const std::vector<HostValue>& want,
                           const Rules& rules);

}  // namespace parity
