#include <bit>

#include "vulkan/primitives.h"

// Each pass gives an invocation at most kRun elements of a line, and further passes join the
// runs. That bounds every shader loop, and makes a float sum a tree.
namespace parity::vulkan {
namespace {

// Visits the first element of each line along `axis`.
Walk lines_of(const Gpu& gpu, std::vector<Array> arrays, int64_t axis) {
  const Shape shape = with_dim(arrays.front().shape(), axis, 1);
  return {gpu, shape, std::move(arrays)};
}

// What is left of each line after a pass, as dense arrays of shape [chunks, lines].
struct Partials {
  Array values;
  Array positions;  // For arg_reduce alone: where on the line each value came from.
};

enum class Goal : uint8_t { Value, Position };
enum class Sharing : uint8_t { Never, WhereContiguous };

Partials reduce_chunks(const Gpu& gpu, ReduceOp op, Goal goal, Sharing sharing, const Partials& x,
                       int64_t axis) {
  const Walk lines = lines_of(gpu, {x.values}, axis);
  const int64_t length = x.values.shape()[axis];
  const int64_t stride = lines.stride(0, axis);
  // Neighbouring invocations should read neighbouring elements: of one line if that is
  // contiguous, and otherwise of neighbouring lines.
  const bool shares = sharing == Sharing::WhereContiguous && std::abs(stride) <= 1;
  const int64_t lanes =
      shares ? std::bit_ceil<uint64_t>(std::min<int64_t>(ceil_div(length, kRun), kGroupSize)) : 1;
  const Shape shape{ceil_div(checked_index(length), lanes * kRun), lines.count()};

  Partials result{gpu.allocate(x.values.storage, shape)};
  Launch launch(gpu, goal == Goal::Value ? "reduce" : "arg_reduce");
  launch.type(x.values.storage).op(op).walk(lines).address(result.values);
  launch.ints({length, stride, lanes, element_count(shape)});
  if (goal == Goal::Position) {
    result.positions = gpu.allocate(DType::Int32, shape);
    const bool is_first_pass = !x.positions.buffer;
    launch.address(result.positions).ints({is_first_pass});
    if (!is_first_pass) launch.address(x.positions);
  }
  launch.run(element_count(shape) * lanes, std::min<int64_t>(length, kRun));
  return result;
}

Array reduce_lines(const Gpu& gpu, ReduceOp op, Goal goal, const Array& x, int64_t axis) {
  Partials rest = reduce_chunks(gpu, op, goal, Sharing::WhereContiguous, {x}, axis);
  while (rest.values.shape()[0] > 1) {
    rest = reduce_chunks(gpu, op, goal, Sharing::WhereContiguous, rest, 0);
  }
  Array result = goal == Goal::Value ? rest.values : rest.positions;
  result.layout = Layout::dense(with_dim(x.shape(), axis, 1));
  return result;
}

}  // namespace

Array VulkanPrimitives::as_indices(const Array& positions) {
  const DType storage = storage_types_.of(DType::Int64);
  return storage == positions.storage ? positions : cast(positions, storage);
}

Array VulkanPrimitives::reduce(ReduceOp op, const Array& x, int64_t axis) {
  if (is_half(x) && op <= ReduceOp::Prod && x.shape()[axis] > kRun)
    return as_half(reduce(op, as_single(x), axis));
  return reduce_lines(gpu_, op, Goal::Value, x, axis);
}

Array VulkanPrimitives::arg_reduce(ReduceOp op, const Array& x, int64_t axis) {
  return as_indices(reduce_lines(gpu_, op, Goal::Position, x, axis));
}

Array VulkanPrimitives::scan(ReduceOp op, const Array& x, int64_t axis) {
  const int64_t length = x.shape()[axis];
  if (is_half(x) && length > kRun) return as_half(scan(op, as_single(x), axis));
  Array result = gpu_.allocate(x.storage, x.shape());
  const Walk lines = lines_of(gpu_, {x, result}, axis);
  const int64_t count = ceil_div(length, kRun) * lines.count();
  Launch launch(gpu_, "scan");
  launch.type(x.storage).op(op).walk(lines);
  launch.ints({length, lines.stride(0, axis), lines.stride(1, axis), count});
  if (length > kRun) {
    const Partials totals = reduce_chunks(gpu_, op, Goal::Value, Sharing::Never, {x}, axis);
    launch.address(scan(op, totals.values, 0));
  }
  launch.run(count, std::min<int64_t>(length, kRun));
  return result;
}

// A merge sort, in which each element finds its own place.
Array VulkanPrimitives::argsort(const Array& x, int64_t axis, bool descending) {
  const Walk lines = lines_of(gpu_, {x}, axis);
  const int64_t length = x.shape()[axis];
  const int64_t count = lines.count() * length;
  const DType key_type = byte_width(x.storage) == 8 ? DType::UInt64 : DType::UInt32;
  Array keys = gpu_.allocate(key_type, {count});
  Array order = gpu_.allocate(DType::Int32, {count});
  Launch(gpu_, "sort_runs")
      .type(x.storage)
      .walk(lines)
      .address(keys)
      .address(order)
      .ints({length, lines.stride(0, axis), count, descending})
      .run(count, kRun);
  for (int64_t width = kRun; width < length; width *= 2) {
    Launch merge(gpu_, "merge_runs");
    merge.size(key_type).address(keys).address(order);
    keys = gpu_.allocate(key_type, {count});
    order = gpu_.allocate(DType::Int32, {count});
    merge.address(keys).address(order).ints({length, width, count}).run(count, kRun);
  }

  // The lines now lie one after another.
  order.layout = Layout::dense(with_dim(x.shape(), axis, 1));
  for (int64_t& stride : order.layout.strides) stride *= length;
  order.layout.shape[axis] = length;
  order.layout.strides[axis] = 1;
  if (!order.layout.is_dense()) return as_indices(dense_copy(gpu_, order));
  order.layout = Layout::dense(x.shape());
  return as_indices(order);
}

}  // namespace parity::vulkan
