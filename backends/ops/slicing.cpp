#include <algorithm>

#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

// The bounds are clamped before they are subtracted, so that none can overflow.
Span slice_span(int64_t size, int64_t start, int64_t end, int64_t step) {
  require(step != 0, "a slice cannot have step 0");
  if (size == 0) return {};
  const int64_t last = step > 0 ? size : size - 1;
  start = std::clamp<int64_t>(start < 0 ? start + size : start, 0, last);
  end = std::clamp<int64_t>(end < 0 ? end + size : end, step > 0 ? 0 : -1, last);
  const int64_t direction = step > 0 ? 1 : -1;
  if ((end - start) * direction <= 0) return {};
  return {start, (end - start - direction) / step + 1, step};
}

Tensor slice_op(Call& call) {
  const Tensor& x = call.input(0);
  const Ints starts = attribute_or_input(call, "starts", 1).value_or(Ints{});
  const Ints ends = attribute_or_input(call, "ends", 2).value_or(Ints{});
  const size_t count = starts.size();
  const Axes axes =
      normalize_axes(attribute_or_input(call, "axes", 3).value_or(axis_range(0, count)), x.rank());
  const Ints steps = call.has_input(4) ? read_ints(call.input(4)) : Ints(count, 1);
  require(ends.size() == count && axes.size() == count && steps.size() == count, "starts ", starts,
          ", ends ", ends, ", axes ", axes, " and steps ", steps, " differ in length");
  Region region = whole_region(x.shape());
  for (size_t i = 0; i < count; ++i) {
    region[axes[i]] = slice_span(x.dim(axes[i]), starts[i], ends[i], steps[i]);
  }
  return slice(x, region);
}

Tensor concat_op(Call& call) { return concat(call.inputs(), call.get<int64_t>("axis", 1)); }

// `count` sizes that add up to `total`, each `chunk` while that much is left.
Ints chunk_sizes(int64_t total, int64_t chunk, int64_t count) {
  Ints sizes(count);
  for (int64_t& size : sizes) {
    size = std::min(chunk, total);
    total -= size;
  }
  return sizes;
}

Ints split_sizes(Call& call, int64_t total) {
  if (auto sizes = attribute_or_input(call, "split", 1)) return *sizes;
  const int64_t count = call.output_count();
  if (!call.has("num_outputs")) return Ints(count, exact_share(total, count, "elements"));
  const int64_t requested = positive_attribute(call, "num_outputs");
  require(requested == count, "num_outputs is ", requested, ", but the node has ", count);
  return chunk_sizes(total, ceil_div(total, count), count);
}

Values split_op(Call& call) {
  const Tensor& x = call.input(0);
  const auto axis = call.get<int64_t>("axis", 0);
  const Ints sizes = split_sizes(call, x.dim(axis));
  require(std::ssize(sizes) == call.output_count(), "sizes ", sizes, " do not fit ",
          call.output_count(), " outputs");
  const Tensors parts = split(x, axis, sizes);
  return {parts.begin(), parts.end()};
}

Values split_to_sequence_op(Call& call) {
  const Tensor& x = call.input(0);
  const auto axis = call.get<int64_t>("axis");
  const bool keeps_axis = call.flag("keepdims") || call.has_input(1);
  Ints sizes = call.has_input(1) ? read_ints(call.input(1)) : Ints{1};
  if (!call.has_input(1) || call.input(1).rank() == 0) {
    const int64_t chunk = sizes.front();
    require(chunk > 0, "cannot split into chunks of ", chunk);
    sizes = chunk_sizes(x.dim(axis), chunk, ceil_div(x.dim(axis), chunk));
  }
  Values items;
  for (const Tensor& part : split(x, axis, sizes)) {
    items.emplace_back(keeps_axis ? part : squeeze(part, {axis}));
  }
  return {Value::of_sequence(std::move(items))};
}

Tensor trilu_op(Call& call) {
  const Tensor& x = input_of_min_rank(call, 0, 2);
  const int64_t k =
      std::clamp(call.has_input(1) ? read_int(call.input(1)) : 0, -x.dim(-2), x.dim(-1));
  const Tensor diagonals = diagonal_numbers(call.workspace(), x.dim(-2), x.dim(-1));
  return where(call.flag("upper") ? diagonals >= k : diagonals <= k, x, 0);
}

Tensor reverse_sequence_op(Call& call) {
  const Tensor& x = input_of_min_rank(call, 0, 2);
  const Axes axes =
      normalize_axes({call.get<int64_t>("batch_axis"), call.get<int64_t>("time_axis")}, 2);
  const int64_t batch_axis = axes[0];
  const int64_t time_axis = axes[1];
  const Tensor given = input_of_shape(call, 1, {x.dim(batch_axis)});
  check_range(given, 0, x.dim(time_axis), "sequence length");
  const Tensor lengths = align_at(given, batch_axis, x.rank());
  const Tensor time = positions_along(call.workspace(), x.rank(), time_axis, x.dim(time_axis));
  return gather(x, where(time < lengths, lengths - 1 - time, time), time_axis);
}

const OpFamily kSlicing{
    {"Slice",
     slice_op,
     {.data = DataFlow::PassedOn, .does_shape_arithmetic = true, .shaping_inputs = {1, 2, 3, 4}}},
    {"Concat", concat_op, {.data = DataFlow::Moved, .does_shape_arithmetic = true}},
    {"Split",
     split_op,
     {.data = DataFlow::Moved, .does_shape_arithmetic = true, .shaping_inputs = {1}}},
    {"SplitToSequence", split_to_sequence_op, {.data = DataFlow::Moved, .shaping_inputs = {1}}},
    {"Trilu", trilu_op, {.data = DataFlow::Moved}},
    {"ReverseSequence", reverse_sequence_op, {.data = DataFlow::Moved, .length_inputs = {1}}},
};

}  // namespace
}  // namespace parity
