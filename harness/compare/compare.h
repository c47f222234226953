#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compare/elements.h"
#include "core/storage_types.h"
#include "core/value.h"

namespace parity {

// From the most to the least telling: where an output has several, the first is its cause.
enum class Cause : uint8_t { Narrowing, Shape, Dtype, NonFinite, Value, Precision, StorageDtype };

// How much of an output can be known in advance. Random ops leave less.
enum class Knowable : uint8_t { Everything, ShapeAndType, Type };

struct OutputRule {
  std::string name;
  Knowable knowable = Knowable::Everything;
};

struct Rules {
  std::vector<OutputRule> outputs;
  Accuracy accuracy;
  StorageTypes storage;        // What the backend declared.
  bool strict_dtypes = false;  // Storage must be the logical type itself.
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

  bool matches() const { return differences.empty(); }
  bool values_match() const {
    return matches() || differences.front().cause == Cause::StorageDtype;
  }
};

// Whether two values have one structure, and their tensors the same types and shapes.
bool has_same_form(const HostValue& a, const HostValue& b);
// Whether it holds no NaN and no infinity.
bool is_finite(const HostValue& value);

// `want` has one value for each of the rules' outputs.
Comparison compare_outputs(const std::vector<HostValue>& got, const std::vector<HostValue>& want,
                           const Rules& rules);

}  // namespace parity
