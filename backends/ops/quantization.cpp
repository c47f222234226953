#include "ops/quantization.h"

#include "ops/convolution.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {

Tensor per_axis(const Tensor& parameter, const Shape& shape, int64_t axis) {
  if (parameter.size() == 1) return reshape(parameter, {});
  const int64_t rank = std::ssize(shape);
  require(parameter.shape() == Shape{shape[normalize_axis(axis, rank)]},
          "a scale or zero point of shape ", parameter.shape(), " does not fit axis ", axis, " of ",
          shape);
  return align_at(parameter, axis, rank);
}

Tensor per_tensor(const Tensor& parameter, const Tensor& /*owner*/) {
  require<Invalid>(parameter.size() == 1,
                   "a scale or zero point must hold one value here, not shape ", parameter.shape());
  return reshape(parameter, {});
}

Tensor per_filter(const Tensor& parameter, const Tensor& filters) {
  require<Invalid>(parameter.size() == 1 || parameter.shape() == Shape{filters.dim(0)},
                   "a scale or zero point of shape ", parameter.shape(), " does not fit ",
                   filters.dim(0), " filters");
  return per_axis(parameter, filters.shape(), 0);
}

Tensor per_row(const Tensor& parameter, const Tensor& matrix) {
  return parameter.rank() > 1 ? parameter : per_axis(parameter, matrix.shape(), -2);
}

Tensor per_column(const Tensor& parameter, const Tensor& matrix) {
  return parameter.rank() > 1 ? parameter : per_axis(parameter, matrix.shape(), -1);
}

Tensor centered(const Call& call, int64_t index, int64_t zero_index, Align align, DType type) {
  Tensor x = cast(call.input(index), type);
  if (!call.has_input(zero_index)) return x;
  return x - broadcast_to(align(cast(call.input(zero_index), type), x), x.shape());
}

Tensor quantized(const Tensor& scaled, const Operand& zero_point, DType type, bool saturates) {
  if (is_float(type)) return cast(scaled + zero_point, type, {.saturate = saturates});
  return cast(clamp(round(scaled) + zero_point, lowest(type), highest(type)), type);
}

Quantized dynamically_quantized(const Tensor& x) {
  const Tensor low = minimum(reshape(min(x, all_axes(x)), {}), 0);
  const Tensor high = maximum(reshape(max(x, all_axes(x)), {}), 0);
  const Tensor scale = where(equal(high, low), 1, (high - low) / 255);
  const Tensor zero_point = quantized(-low / one_if_zero(scale), 0, DType::UInt8);
  return {quantized(x / one_if_zero(scale), cast(zero_point, x.type()), DType::UInt8), scale,
          zero_point};
}

