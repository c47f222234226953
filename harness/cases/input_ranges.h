#pragma once

#include <cstdint>
#include <optional>

#include "core/dtype.h"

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
};

// The size of the smallest table of weights that the input indexes.
std::optional<int64_t> rows_indexed_by(const onnx::GraphProto& graph,
                                       const onnx::ValueInfoProto& input);

// What the nodes that read the input call for: the rows of an embedding table, or no zero divisor.
std::optional<Range> range_needed_by(const onnx::GraphProto& graph,
                                     const onnx::ValueInfoProto& input);

// For any other input. Empty for the types that masks have, which get zeros and ones.
std::optional<Range> usual_range(DType type);

}  // namespace parity
