// The gates around a linear attention or a shared expert.
#include "ops/activations.h"
#include "ops/microsoft/common.h"

namespace parity::microsoft {
namespace {

Values linear_attention_gate_op(Call& call) {
  const Tensor& a = input_of_min_rank(call, 0, 1);
  const Tensor decay = input_of_shape(call, 2, {a.dim(-1)}) *
                       softplus(plus_bias(call, 1, convert(a, DType::Float32)));
  if (!call.wants_output(1)) return {convert(decay, a.type())};
  require<Invalid>(call.has_input(3), "output beta needs input b");
  return {convert(decay, a.type()), sigmoid(input_of_shape(call, 3, a.shape()))};
}

// Each run of as many features as the scale has is normalised by itself.
Tensor gated_rms_norm_op(Call& call) {
  const Tensor& x = input_of_min_rank(call, 0, 1);
  const auto wide = [](const Tensor& y) { return convert(y, DType::Float32); };
  const Tensor scale = wide(input_of_rank(call, 1, 1));
  const Tensor gate = wide(input_of_shape(call, 2, x.shape()));
  const bool is_swish =
      call.choice<bool>("activation", {{"silu", true}, {"swish", true}, {"sigmoid", false}});
  const Tensor runs = split_axis(wide(x), x.rank() - 1,
                                 {exact_share(x.dim(-1), scale.size(), "features"), scale.size()});
  const Tensor normal = runs / sqrt(mean(square(runs), {-1}) + call.get<double>("epsilon")) * scale;
  return convert(reshape(normal, x.shape()) * (is_swish ? swish(gate, 1) : sigmoid(gate)),
                 x.type());
}

// Its definition rounds each step.
Tensor gated_add_op(Call& call) {
  const Tensor& x = input_of_min_rank(call, 0, 1);
  const int64_t width = call.has_input(3) ? call.input(2).dim(-1) : 1;
  Tensor gate = input_of_shape(call, 2, with_dim(x.shape(), -1, width));
  if (call.has_input(3))
    gate = sigmoid(matmul(gate, input_of_shape(call, 3, {width, 1})).rounded()).rounded();
  return x + (input_of_shape(call, 1, x.shape()) * gate).rounded();
}

const OpFamily kGates{
    {"com.microsoft.LinearAttentionGate", linear_attention_gate_op,
     fused([] { return signature("a dt_bias decay_scale b?", "decay beta?"); })},
    {"com.microsoft.GatedRMSNorm", gated_rms_norm_op, fused([] {
       return signature("X scale gate", "Y", {{"activation", "silu"}, {"epsilon", 1e-5}});
     })},
    {"com.microsoft.GatedAdd", gated_add_op,
     fused([] { return signature("X Y gate gate_weight?", "output"); })},
};

}  // namespace
}  // namespace parity::microsoft
