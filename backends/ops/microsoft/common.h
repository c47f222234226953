#pragma once

#include <string_view>
#include <vector>

#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

// What the ops of ONNX Runtime's own domain share.
namespace parity::microsoft {

using Rule = OpSignature::AttributeRule;
using Rules = std::vector<Rule>;

// Ports are named with spaces between them. "bias?" is optional, and "inputs..." is variadic.
OpSignature signature(std::string_view inputs, std::string_view outputs, Rules attributes = {},
                      const Rules& more_attributes = {});
// The attributes that every convolution and pool has.
Rules window_attributes();

// The traits of an op that stands for several, each of which would round its result.
constexpr OpTraits fused(OpSignature (*signature)()) {
  return {.error_scale = ErrorScale::Steps, .signature = signature};
}

// The newest version of ONNX's op `name`, with the attributes of this node.
Tensor standard_op(Call& call, std::string_view name, const Values& inputs);
Values all_inputs(const Call& call);
// The same on the node's own inputs.
template <const std::string_view& kName>
Tensor alias_op(Call& call) {
  return standard_op(call, kName, all_inputs(call));
}

// Throws Unsupported if the node has one of these.
void refuse_input(const Call& call, int64_t index, const char* name);
void refuse_flag(Call& call, const char* name, int64_t supported = 0);

// The tokens of each sequence in a packed batch, from the running totals in input `index`.
std::vector<Span> packed_sequences(const Call& call, int64_t index, int64_t tokens);

// Throws unless input `index` has one of these shapes. ONNX Runtime broadcasts little, and a model
// that relied on more would pass here and fail there.
Tensor input_of_any_shape(const Call& call, int64_t index, const std::vector<Shape>& shapes);
// One of shape [batch, tokens, features], or without the batch.
const Tensor& input_of_tokens(const Call& call, int64_t index);

// Adds input `index`, if the node has it. It holds one value per position on the last axis.
Tensor plus_bias(const Call& call, int64_t index, const Tensor& x);

inline Tensor channels_first(const Tensor& x) { return move_axis(x, -1, 1); }
inline Tensor channels_last(const Tensor& x) { return move_axis(x, 1, -1); }

}  // namespace parity::microsoft
