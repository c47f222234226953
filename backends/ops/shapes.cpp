#include <algorithm>

#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

Values identity_op(Call& call) { return {call.value(0)}; }

Tensor shape_op(Call& call) {
  const Tensor& x = call.input(0);
  const auto bound = [&](const char* name, int64_t fallback) {
    const int64_t axis = call.get(name, fallback);
    return std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  const int64_t start = bound("start", 0);
  const int64_t end = std::max(start, bound("end", x.rank()));
  return int_table(call.workspace(), {end - start}, sub_shape(x.shape(), start, end));
}

Tensor size_op(Call& call) { return int_table(call.workspace(), {}, {call.input(0).size()}); }

Tensor reshape_op(Call& call) {
  const Tensor& x = call.input(0);
  const Shape requested = attribute_or_input(call, "shape", 1).value_or(Shape{});
  Shape shape = requested;
  if (!call.flag("allowzero")) {
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] == 0) shape[axis] = x.dim(axis);
    }
  }
  if (const auto free_dim = std::ranges::find(shape, -1); free_dim != shape.end()) {
    *free_dim = 1;
    const int64_t known = std::ranges::min(shape) < 0 ? 0 : element_count(shape);
    require(known > 0 && x.size() % known == 0, "cannot reshape ", x.shape(), " to ", requested);
    *free_dim = x.size() / known;
  }
  return reshape(x, shape);
}

Tensor flatten_op(Call& call) {
  const Tensor& x = call.input(0);
  auto axis = call.get<int64_t>("axis");
  if (axis != x.rank()) axis = normalize_axis(axis, x.rank());
  return merge_axes(merge_axes(x, axis, x.rank()), 0, axis);
}

Tensor squeeze_op(Call& call) {
  const Tensor& x = call.input(0);
  if (const auto axes = attribute_or_input(call, "axes", 1)) return squeeze(x, *axes);
  Shape shape = x.shape();
  std::erase(shape, 1);
  return reshape(x, shape);
}

Tensor unsqueeze_op(Call& call) {
  return unsqueeze(call.input(0), attribute_or_input(call, "axes", 1).value_or(Axes{}));
}

Tensor transpose_op(Call& call) {
  const Tensor& x = call.input(0);
  Axes reversed = all_axes(x);
  std::ranges::reverse(reversed);
  return permute(x, call.get("perm", reversed));
}

Tensor expand_op(Call& call) {
  const Tensor& x = call.input(0);
  return broadcast_to(x, broadcast_shapes(x.shape(), read_ints(call.input(1))));
}

Tensor tile_axis(const Tensor& x, int64_t axis, int64_t repeats) {
  require(repeats >= 0, "cannot repeat an axis ", repeats, " times");
  const Tensor once = unsqueeze(x, {axis});
  return merge_axes(broadcast_to(once, with_dim(once.shape(), axis, repeats)), axis, axis + 2);
}

Tensor tile_op(Call& call) {
  Tensor x = call.input(0);
  if (call.version() == 1) {
    return tile_axis(x, normalize_axis(read_int(call.input(2)), x.rank()), read_int(call.input(1)));
  }
  const Ints repeats = read_ints(call.input(1));
  require(std::ssize(repeats) == x.rank(), "repeats ", repeats, " do not fit ", x.shape());
  for (const int64_t axis : all_axes(x)) x = tile_axis(x, axis, repeats[axis]);
  return x;
}

bool is_depth_outer(Call& call) {
  return call.has("mode") && call.choice<bool>("mode", {{"DCR", false}, {"CRD", true}});
}

Tensor depth_to_space_op(Call& call) {
  const Tensor& x = input_of_rank(call, 0, 4);
  const int64_t block = positive_attribute(call, "blocksize");
  const int64_t depth = exact_share(x.dim(1), element_count({block, block}), "channels");
  // [n, depth, height, block, width, block]
  const Tensor blocks = is_depth_outer(call)
                            ? permute(split_axis(x, 1, {depth, block, block}), {0, 1, 4, 2, 5, 3})
                            : permute(split_axis(x, 1, {block, block, depth}), {0, 3, 4, 1, 5, 2});
  return merge_axes(merge_axes(blocks, 4, 6), 2, 4);
}

Tensor space_to_depth_op(Call& call) {
  const Tensor& x = input_of_rank(call, 0, 4);
  const int64_t block = positive_attribute(call, "blocksize");
  const Tensor blocks = reshape(x, {x.dim(0), x.dim(1), exact_share(x.dim(2), block, "rows"), block,
                                    exact_share(x.dim(3), block, "columns"), block});
  const Axes order = is_depth_outer(call) ? Axes{0, 1, 3, 5, 2, 4} : Axes{0, 3, 5, 1, 2, 4};
  return merge_axes(permute(blocks, order), 1, 4);
}

const OpFamily kShapes{
    {"Identity", identity_op, {.data = DataFlow::Unchanged}},
    {"Shape", shape_op, {.data = DataFlow::Moved, .reads_shape_alone = true}},
    {"Size", size_op, {.data = DataFlow::Moved, .reads_shape_alone = true}},
    {"Reshape", reshape_op, {.data = DataFlow::Relabelled, .shaping_inputs = {1}}},
    {"Flatten", flatten_op, {.data = DataFlow::PassedOn}},
    {"Squeeze", squeeze_op, {.data = DataFlow::Relabelled, .shaping_inputs = {1}}},
    {"Unsqueeze", unsqueeze_op, {.data = DataFlow::Relabelled, .shaping_inputs = {1}}},
    {"Transpose", transpose_op, {.data = DataFlow::PassedOn}},
    {"Expand", expand_op, {.data = DataFlow::PassedOn, .shaping_inputs = {1}}},
    {"Tile", tile_op, {.data = DataFlow::Moved, .shaping_inputs = {1, 2}}},
    {"DepthToSpace", depth_to_space_op, {.data = DataFlow::Moved}},
    {"SpaceToDepth", space_to_depth_op, {.data = DataFlow::Moved}},
};

}  // namespace
}  // namespace parity
