#include <numeric>

#include "draw/nodes/recipes.h"

namespace parity {
namespace {

void reshape(NodeBuilder& node) {
  const Shape shape = node.subject(kAnyShape, kAnything);
  const int64_t rank = std::ssize(shape);
  Shape target;
  for (const int64_t axis : node.random.sample(rank, rank)) {
    if (target.empty() || node.random.chance(0.6)) target.push_back(1);
    target.back() *= shape[axis];
  }
  if (element_count(shape) == 0) {
    require<Unfit>(node.has_attribute("allowzero"), "a size of 0 would copy the input's");
    node.set("allowzero", 1);
  } else if (rank > 0) {
    if (target[0] == shape[0] && node.random.chance()) target[0] = 0;
    if (node.random.chance()) target[node.random.between(0, std::ssize(target) - 1)] = -1;
  }
  node.list("shape", target);
}

void flatten(NodeBuilder& node) {
  const int64_t rank = std::ssize(node.subject(kAnyShape, kAnything));
  node.set("axis", node.spell_axis(node.random.between(0, rank), rank));
}

void squeeze(NodeBuilder& node) {
  const Shape shape = node.subject(kWithAxis, kAnything);
  Axes axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1 && node.random.chance(0.7))
      axes.push_back(node.spell_axis(axis, std::ssize(shape)));
  }
  if (!axes.empty()) node.list("axes", axes);
}

void unsqueeze(NodeBuilder& node) {
  const int64_t added = node.random.between(1, 2);
  const int64_t rank = std::ssize(node.subject(kAnyShape, kAnything)) + added;
  Axes axes = node.random.sample(rank, added);
  for (int64_t& axis : axes) axis = node.spell_axis(axis, rank);
  node.list("axes", axes);
}

void transpose(NodeBuilder& node) {
  const int64_t rank = std::ssize(node.subject({1, 6}, kAnything));
  if (node.random.chance(0.8)) node.set("perm", node.random.sample(rank, rank));
}

void expand(NodeBuilder& node) {
  Shape target = node.subject(kAnyShape, kAnything);
  for (int64_t& size : target)
    size = size == 1 ? node.random.between(1, 3) : node.random.pick({size, 1L});
  node.list("shape", join({node.random.list(node.random.between(0, 1), 1, 3), target}));
}

void tile(NodeBuilder& node) {
  const int64_t rank = std::ssize(node.subject({1, 3}, kAnything));
  node.list("repeats", node.random.list(rank, node.random.chance(0.1) ? 0 : 1, 3));
}

void concat(NodeBuilder& node) {
  const Shape shape = node.subject(kWithAxis, kAnything);
  const int64_t axis = node.axis(shape);
  for (int64_t left = node.random.between(0, 3); left > 0; --left)
    node.add(with_dim(shape, axis, node.random.between(0, 4)), kAnything);
}

// Sizes that add up to `total`. Some may be 0.
Ints partition(NodeBuilder& node, int64_t total) {
  Ints cuts = node.random.list(node.random.between(0, 3), 0, total);
  cuts.push_back(total);
  std::ranges::sort(cuts);
  std::adjacent_difference(cuts.begin(), cuts.end(), cuts.begin());
  return cuts;
}

void split(NodeBuilder& node) {
  const Shape shape = node.subject(kFilled, kAnything);
  const int64_t total = shape[node.axis(shape)];
  const int64_t count = node.random.between(1, 4);
  const bool is_even = total % count == 0;
  const bool has_shorter_last =
      node.version() >= 18 && ceil_div(total, count) * (count - 1) < total;
  if ((is_even || has_shorter_last) && node.random.chance(0.7)) {
    node.set("num_outputs", count);
    return node.set_output_count(count);
  }
  const Ints sizes = partition(node, total);
  node.list("split", sizes);
  node.set_output_count(std::ssize(sizes));
}

void slice(NodeBuilder& node) {
  const Shape shape = node.subject(kWithAxis, kAnything);
  const Axes axes = node.some_axes(std::ssize(shape));
  const bool has_steps = node.version() >= 10 && node.random.chance(0.7);
  Ints starts;
  Ints ends;
  Ints steps;
  for (const int64_t axis : axes) {
    const int64_t size = shape[normalize_axis(axis, std::ssize(shape))];
    steps.push_back(has_steps ? node.random.pick({1, 2, 3, -1, -2}) : 1);
    starts.push_back(node.random.between(-size, size));
    const int64_t far = steps.back() > 0 ? INT64_MAX : INT64_MIN;
    ends.push_back(node.random.chance() ? far : node.random.between(-size - 1, size + 1));
  }
  node.list("starts", starts);
  node.list("ends", ends);
  node.list("axes", axes);
  if (has_steps) node.list("steps", steps);
}

void pad(NodeBuilder& node) {
  const Shape shape = node.subject(kFilled, kAnything);
  const int64_t rank = std::ssize(shape);
  const std::string mode =
      node.random.pick({"constant", "edge", "reflect", node.version() >= 19 ? "wrap" : "constant"});
  const bool has_axes = node.version() >= 18 && node.random.chance();
  const Axes axes = has_axes ? node.some_axes(rank) : axis_range(0, rank);
  Ints pads;
  for (const int64_t axis : join({axes, axes})) {
    const int64_t size = shape[normalize_axis(axis, rank)];
    const int64_t least = mode == "constant" && size > 2 ? -1 : 0;
    // ONNX Runtime returns stray memory for a wrap longer than its axis, and no seed repeats that.
    const int64_t most = mode == "reflect" ? size - 1 : size;
    const bool may_overhang = mode == "constant" || mode == "edge";
    pads.push_back(node.random.between(least, may_overhang ? 2 : std::min(most, 2L)));
  }
  node.set("mode", mode);
  node.maybe_set("value", 1.5);
  node.list("pads", pads);
  node.maybe_add({});
  if (has_axes) node.list("axes", axes);
}

