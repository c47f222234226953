#include "ops/convolution.h"

#include "ops/interpolation.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"
#include "ops/window.h"

namespace parity {
namespace {

Shape kernel_of(Call& call, const Tensor& x, const Tensor& filters) {
  require(x.rank() >= 3 && filters.rank() == x.rank(), "filters ", filters.shape(),
          " do not fit input ", x.shape());
  Shape kernel = sub_shape(filters.shape(), 2);
  const Shape declared = call.get("kernel_shape", kernel);
  require(declared == kernel, "kernel_shape ", declared, " does not fit filters ", filters.shape());
  return kernel;
}

Tensor in_groups(const Tensor& x, int64_t axis, int64_t groups) {
  return split_axis(x, axis, {groups, exact_share(x.dim(axis), groups, "channels")});
}

Tensor with_bias(const Tensor& y, const std::optional<Tensor>& bias) {
  if (!bias) return y;
  require(bias->shape() == Shape{y.dim(1)}, "bias ", bias->shape(), " does not fit ", y.dim(1),
          " channels");
  return y + align_at(convert(*bias, y.type()), 1, y.rank());
}

}  // namespace

Tensor convolve(Call& call, const Tensor& x, const Tensor& filters,
                const std::optional<Tensor>& bias) {
  const Shape kernel = kernel_of(call, x, filters);
  const Window window = sliding_window(call, sub_shape(x.shape(), 2), kernel);
  return with_bias(convolve(x, filters, window, positive_attribute(call, "group")), bias);
}

namespace {

Tensor conv_op(Call& call) {
  return convolve(call, call.input(0), call.input(1), call.optional_input(2));
}

Tensor conv_transpose_op(Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& filters = call.input(1);
  const Shape kernel = kernel_of(call, x, filters);
  require(filters.dim(0) == x.dim(1), "filters ", filters.shape(), " do not fit input ", x.shape());
  std::optional<Shape> size;
  if (call.has("output_shape")) size = call.get<Ints>("output_shape");
  // Some exporters include the batch and the channels.
  if (size && std::ssize(*size) == x.rank()) size = sub_shape(*size, 2);
  const Window window = transposed_window(call, sub_shape(x.shape(), 2), kernel, size);

  const int64_t groups = positive_attribute(call, "group");
  const Tensor rows = swap_axes(in_groups(merge_axes(filters, 1, filters.rank()), 0, groups), 1, 2);
  const Tensor spread = matmul(rows, in_groups(merge_axes(x, 2, x.rank()), 1, groups));
  const Tensor columns =
      merge_axes(split_axis(spread, 2, {filters.dim(1), element_count(kernel)}), 1, 3);
  return with_bias(fold(columns, window), call.optional_input(2));
}

Tensor col2im_op(Call& call) {
  const Tensor& x = input_of_rank(call, 0, 3);
  const Window window = sliding_window(call, read_ints(call.input(1)), read_ints(call.input(2)));
  const int64_t taps = element_count(window.kernel);
  const Tensor columns = split_axis(x, 1, {exact_share(x.dim(1), taps, "rows"), taps});
  if (x.type() != DType::Bool) return fold(columns, window);
  // Where blocks overlap, a sum of bools can pass 1.
  return cast(fold(cast(columns, DType::Int32), window), DType::Bool);
}

Values causal_conv_with_state_op(Call& call) {
  const CausalConvolution result = convolve_causally(
      call, input_of_rank(call, 0, 3), call.optional_input(2), call.optional_input(3));
  return {result.y, result.state_after(result.y.dim(2))};
}

// Along one spatial axis, where each tap of each window position lies: [taps, positions].
Tensor tap_coordinates(Workspace& workspace, const Window& window, int64_t axis) {
  const auto steps = [&](const Shape& shape) {
    const Tensor line = positions_along(workspace, std::ssize(shape), axis, shape[axis]);
    return flatten(broadcast_to(line, shape));
  };
  return unsqueeze(steps(window.kernel), {1}) * window.dilations[axis] +
         (steps(window.output) * window.strides[axis] - window.pads[axis]);
}

// A convolution whose columns are sampled between the pixels.
Tensor deform_conv_op(Call& call) {
  const Tensor& x = call.input(0);
  const Shape kernel = kernel_of(call, x, call.input(1));
  const Window window = sliding_window(call, sub_shape(x.shape(), 2), kernel);
  const int64_t groups = positive_attribute(call, "offset_group");
  const int64_t rank = std::ssize(kernel);
  const int64_t taps = element_count(kernel);
  const DType type = working_type({x.type()});

  // Each offset group counts as an image: [images, taps, values, positions].
  const Tensor images = merge_axes(in_groups(convert(x, type), 1, groups), 0, 2);
  const auto per_tap = [&](int64_t index, int64_t values) {
    const Shape shape = join({{x.dim(0), element_count({groups, taps, values})}, window.output});
    return reshape(convert(input_of_shape(call, index, shape), type),
                   {images.dim(0), taps, values, element_count(window.output)});
  };
  const Tensor offsets = per_tap(2, rank);
  Tensors coordinates;
  for (int64_t axis = 0; axis < rank; ++axis) {
    coordinates.push_back(cast(tap_coordinates(call.workspace(), window, axis), type) +
                          pick(offsets, 2, axis));
  }
  Tensor columns = interpolate(images, coordinates, {Filter::Linear, Border::Zeros});
  if (call.has_input(4)) columns = columns * swap_axes(per_tap(4, 1), 1, 2);

  columns = reshape(columns, {x.dim(0), x.dim(1), taps, offsets.dim(3)});
  const Tensor y = apply_filters(columns, convert(call.input(1), type), window,
                                 positive_attribute(call, "group"));
  return convert(with_bias(y, call.optional_input(3)), x.type());
}

const OpFamily kConvolution{
    {"Conv", conv_op},
    {"ConvTranspose", conv_transpose_op},
    {"CausalConvWithState", causal_conv_with_state_op},
    {"Col2Im", col2im_op, {.shaping_inputs = {1, 2}}},
    {"DeformConv", deform_conv_op},
};

}  // namespace

CausalConvolution convolve_causally(Call& call, const Tensor& x, const std::optional<Tensor>& bias,
                                    const std::optional<Tensor>& state) {
  const int64_t taps = call.input(1).dim(-1);
  const Tensor filters = input_of_shape(call, 1, {x.dim(1), 1, taps});
  const bool is_gated =
      call.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
  const int64_t dilation = call.has("dilation") ? positive_attribute(call, "dilation") : 1;
  const Shape state_shape = with_dim(x.shape(), 2, element_count({taps - 1, dilation}));
  const Tensor past = state ? *state : zeros(call.workspace(), state_shape, x.type());
  require(past.shape() == state_shape, "the state must have shape ", state_shape, ", not ",
          past.shape());
  const Tensor history = concat({past, x}, 2);
  const Window window{.input = {history.dim(2)},
                      .kernel = {taps},
                      .output = {x.dim(2)},
                      .strides = {1},
                      .dilations = {dilation},
                      .pads = {0}};
  const Tensor y = with_bias(squeeze(matmul(filters, unfold(history, window)), {2}), bias);
  return {is_gated ? y * sigmoid(y) : y, history};
}

}  // namespace parity
