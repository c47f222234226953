#include "ops/activations.h"

#include "ops/microsoft/common.h"

namespace parity::microsoft {
namespace {

Tensor bias_gelu_op(Call& call) { return gelu(plus_bias(call, 1, call.input(0))); }
Tensor fast_gelu_op(Call& call) { return tanh_gelu(plus_bias(call, 1, call.input(0))); }
Tensor quick_gelu_op(Call& call) { return swish(call.input(0), call.get<double>("alpha")); }

Tensor bias_split_gelu_op(Call& call) {
  const Tensor x = plus_bias(call, 1, call.input(0));
  const int64_t half = exact_share(x.dim(-1), 2, "features");
  return slice(x, -1, {0, half}) * gelu(slice(x, -1, {half, half}));
}

Tensor bias_add_op(Call& call) {
  return plus_bias(call, 1, call.input(0)) + input_of_shape(call, 2, call.input(0).shape());
}

// The axes from `axis` on make one row. A row of the bias serves neighbouring rows of the data if
// the broadcast is inner, and otherwise the bias repeats as a whole.
Tensor bias_softmax_op(Call& call) {
  const Tensor& x = call.input(0);
  const bool is_inner = call.flag("is_inner_broadcast");
  const int64_t axis = normalize_axis(call.get<int64_t>("axis"), x.rank());
  if (x.size() == 0) return x;
  const int64_t width = element_count(sub_shape(x.shape(), axis));
  const int64_t rows = exact_share(call.input(1).size(), width, "elements of the bias");
  const int64_t repeats = exact_share(x.size() / width, rows, "rows");
  const Shape shape = is_inner ? Shape{rows, repeats, width} : Shape{repeats, rows, width};
  const Tensor bias = reshape(call.input(1), with_dim(shape, is_inner ? 1 : 0, 1));
  return reshape(softmax(reshape(x, shape) + bias, {2}), x.shape());
}

const OpFamily kActivations{
    {"com.microsoft.Gelu", bias_gelu_op, fused([] { return signature("X", "Y"); })},
    {"com.microsoft.BiasGelu", bias_gelu_op, fused([] { return signature("A B", "C"); })},
    {"com.microsoft.FastGelu", fast_gelu_op, fused([] { return signature("X bias?", "Y"); })},
    {"com.microsoft.QuickGelu", quick_gelu_op,
     fused([] { return signature("X", "Y", {{"alpha", 1.702}}); })},
    {"com.microsoft.BiasSplitGelu", bias_split_gelu_op,
     fused([] { return signature("X bias", "Y"); })},
    {"com.microsoft.BiasAdd", bias_add_op, fused([] { return signature("X bias skip", "Y"); })},
    {"com.microsoft.BiasSoftmax", bias_softmax_op, fused([] {
       return signature("data bias", "output",
                        {{"axis", 1}, Rule::required<int64_t>("is_inner_broadcast")});
     })},
};

}  // namespace
}  // namespace parity::microsoft