namespace {

// Input `index` of QuantizeLinear or DequantizeLinear, in `type`, so that it broadcasts to input 0.
Tensor spread_parameter(Call& call, int64_t index, DType type) {
  const Tensor& x = call.input(0);
  const Tensor parameter = convert(call.input(index), type);
  require<Invalid>(parameter.size() == 1 || parameter.shape() == call.input(1).shape(),
                   "the zero point has shape ", parameter.shape(), ", and its scale ",
                   call.input(1).shape());
  const auto axis = call.get<int64_t>("axis", 1);
  const auto block = call.get<int64_t>("block_size", 0);
  require(block >= 0, "block_size ", block, " is negative");
  if (block == 0 || parameter.size() == 1) return per_axis(parameter, x.shape(), axis);
  require(parameter.shape() == with_dim(x.shape(), axis, ceil_div(x.dim(axis), block)), "shape ",
          parameter.shape(), " does not hold blocks of ", block, " along axis ", axis, " of ",
          x.shape());
  return take(parameter, iota(call.workspace(), x.dim(axis)) / std::min(block, x.dim(axis)), axis);
}

Tensor quantize_linear_op(Call& call) {
  const DType type =
      type_attribute(call, "output_dtype", call.has_input(2) ? call.input(2).type() : DType::UInt8);
  DType precision = type_attribute(call, "precision", call.input(1).type());
  // An integer or float8e8m0 scale has no precision to divide in.
  if (!is_float(precision) || bit_width(precision) < 16) precision = DType::Float32;
  const Tensor quotient = convert(call.input(0), precision) / spread_parameter(call, 1, precision);
  const Tensor scaled = convert(quotient.rounded(), working_type({precision}));
  const bool saturates = call.flag("saturate");
  // Adding -0 changes nothing, not even the sign of a zero.
  if (!call.has_input(2)) return quantized(scaled, -0.0, type, saturates);
  return quantized(scaled, spread_parameter(call, 2, scaled.type()), type, saturates);
}

Tensor dequantize_linear_op(Call& call) {
  const DType type = type_attribute(call, "output_dtype", call.input(1).type());
  const DType wide = working_type({type});
  Tensor x = cast(call.input(0), wide);
  if (call.has_input(2)) x = x - spread_parameter(call, 2, wide);
  return convert(x * spread_parameter(call, 1, wide), type);
}

Values dynamic_quantize_linear_op(Call& call) {
  const auto [values, scale, zero_point] = dynamically_quantized(call.input(0));
  return {values, scale, zero_point};
}

Tensor scale_input(const Call& call, int64_t index) {
  return convert(call.input(index), DType::Float32);
}

// The QLinear ops take the result's scale and zero point as inputs 6 and 7.
Tensor requantized(const Call& call, const Tensor& sums, const Tensor& scale) {
  const Tensor factor = scale / per_tensor(scale_input(call, 6), sums);
  const Tensor scaled = cast(sums.rounded(), DType::Float32) * broadcast_to(factor, sums.shape());
  return quantized(scaled, cast(per_tensor(call.input(7), sums), DType::Float32),
                   call.input(7).type());
}

Tensor mat_mul_integer_op(Call& call) {
  return matmul(centered(call, 0, 2, per_row), centered(call, 1, 3, per_column));
}

Tensor qlinear_mat_mul_op(Call& call) {
  const bool has_floats = is_float(call.input(0).type()) || is_float(call.input(3).type());
  const DType type = has_floats ? DType::Float32 : DType::Int32;
  const Tensor a = centered(call, 0, 2, per_row, type);
  const Tensor b = centered(call, 3, 5, per_column, type);
  Tensor scale = per_row(scale_input(call, 1), a) * per_column(scale_input(call, 4), b);
  // A vector's axis is missing from the product.
  if (a.rank() == 1 && scale.rank() > 1) scale = squeeze(scale, {-2});
  if (b.rank() == 1 && scale.rank() > 0) scale = squeeze(scale, {-1});
  return requantized(call, matmul(a, b), scale);
}

Tensor conv_integer_op(Call& call) {
  return convolve(call, centered(call, 0, 2, per_tensor), centered(call, 1, 3, per_filter),
                  std::nullopt);
}

Tensor qlinear_conv_op(Call& call) {
  const Tensor sums = convolve(call, centered(call, 0, 2, per_tensor),
                               centered(call, 3, 5, per_filter), call.optional_input(8));
  const Tensor scale =
      per_tensor(scale_input(call, 1), sums) * per_axis(scale_input(call, 4), sums.shape(), 1);
  return requantized(call, sums, scale);
}

const OpFamily kQuantization{
    {"QuantizeLinear", quantize_linear_op},
    {"DequantizeLinear", dequantize_linear_op},
    {"DynamicQuantizeLinear", dynamic_quantize_linear_op},
    {"MatMulInteger", mat_mul_integer_op},
    {"QLinearMatMul", qlinear_mat_mul_op},
    {"ConvInteger", conv_integer_op},
    {"QLinearConv", qlinear_conv_op},
};

}  // namespace
}  // namespace parity
