#include "vulkan/primitives.h"

namespace parity::vulkan {
namespace {

Array with_unit_axis(Array x, int64_t axis) {
  x.layout.shape.insert(x.layout.shape.begin() + axis, 1);
  x.layout.strides.insert(x.layout.strides.begin() + axis, 0);
  return x;
}

// Keeps one of each set of lines along `axis` that a broadcast made equal.
Array distinct_lines(Array x, int64_t axis) {
  for (int64_t other = 0; other < std::ssize(x.shape()); ++other) {
    if (other != axis && x.layout.strides[other] == 0) x.layout.shape[other] = 1;
  }
  return x;
}

}  // namespace

Array VulkanPrimitives::gather(const Array& x, const Array& indices, int64_t axis) {
  Array result = gpu_.allocate(x.storage, indices.shape());
  // On an axis of their own, the positions in `x` are not walked.
  const Array walked = with_unit_axis(indices, axis + 1);
  const Walk walk(gpu_, walked.shape(), {with_unit_axis(x, axis), walked});
  Launch(gpu_, "gather")
      .size(x.storage)
      .other(indices.storage)
      .walk(walk)
      .address(result)
      .ints({x.shape()[axis], walk.stride(0, axis + 1)})
      .run(walk.count());
  return result;
}

// A stable sort brings the updates of each target together, in their given order. One invocation
// then writes each target, so nothing depends on timing.
Array VulkanPrimitives::scatter(ScatterOp op, const Array& x, const Array& indices,
                                const Array& updates, int64_t axis) {
  const Shape& shape = indices.shape();
  if (is_half(x) && op != ScatterOp::Set && shape[axis] > kRun)
    return as_half(scatter(op, as_single(x), indices, as_single(updates), axis));
  const Array order =
      viewed(argsort(distinct_lines(indices, axis), axis, false), BroadcastView{shape});
  const Array targets = gather(indices, order, axis);
  Array values = gather(updates, order, axis);
  Array result = dense_copy(gpu_, x);

  const int64_t count = element_count(shape);
  const int64_t length = shape[axis];
  const int64_t inner = element_count(sub_shape(shape, axis + 1));
  for (int64_t step = 1;; step *= kRun) {
    const bool is_last = op == ScatterOp::Set || step * kRun >= length;
    const Array output = is_last ? result : gpu_.allocate(x.storage, shape);
    Launch(gpu_, "scatter")
        .type(x.storage)
        .other(indices.storage)
        .op(op)
        .address(targets)
        .address(values)
        .address(output)
        .ints({count, length, inner, x.shape()[axis], step, is_last})
        .run(count, op == ScatterOp::Set ? 1 : kRun);
    if (is_last) return result;
    values = output;
  }
}

}  // namespace parity::vulkan