void center_crop_pad(NodeBuilder& node) {
  const Axes axes = node.some_axes(std::ssize(node.subject(kShort, kAnything)));
  node.set("axes", axes);
  node.list("shape", node.random.list(std::ssize(axes), 1, 6));
}

auto blocks(bool to_space) {
  return [=](NodeBuilder& node) {
    const int64_t block = node.random.between(1, 3);
    Shape shape = node.random.list(4, 1, 3);
    for (const int axis : {to_space ? 1 : 2, to_space ? 1 : 3}) shape[axis] *= block;
    node.add(shape, kAnything);
    node.set("blocksize", block);
    node.maybe_set("mode", node.random.pick({"DCR", "CRD"}));
  };
}

void shape_or_size(NodeBuilder& node) {
  node.subject(kAnyShape, kSmall);
  node.maybe_set("start", node.random.between(-5, 3));
  node.maybe_set("end", node.random.between(-3, 5));
}

void constant(NodeBuilder& node) {
  node.set("value", draw_tensor(node.random, node.output_type(), draw_shape(node.random, kAnyShape),
                                kAnything));
}

void constant_of_shape(NodeBuilder& node) {
  node.list("input", draw_shape(node.random, kAnyShape));
  node.maybe_set("value", draw_tensor(node.random, node.output_type(), {1}, kAnything));
}

void eye_like(NodeBuilder& node) {
  node.subject({2, 2}, kSmall);
  node.maybe_set("k", node.random.between(-4, 4));
  node.maybe_set("dtype", static_cast<int64_t>(node.output_type()));
}

void range(NodeBuilder& node) {
  node.add({}, {-20, 20});
  node.add({}, {-20, 20});
  node.add({}, {-3, 3, ValueRule::kNonZero});
}

void sequence_construct(NodeBuilder& node) {
  const int64_t rank = std::ssize(node.subject(kAnyShape, kAnything));
  for (int64_t left = node.random.between(0, 3); left > 0; --left)
    node.add(node.random.list(rank, 1, 3));
}

// Returns its length.
int64_t add_any_sequence(NodeBuilder& node) {
  std::vector<Shape> shapes(node.random.between(1, 4));
  for (Shape& shape : shapes) shape = node.random.list(2, 1, 3);
  node.add_sequence(shapes);
  return std::ssize(shapes);
}

void sequence_position(NodeBuilder& node) {
  const int64_t length = add_any_sequence(node);
  node.scalar(node.random.between(-length, length - 1));
}

void sequence_insert(NodeBuilder& node) {
  const int64_t length = add_any_sequence(node);
  node.fix_type(1, node.type());
  node.add(node.random.list(2, 1, 3));
  if (node.random.chance(0.7)) node.scalar(node.random.between(-length, length));
}

void concat_from_sequence(NodeBuilder& node) {
  const Shape shape = draw_shape(node.random, kFilled);
  node.add_sequence(std::vector(node.random.between(1, 3), shape));
  node.axis(node.flag("new_axis") ? join({shape, {1}}) : shape);
}

void split_to_sequence(NodeBuilder& node) {
  const Shape shape = node.subject(kShort, kAnything);
  const int64_t total = shape[node.axis(shape)];
  if (node.random.chance(0.3)) return;
  if (node.random.chance()) return node.scalar(node.random.between(1, total));
  node.list("split", partition(node, total));
}

}  // namespace

Recipes shape_recipes() {
  return {
      {{"Reshape"}, reshape},
      {{"Flatten"}, flatten},
      {{"Squeeze"}, squeeze},
      {{"Unsqueeze"}, unsqueeze},
      {{"Transpose"}, transpose},
      {{"Expand"}, expand},
      {{"Tile"}, tile},
      {{"Concat"}, concat},
      {{"Split"}, split},
      {{"Slice"}, slice},
      {{"Pad"}, pad},
      {{"CenterCropPad"}, center_crop_pad},
      {{"DepthToSpace"}, blocks(true)},
      {{"SpaceToDepth"}, blocks(false)},
      {{"Shape", "Size"}, shape_or_size},
      {{"Constant"}, constant},
      {{"ConstantOfShape"}, constant_of_shape},
      {{"EyeLike"}, eye_like},
      {{"Range"}, range},
      {{"HannWindow", "HammingWindow", "BlackmanWindow"},
       [](NodeBuilder& node) { node.scalar(node.random.between(2, 40)); }},
      {{"SequenceConstruct"}, sequence_construct},
      {{"SequenceLength"}, add_any_sequence},
      {{"SequenceAt", "SequenceErase"}, sequence_position},
      {{"SequenceInsert"}, sequence_insert},
      {{"ConcatFromSequence"}, concat_from_sequence},
      {{"SplitToSequence"}, split_to_sequence},
  };
}

}  // namespace parity
