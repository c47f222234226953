#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

Tensor gather_op(Call& call) {
  const Tensor& x = call.input(0);
  const auto axis = call.get<int64_t>("axis");
  return take(x, checked_indices(call.input(1), x.dim(axis)), axis);
}

// Indices have the data's rank, and may be smaller than the data on the other axes.
Tensor element_indices(const Call& call, int64_t axis) {
  const Tensor& x = call.input(0);
  const Tensor& indices = input_of_rank(call, 1, x.rank());
  for (const int64_t other : all_axes(x)) {
    require(other == axis || indices.dim(other) <= x.dim(other), "indices ", indices.shape(),
            " exceed data ", x.shape(), " on axis ", other);
  }
  return checked_indices(indices, x.dim(axis));
}

Tensor gather_elements_op(Call& call) {
  const Tensor& x = call.input(0);
  const int64_t axis = normalize_axis(call.get<int64_t>("axis"), x.rank());
  const Tensor indices = element_indices(call, axis);
  return gather(slice(x, whole_region(with_dim(indices.shape(), axis, x.dim(axis)))), indices,
                axis);
}

// Each tuple along the last axis of `indices` as one row-major position in `shape`.
Tensor flat_positions(const Tensor& indices, const Shape& shape) {
  Tensor positions =
      zeros(indices.workspace(), sub_shape(indices.shape(), 0, indices.rank() - 1), DType::Int64);
  for (int64_t i = 0; i < std::ssize(shape); ++i) {
    positions = positions * shape[i] + checked_indices(pick(indices, -1, i), shape[i]);
  }
  return positions;
}

Tensor gather_nd_op(Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& indices = input_of_min_rank(call, 1, 1);
  const auto batch_rank = call.get<int64_t>("batch_dims", 0);
  require(
      batch_rank >= 0 && batch_rank < indices.rank() && indices.dim(-1) <= x.rank() - batch_rank,
      "indices ", indices.shape(), " with batch_dims ", batch_rank, " do not fit ", x.shape());
  const int64_t end = batch_rank + indices.dim(-1);
  const Tensor positions = flat_positions(indices, sub_shape(x.shape(), batch_rank, end));

  // Both become [batch..., position, slice].
  const Tensor slices = merge_axes(merge_axes(x, end, x.rank()), batch_rank, end);
  const Tensor lines = unsqueeze(merge_axes(positions, batch_rank, positions.rank()), {-1});
  return reshape(gather(slices, lines, batch_rank),
                 join({positions.shape(), sub_shape(x.shape(), end)}));
}

// Empty for the mean, which is no primitive.
using ScatterReduction = std::optional<ScatterOp>;

ScatterReduction scatter_reduction(Call& call) {
  if (!call.has("reduction")) return ScatterOp::Set;
  if (call.version() >= 29 && call.get<std::string>("reduction") == "mean") return std::nullopt;
  return call.choice<ScatterOp>("reduction", {{"none", ScatterOp::Set},
                                              {"add", ScatterOp::Add},
                                              {"mul", ScatterOp::Mul},
                                              {"min", ScatterOp::Min},
                                              {"max", ScatterOp::Max}});
}

// The mean of each element and its updates. Their sum may overflow where the mean does not, and
// then each term is divided first.
Tensor scatter_mean(const Tensor& x, const Tensor& indices, const Tensor& updates, int64_t axis) {
  require(is_float(x.type()) || is_integer(x.type()), "there is no mean of ", x.type());
  const DType type = bit_width(x.type()) >= 32 ? x.type()
                     : is_float(x.type())      ? DType::Float32
                                               : DType::Int32;
  const Tensor old = convert(x, type);
  const Tensor news = convert(updates, type);
  const auto total = [&](const Tensor& own, const Tensor& others) {
    return scatter(ScatterOp::Add, own, indices, others, axis);
  };
  const Tensor count = total(full_like(old, 1), full_like(news, 1));
  const Tensor count_at_target = gather(count, broadcast_to(indices, news.shape()), axis);
  const Tensor shares = total(old / count, news / count_at_target);
  if (is_float(type)) {
    const Tensor plain = total(old, news);
    return convert(where(is_finite(plain), plain / count, shares), x.type());
  }
  const Tensor rest = total(old % count, news % count_at_target);
  return convert(shares + rest / count - cast(rest % count < 0, type), x.type());
}

std::string combined(ScatterOp op, const std::string& old, const std::string& update) {
  require(op != ScatterOp::Mul, "strings cannot be multiplied");
  if (op == ScatterOp::Add) return old + update;
  return op == ScatterOp::Min ? std::min(old, update) : std::max(old, update);
}

