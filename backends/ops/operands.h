#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "core/elementwise.h"
#include "ops/call.h"

namespace parity {

// `b` with axes of size 1 after it, so that its first axis lines up with `axis` of a tensor of
// `rank`.
Tensor align_at(const Tensor& b, int64_t axis, int64_t rank);

// The two inputs of an elementwise op. Before opset 7, attributes say how they broadcast.
std::pair<Tensor, Tensor> binary_operands(Call& call);

template <BinaryOp kOp>
Tensor binary_op(Call& call) {
  const auto [a, b] = binary_operands(call);
  return binary(kOp, a, b);
}

// Throws unless the input has that rank, that least rank, or that shape.
const Tensor& input_of_rank(const Call& call, int64_t index, int64_t rank);
const Tensor& input_of_min_rank(const Call& call, int64_t index, int64_t rank);
Tensor input_of_shape(const Call& call, int64_t index, const Shape& shape);
// An optional input of that shape. It defaults to zeros of the type of input 0.
Tensor input_or_zeros(const Call& call, int64_t index, const Shape& shape);
// An input that holds one element, as rank 0.
Tensor scalar_input(const Call& call, int64_t index);

// A list that is attribute `name` in early versions of an op, and input `index` in later ones.
std::optional<Ints> attribute_or_input(Call& call, std::string_view name, int64_t index);

// An attribute that numbers an element type. Absent or 0, it is `fallback`.
DType type_attribute(Call& call, std::string_view name, DType fallback);
// Of the first input.
bool takes_float64(Call& call);

// An integer attribute that counts something, so that it is safe to divide by.
int64_t positive_attribute(Call& call, std::string_view name);
// total / parts. Throws unless that is whole.
int64_t exact_share(int64_t total, int64_t parts, const char* what);

}  // namespace parity
