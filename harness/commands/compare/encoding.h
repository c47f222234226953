#pragma once

#include <optional>
#include <vector>

#include "core/tensor.h"
#include "graph/graph.h"

// The real numbers that a quantised tensor stands for.
namespace parity::conversion {

struct Encoding {
  DType type;
  std::vector<double> scales;  // One, or one for each position along an axis.
  std::vector<double> zeros;
  int64_t stride = 1;  // Of that axis.

  HostTensor decoded(const HostTensor& codes) const;
  HostTensor encoded(const HostTensor& reals) const;
  // The ends of the range, for the element at `position`.
  std::pair<double, double> range_at(int64_t position) const;
};

// That of the node's first output, where the node itself names the scale.
std::optional<Encoding> encoding_made_by(const Node& node, const Values& inputs,
                                         const Values& outputs);

// That of a dequantiser's input.
std::optional<Encoding> encoding_read_by(const Node& node, const Values& inputs);

// Whether the node works with zero points, or with floats of under 16 bits.
bool is_quantized_op(const Node& node, const Values& outputs);

// Whether it only changes how numbers are held, as Cast and QuantizeLinear do.
bool is_converter(const Node& node);

}  // namespace parity::conversion