// As scatter(), which cannot take a mean or combine strings.
Tensor scatter_any(ScatterReduction reduction, const Tensor& x, const Tensor& indices,
                   const Tensor& updates, int64_t axis) {
  if (!reduction) return scatter_mean(x, indices, updates, axis);
  const ScatterOp op = *reduction;
  if (x.type() != DType::String || op == ScatterOp::Set)
    return scatter(op, x, indices, updates, axis);
  const Ints targets = read_ints(gather(reshape(iota(x.workspace(), x.size()), x.shape()),
                                        broadcast_to(indices, updates.shape()), axis));
  std::vector<std::string> texts = to_host(x).strings();
  const HostTensor news = to_host(updates);
  for (size_t i = 0; i < targets.size(); ++i)
    texts[targets[i]] = combined(op, texts[targets[i]], news.strings()[i]);
  return from_host(x.workspace(), HostTensor::of_strings(x.shape(), std::move(texts)));
}

// Scatters into the leading corner of `x` that `updates` covers, and keeps the rest.
Tensor scatter_into_corner(ScatterReduction op, const Tensor& x, const Tensor& indices,
                           const Tensor& updates, int64_t axis) {
  for (const int64_t other : all_axes(x)) {
    const int64_t covered = updates.dim(other);
    if (other == axis || covered == x.dim(other)) continue;
    const Tensors parts = split(x, other, {covered, x.dim(other) - covered});
    return concat({scatter_into_corner(op, parts[0], indices, updates, axis), parts[1]}, other);
  }
  return scatter_any(op, x, indices, updates, axis);
}

Tensor scatter_elements_op(Call& call) {
  const Tensor& x = call.input(0);
  const int64_t axis = normalize_axis(call.get<int64_t>("axis"), x.rank());
  const Tensor indices = element_indices(call, axis);
  return scatter_into_corner(scatter_reduction(call), x, indices,
                             input_of_shape(call, 2, indices.shape()), axis);
}

Tensor scatter_nd_op(Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& indices = input_of_min_rank(call, 1, 1);
  const int64_t depth = indices.dim(-1);
  require(depth <= x.rank(), "indices ", indices.shape(), " do not fit ", x.shape());
  const Tensor positions = flat_positions(indices, sub_shape(x.shape(), 0, depth));
  const Tensor updates =
      input_of_shape(call, 2, join({positions.shape(), sub_shape(x.shape(), depth)}));

  const Tensor slices = merge_axes(x, 0, depth);
  const Tensor result =
      scatter_any(scatter_reduction(call), slices, align_at(flatten(positions), 0, slices.rank()),
                  merge_axes(updates, 0, positions.rank()), 0);
  return reshape(result, x.shape());
}

Tensor tensor_scatter_op(Call& call) {
  const Tensor& cache = call.input(0);
  const Tensor& update = input_of_rank(call, 1, cache.rank());
  const int64_t axis = normalize_axis(call.get<int64_t>("axis"), cache.rank());
  const bool wraps = call.choice<bool>("mode", {{"linear", false}, {"circular", true}});
  const int64_t capacity = cache.dim(axis);
  require(axis > 0, "axis 0 is the batch axis");
  require(update.dim(axis) <= capacity, "update ", update.shape(), " is longer than cache ",
          cache.shape());

  Tensor positions = positions_along(call.workspace(), cache.rank(), axis, update.dim(axis));
  if (call.has_input(2)) {
    const Tensor starts = input_of_shape(call, 2, {cache.dim(0)});
    if (!wraps) check_range(starts, 0, capacity - update.dim(axis), "write index");
    positions = (align_at(starts, 0, cache.rank()) % capacity + capacity + positions) % capacity;
  }
  return scatter(ScatterOp::Set, cache, positions, update, axis);
}

const OpFamily kGatherScatter{
    {"Gather",
     gather_op,
     {.data = DataFlow::Moved, .does_shape_arithmetic = true, .index_inputs = {1}}},
    {"GatherElements", gather_elements_op, {.data = DataFlow::Moved}},
    {"GatherND", gather_nd_op, {.data = DataFlow::Moved}},
    {"Scatter", scatter_elements_op, {.data = DataFlow::Moved, .needs_distinct_indices = true}},
    {"ScatterElements",
     scatter_elements_op,
     {.data = DataFlow::Moved, .needs_distinct_indices = true}},
    {"ScatterND", scatter_nd_op, {.data = DataFlow::Moved, .needs_distinct_indices = true}},
    {"TensorScatter", tensor_scatter_op, {.data = DataFlow::Moved}},
};

}  // namespace
}  // namespace parity
