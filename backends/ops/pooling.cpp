#include <algorithm>

#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"
#include "ops/window.h"

namespace parity {
namespace {

constexpr int64_t kTapAxis = 2;

PaddedWindow pool_window(Call& call) {
  return sliding_window(call, sub_shape(call.input(0).shape(), 2), call.get<Ints>("kernel_shape"));
}

// From a reduction over the taps to the op's output.
Tensor pooled(const Tensor& reduced, const Window& window) {
  return unflatten_positions(squeeze(reduced, {kTapAxis}), window);
}

// Each spatial position's index, as [1, 1, spatial...].
Tensor position_numbers(Workspace& workspace, Shape shape, bool is_column_major) {
  Axes order = axis_range(0, std::ssize(shape));
  if (is_column_major) {
    std::ranges::reverse(shape);
    std::ranges::reverse(order);
  }
  return unsqueeze(permute(reshape(iota(workspace, element_count(shape)), shape), order), {0, 1});
}

Values max_pool_op(Call& call) {
  const Tensor& x = call.input(0);
  const Window window = pool_window(call);
  const bool is_column_major = call.flag("storage_order");
  const Tensor columns = unfold(x, window, lowest(x.type()));
  const Tensor peak = max(columns, {kTapAxis});
  if (!call.wants_output(1)) return {pooled(peak, window)};

  // Padding may tie with the peak, but it has no index.
  const Tensor sources =
      unfold(position_numbers(call.workspace(), window.input, is_column_major), window, -1);
  const Tensor is_peak = (equal(columns, peak) | is_nan(columns)) & (sources >= 0);
  const Tensor within_plane =
      gather(sources, arg_reduce(ReduceOp::Max, is_peak, kTapAxis), kTapAxis);
  const Tensor planes =
      reshape(iota(call.workspace(), x.dim(0) * x.dim(1)), {x.dim(0), x.dim(1), 1, 1});
  return {pooled(peak, window),
          pooled(planes * element_count(window.input) + within_plane, window)};
}

Tensor average_pool_op(Call& call) {
  const Tensor& x = call.input(0);
  const PaddedWindow window = pool_window(call);
  // What ceil_mode adds beyond the padding never counts.
  PaddedWindow counted = window;
  if (call.flag("count_include_pad")) {
    for (size_t axis = 0; axis < window.input.size(); ++axis) {
      counted.input[axis] += std::exchange(counted.pads[axis], 0) + window.pads_after[axis];
    }
  }
  const Tensor ones = full(call.workspace(), join({{1, 1}, counted.input}), x.type(), 1);
  return pooled(sum(unfold(x, window), {kTapAxis}) / sum(unfold(ones, counted), {kTapAxis}),
                window);
}

double norm_order(Call& call) {
  return call.version() == 1 ? call.get<double>("p") : call.get<int64_t>("p");
}

Tensor lp_pool_op(Call& call) {
  const Window window = pool_window(call);
  return pooled(lp_norm(unfold(call.input(0), window), norm_order(call), {kTapAxis}), window);
}

Axes spatial_axes(const Call& call) { return axis_range(2, input_of_min_rank(call, 0, 2).rank()); }

Tensor global_max_pool_op(Call& call) { return max(call.input(0), spatial_axes(call)); }
Tensor global_average_pool_op(Call& call) { return mean(call.input(0), spatial_axes(call)); }
Tensor global_lp_pool_op(Call& call) {
  return lp_norm(call.input(0), norm_order(call), spatial_axes(call));
}

// The indices count in the result's shape, which is the one that MaxPool was given.
Tensor max_unpool_op(Call& call) {
  const Tensor& x = input_of_min_rank(call, 0, 3);
  const Tensor indices = input_of_shape(call, 1, x.shape());
  const Window window = transposed_window(call, sub_shape(x.shape(), 2),
                                          call.get<Ints>("kernel_shape"), std::nullopt);
  const Shape shape =
      call.has_input(2) ? read_ints(call.input(2)) : join({{x.dim(0), x.dim(1)}, window.input});
  require(std::ssize(shape) == x.rank(), "output_shape ", shape, " does not fit ", x.shape());
  const int64_t size = element_count(shape);
  check_range(indices, 0, size - 1, "index");
  return reshape(scatter(ScatterOp::Set, zeros(call.workspace(), {size}, x.type()),
                         flatten(indices), flatten(x), 0),
                 shape);
}

const OpFamily kPooling{
    {"MaxPool", max_pool_op},
    {"AveragePool", average_pool_op},
    {"LpPool", lp_pool_op},
    {"GlobalMaxPool", global_max_pool_op},
    {"GlobalAveragePool", global_average_pool_op},
    {"GlobalLpPool", global_lp_pool_op},
    {"MaxUnpool", max_unpool_op, {.shaping_inputs = {2}}},
};

}  // namespace
}  // namespace parity
