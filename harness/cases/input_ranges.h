#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/host_tensor.h"

namespace onnx {
class GraphProto;
class ValueInfoProto;
}  // namespace onnx

// The values that a bare model's input is drawn from. They follow from the graph, never from names.
namespace parity {

// Both ends are included.
struct Range {
  double low;
  double high;

  bool operator==(const Range&) const = default;
};

// What runs on `cpu` show that a model does with an input of integers or bools, or with a mask.
struct InputUse {
  bool is_mask = false;
  bool hides_tokens = false;    // It is the mask of an attention.
  bool decides_shapes = false;  // Of some tensor in the model.
  std::optional<int64_t> rows;  // Of the smallest table that it indexes.
  Ints first_rows;              // Those of the table to look up before any other.
};
using InputUses = std::map<std::string, InputUse>;

// Whether a node needs the input's own values to be above zero, as a divisor or for a logarithm.
bool must_be_positive(const onnx::GraphProto& graph, const onnx::ValueInfoProto& input);
// Whether a node takes them as positions in another tensor.
bool is_index(const onnx::GraphProto& graph, const onnx::ValueInfoProto& input);

// Empty for the types that masks have, which get zeros and ones unless their use says more.
std::optional<Range> usual_range(DType type, bool is_positive = false);

}  // namespace parity
