// Ops on tensors of 8 bits that have one scale, or one for each column.
#include <climits>

#include "ops/activations.h"
#include "ops/microsoft/common.h"
#include "ops/quantization.h"
#include "ops/recurrent.h"

namespace parity::microsoft {
namespace {

// In a QLinear op, a scale and then a zero point follow each tensor.
Tensor scale_at(const Call& call, int64_t index) {
  return convert(scalar_input(call, index), DType::Float32);
}

Tensor zero_point_at(const Call& call, int64_t index) {
  return call.has_input(index) ? cast(scalar_input(call, index), DType::Float32)
                               : scalar(call.workspace(), DType::Float32, 0);
}

Tensor centered_input(const Call& call, int64_t index) {
  return centered(call, index, index + 2, per_tensor, DType::Float32);
}

Tensor dequantized_input(const Call& call, int64_t index) {
  return centered_input(call, index) * scale_at(call, index + 1);
}

// With the scale at `index`, and the zero point after it.
Tensor quantized_output(const Call& call, int64_t index, const Tensor& y, DType type) {
  return quantized(y / scale_at(call, index), zero_point_at(call, index + 1), type);
}

// For an op with one tensor among its inputs.
Tensor quantized_output(const Call& call, const Tensor& y) {
  return quantized_output(call, 3, y, call.input(0).type());
}

// Most ops take a list of one scale or zero point for a scalar. Those that call this do not.
void require_scalars(const Call& call, const Ints& indices) {
  for (const int64_t index : indices) {
    if (call.has_input(index)) input_of_rank(call, index, 0);
  }
}

// This is multiplied out, as runtimes do it, so that computed bounds see the same cancellation.
// The op's formula adds the zero point before it rounds.
Tensor qlinear_add_op(Call& call) {
  require_scalars(call, {1, 2, 4, 5, 6, 7});
  const Tensor of_a = scale_at(call, 1) / scale_at(call, 6);
  const Tensor of_b = scale_at(call, 4) / scale_at(call, 6);
  const Tensor offset =
      zero_point_at(call, 7) - (of_a * zero_point_at(call, 2) + of_b * zero_point_at(call, 5));
  const Tensor total = cast(call.input(0), DType::Float32) * of_a +
                       (cast(call.input(3), DType::Float32) * of_b + offset);
  return quantized(total, 0, call.input(0).type());
}

Tensor qlinear_mul_op(Call& call) {
  require_scalars(call, {1, 2, 4, 5, 6, 7});
  const Tensor scale = scale_at(call, 1) * scale_at(call, 4) / scale_at(call, 6);
  return quantized(
      centered_input(call, 0) * centered_input(call, 3) * scale + zero_point_at(call, 7), 0,
      call.input(0).type());
}

Tensor qlinear_sigmoid_op(Call& call) {
  return quantized_output(call, sigmoid(dequantized_input(call, 0)));
}

Tensor qlinear_leaky_relu_op(Call& call) {
  return quantized_output(call, leaky_relu(dequantized_input(call, 0), call.get<double>("alpha")));
}

Tensor qlinear_softmax_op(Call& call) {
  const auto opset =
      static_cast<int>(std::min<int64_t>(positive_attribute(call, "opset"), INT_MAX));
  const Values y = call.pass_to(*find_op("Softmax"), opset, {dequantized_input(call, 0)});
  return quantized_output(call, y.front().tensor());
}

Tensor qlinear_reduce_mean_op(Call& call) {
  return quantized_output(call, standard_op(call, "ReduceMean", {dequantized_input(call, 0)}));
}

// ONNX's op `name`, on a first input and an output whose layout `channels_last` gives.
Tensor in_layout(Call& call, std::string_view name, Values inputs) {
  if (!call.flag("channels_last")) return standard_op(call, name, inputs);
  inputs.front() = channels_first(inputs.front().tensor());
  return channels_last(standard_op(call, name, inputs));
}

// It too adds the zero point before it rounds.
Tensor qlinear_average_pool_op(Call& call) {
  require_scalars(call, {1, 2, 3, 4});
  const Tensor y = in_layout(call, "AveragePool", {dequantized_input(call, 0)});
  return quantized(y / scale_at(call, 3) + zero_point_at(call, 4), 0, call.input(0).type());
}

Tensor qlinear_global_average_pool_op(Call& call) {
  return quantized_output(call, in_layout(call, "GlobalAveragePool", {dequantized_input(call, 0)}));
}

Tensor qlinear_conv_op(Call& call) { return in_layout(call, "QLinearConv", all_inputs(call)); }

Tensor qlinear_concat_op(Call& call) {
  require<Invalid>(call.input_count() % 3 == 2, "each tensor needs a scale and a zero point");
  Tensors parts;
  for (int64_t index = 2; index < call.input_count(); index += 3)
    parts.push_back(dequantized_input(call, index));
  return quantized_output(call, 0, concat(parts, call.get<int64_t>("axis")), call.input(1).type());
}

Tensor qlinear_where_op(Call& call) {
  const Tensor y = where(call.input(0), dequantized_input(call, 1), dequantized_input(call, 4));
  return quantized_output(call, 7, y, call.input(8).type());
}

Tensor scaled_sums(const Tensor& sums, const Tensor& scale) {
  return cast(sums.rounded(), DType::Float32) * convert(scale, DType::Float32);
}

Tensor qgemm_op(Call& call) {
  const auto matrix = [&](int64_t index, const char* transposed, Align align) {
    Tensor x = cast(input_of_rank(call, index, 2), DType::Int32);
    if (call.flag(transposed)) x = swap_axes(x, 0, 1);
    return x - align(cast(call.input(index + 2), DType::Int32), x);
  };
  Tensor sums = matmul(matrix(0, "transA", per_tensor), matrix(3, "transB", per_column));
  input_of_shape(call, 5, input_of_any_shape(call, 4, {{}, {1}, {sums.dim(1)}}).shape());
  if (call.has_input(6)) sums = sums + broadcast_to(call.input(6), sums.shape());
  const Tensor scale =
      call.get<double>("alpha") * scale_at(call, 1) * per_column(call.input(4), sums);
  const Tensor y = scaled_sums(sums, scale);
  require(call.has_input(7) == call.has_input(8),
          "y_scale and y_zero_point must be given together");
  return call.has_input(7) ? quantized_output(call, 7, y, call.input(8).type()) : y;
}

Tensor mat_mul_integer_to_float_op(Call& call) {
  const Tensor sums = matmul(centered(call, 0, 4, per_row), centered(call, 1, 5, per_column));
  const auto scale = [&](int64_t index) {
    return per_column(convert(call.input(index), DType::Float32), sums);
  };
  return convert(plus_bias(call, 6, scaled_sums(sums, scale(2) * scale(3))), call.input(2).type());
}

Tensor dynamic_quantize_mat_mul_op(Call& call) {
  const Quantized a = dynamically_quantized(call.input(0));
  const Tensor sums = matmul(cast(a.values, DType::Int32) - cast(a.zero_point, DType::Int32),
                             centered(call, 1, 3, per_column));
  return plus_bias(call, 4, scaled_sums(sums, a.scale * per_column(call.input(2), sums)));
}

Tensor through_uint8(const Tensor& x) {
  if (x.size() == 0) return x;
  const Quantized held = dynamically_quantized(x);
  return (cast(held.values, x.type()) - cast(held.zero_point, x.type())) * held.scale;
}

// An LSTM whose weights are transposed, and whose input and hidden state are quantised as it runs.
Values dynamic_quantize_lstm_op(Call& call) {
  const auto weights = [&](int64_t index, int64_t scale_index) {
    const Tensor codes = cast(input_of_rank(call, index, 3), DType::Float32);
    const auto parameter = [&](int64_t at) {
      const Tensor given =
          input_of_any_shape(call, at, {{codes.dim(0)}, {codes.dim(0), codes.dim(2)}});
      const Tensor rows = merge_axes(cast(given, DType::Float32), 1, given.rank());
      return broadcast_to(unsqueeze(rows, {1}), codes.shape());
    };
    return swap_axes((codes - parameter(scale_index + 1)) * parameter(scale_index), 1, 2);
  };
  Tensor x = input_of_rank(call, 0, 3);
  if (call.has_input(4)) {
    // Steps that no sequence reaches have no say in the scale.
    const Tensor longest = cast(max(input_of_rank(call, 4, 1), {0}), DType::Int64);
    x = where(positions_along(call.workspace(), 3, 0, x.dim(0)) < longest, x, 0);
  }
  Values inputs = all_inputs(call);
  inputs[0] = through_uint8(x);
  inputs[1] = weights(1, 8);
  inputs[2] = weights(2, 10);
  return call.pass_to([](Call& inner) { return lstm(inner, through_uint8); }, INT_MAX, inputs);
}

// A runtime may share a batch among threads, each of which finds a scale for its own hidden states.
std::optional<CoarseFactor> factor_of_a_batch(Call& call) {
  if (input_of_rank(call, 0, 3).dim(1) == 1) return std::nullopt;
  return CoarseFactor{DType::Int8};
}

OpSignature lstm_signature() {
  return signature(
      "X W R B? sequence_lens? initial_h? initial_c? P? W_scale W_zero_point R_scale R_zero_point",
      "Y? Y_h? Y_c?",
      {{"direction", "forward"},
       {"input_forget", 0},
       Rule::optional<int64_t>("hidden_size"),
       Rule::optional<double>("clip"),
       Rule::optional<std::vector<std::string>>("activations"),
       Rule::optional<std::vector<double>>("activation_alpha"),
       Rule::optional<std::vector<double>>("activation_beta")});
}

OpSignature unary_signature(Rules attributes = {}, const Rules& more_attributes = {}) {
  return signature("X x_scale x_zero_point? y_scale y_zero_point?", "Y", std::move(attributes),
                   more_attributes);
}

OpSignature binary_signature() {
  return signature("A A_scale A_zero_point? B B_scale B_zero_point? C_scale C_zero_point?", "C");
}

OpSignature conversion_signature() {
  return signature("x scale zero_point?", "y", {Rule::optional<int64_t>("axis")});
}

// `scales` are the inputs that must be above zero.
constexpr OpTraits with_scales(InputSet scales, OpSignature (*signature)()) {
  return {.positive_inputs = scales, .signature = signature};
}

constexpr std::string_view kQuantizeLinear = "QuantizeLinear";
constexpr std::string_view kDequantizeLinear = "DequantizeLinear";

template <const std::string_view& kName>
Tensor conversion_op(Call& call) {
  require(!call.has_input(2) || call.input(2).size() == call.input(1).size(),
          "there must be a zero point for each scale");
  return alias_op<kName>(call);
}

const OpFamily kQuantized{
    {"com.microsoft.QuantizeLinear", conversion_op<kQuantizeLinear>,
     with_scales({1}, conversion_signature)},
    {"com.microsoft.DequantizeLinear", conversion_op<kDequantizeLinear>,
     with_scales({1}, conversion_signature)},
    {"com.microsoft.QLinearAdd", qlinear_add_op, with_scales({1, 4, 6}, binary_signature)},
    {"com.microsoft.QLinearMul", qlinear_mul_op, with_scales({1, 4, 6}, binary_signature)},
    {"com.microsoft.QLinearSigmoid", qlinear_sigmoid_op,
     with_scales({1, 3}, [] { return unary_signature(); })},
    {"com.microsoft.QLinearLeakyRelu", qlinear_leaky_relu_op,
     with_scales({1, 3}, [] { return unary_signature({{"alpha", 0.01}}); })},
    {"com.microsoft.QLinearSoftmax", qlinear_softmax_op,
     with_scales({1, 3},
                 [] { return unary_signature({{"axis", -1}, Rule::required<int64_t>("opset")}); })},
    {"com.microsoft.QLinearReduceMean", qlinear_reduce_mean_op,
     with_scales({1, 3},
                 [] {
                   return unary_signature(
                       {Rule::required<Ints>("axes"), Rule::required<int64_t>("keepdims")});
                 })},
    {"com.microsoft.QLinearAveragePool", qlinear_average_pool_op,
     with_scales({1, 3},
                 [] {
                   return unary_signature(
                       window_attributes(),
                       {{"ceil_mode", 0}, {"count_include_pad", 0}, {"channels_last", 0}});
                 })},
    {"com.microsoft.QLinearGlobalAveragePool", qlinear_global_average_pool_op,
     with_scales({1, 3}, [] { return unary_signature({{"channels_last", 0}}); })},
    {"com.microsoft.QLinearConv", qlinear_conv_op,
     with_scales({1, 4, 6},
                 [] {
                   return signature(
                       "x x_scale x_zero_point w w_scale w_zero_point y_scale y_zero_point B?", "y",
                       window_attributes(), {{"group", 1}, {"channels_last", 0}});
                 })},
    {"com.microsoft.QLinearConcat", qlinear_concat_op,
     with_scales({0},
                 [] {
                   return signature("Y_scale Y_zero_point inputs...", "Y",
                                    {Rule::required<int64_t>("axis")});
                 })},
    {"com.microsoft.QLinearWhere", qlinear_where_op,
     with_scales(
         {2, 5, 7},
         [] {
           return signature(
               "condition X x_scale x_zero_point Y y_scale y_zero_point z_scale z_zero_point", "Z");
         })},
    {"com.microsoft.QGemm", qgemm_op,
     with_scales({1, 4, 7},
                 [] {
                   return signature(
                       "A a_scale a_zero_point B b_scale b_zero_point C? y_scale? y_zero_point?",
                       "Y", {{"transA", 0}, {"transB", 0}, {"alpha", 1.0}});
                 })},
    {"com.microsoft.MatMulIntegerToFloat", mat_mul_integer_to_float_op,
     fused([] { return signature("A B a_scale b_scale a_zero_point? b_zero_point? bias?", "Y"); })},
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_mat_mul_op,
     with_scales({2}, [] { return signature("A B b_scale b_zero_point? bias?", "Y"); })},
    {"com.microsoft.DynamicQuantizeLSTM",
     dynamic_quantize_lstm_op,
     {.error_scale = ErrorScale::One,
      .coarse_factor = factor_of_a_batch,
      .signature = lstm_signature}},
};

}  // namespace
}  // namespace parity::microsoft
