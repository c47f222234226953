#include <numeric>

#include "generate/recipes.h"

namespace parity {
namespace {

void reshape(Draft& d) {
  const Shape shape = d.subject(kAnyShape, kAnything);
  const int64_t rank = std::ssize(shape);
  Shape target;
  for (const int64_t axis : d.random.sample(rank, rank)) {
    if (target.empty() || d.random.chance(0.6)) target.push_back(1);
    target.back() *= shape[axis];
  }
  if (element_count(shape) == 0) {
    require<Unfit>(d.has_attribute("allowzero"), "a size of 0 would copy the input's");
    d.set("allowzero", 1);
  } else if (rank > 0) {
    if (target[0] == shape[0] && d.random.chance()) target[0] = 0;
    if (d.random.chance()) target[d.random.between(0, std::ssize(target) - 1)] = -1;
  }
  d.list("shape", target);
}

void flatten(Draft& d) {
  const int64_t rank = std::ssize(d.subject(kAnyShape, kAnything));
  d.set("axis", d.spell_axis(d.random.between(0, rank), rank));
}

void squeeze(Draft& d) {
  const Shape shape = d.subject(kWithAxis, kAnything);
  Axes axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1 && d.random.chance(0.7))
      axes.push_back(d.spell_axis(axis, std::ssize(shape)));
  }
  if (!axes.empty()) d.list("axes", axes);
}

void unsqueeze(Draft& d) {
  const int64_t added = d.random.between(1, 2);
  const int64_t rank = std::ssize(d.subject(kAnyShape, kAnything)) + added;
  Axes axes = d.random.sample(rank, added);
  for (int64_t& axis : axes) axis = d.spell_axis(axis, rank);
  d.list("axes", axes);
}

void transpose(Draft& d) {
  const int64_t rank = std::ssize(d.subject({1, 6}, kAnything));
  if (d.random.chance(0.8)) d.set("perm", d.random.sample(rank, rank));
}

void expand(Draft& d) {
  Shape target = d.subject(kAnyShape, kAnything);
  for (int64_t& size : target)
    size = size == 1 ? d.random.between(1, 3) : d.random.pick({size, 1L});
  d.list("shape", join({d.random.list(d.random.between(0, 1), 1, 3), target}));
}

void tile(Draft& d) {
  const int64_t rank = std::ssize(d.subject({1, 3}, kAnything));
  d.list("repeats", d.random.list(rank, d.random.chance(0.1) ? 0 : 1, 3));
}

void concat(Draft& d) {
  const Shape shape = d.subject(kWithAxis, kAnything);
  const int64_t axis = d.axis(shape);
  for (int64_t left = d.random.between(0, 3); left > 0; --left)
    d.add(with_dim(shape, axis, d.random.between(0, 4)), kAnything);
}

// Sizes that add up to `total`. Some may be 0.
Ints partition(Draft& d, int64_t total) {
  Ints cuts = d.random.list(d.random.between(0, 3), 0, total);
  cuts.push_back(total);
  std::ranges::sort(cuts);
  std::adjacent_difference(cuts.begin(), cuts.end(), cuts.begin());
  return cuts;
}

void split(Draft& d) {
  const Shape shape = d.subject(kFilled, kAnything);
  const int64_t total = shape[d.axis(shape)];
  const int64_t count = d.random.between(1, 4);
  const bool is_even = total % count == 0;
  const bool has_shorter_last = d.version() >= 18 && ceil_div(total, count) * (count - 1) < total;
  if ((is_even || has_shorter_last) && d.random.chance(0.7)) {
    d.set("num_outputs", count);
    return d.set_output_count(count);
  }
  const Ints sizes = partition(d, total);
  d.list("split", sizes);
  d.set_output_count(std::ssize(sizes));
}

void slice(Draft& d) {
  const Shape shape = d.subject(kWithAxis, kAnything);
  const Axes axes = d.some_axes(std::ssize(shape));
  const bool has_steps = d.version() >= 10 && d.random.chance(0.7);
  Ints starts;
  Ints ends;
  Ints steps;
  for (const int64_t axis : axes) {
    const int64_t size = shape[normalize_axis(axis, std::ssize(shape))];
    steps.push_back(has_steps ? d.random.pick({1, 2, 3, -1, -2}) : 1);
    starts.push_back(d.random.between(-size, size));
    const int64_t far = steps.back() > 0 ? INT64_MAX : INT64_MIN;
    ends.push_back(d.random.chance() ? far : d.random.between(-size - 1, size + 1));
  }
  d.list("starts", starts);
  d.list("ends", ends);
  d.list("axes", axes);
  if (has_steps) d.list("steps", steps);
}

void pad(Draft& d) {
  const Shape shape = d.subject(kFilled, kAnything);
  const int64_t rank = std::ssize(shape);
  const std::string mode =
      d.random.pick({"constant", "edge", "reflect", d.version() >= 19 ? "wrap" : "constant"});
  const bool has_axes = d.version() >= 18 && d.random.chance();
  const Axes axes = has_axes ? d.some_axes(rank) : axis_range(0, rank);
  Ints pads;
  for (const int64_t axis : join({axes, axes})) {
    const int64_t size = shape[normalize_axis(axis, rank)];
    const int64_t least = mode == "constant" && size > 2 ? -1 : 0;
    // ONNX Runtime returns stray memory for a wrap longer than its axis, and no seed repeats that.
    const int64_t most = mode == "reflect" ? size - 1 : size;
    const bool may_overhang = mode == "constant" || mode == "edge";
    pads.push_back(d.random.between(least, may_overhang ? 2 : std::min(most, 2L)));
  }
  d.set("mode", mode);
  d.maybe_set("value", 1.5);
  d.list("pads", pads);
  d.maybe_add({});
  if (has_axes) d.list("axes", axes);
}

void center_crop_pad(Draft& d) {
  const Axes axes = d.some_axes(std::ssize(d.subject(kShort, kAnything)));
  d.set("axes", axes);
  d.list("shape", d.random.list(std::ssize(axes), 1, 6));
}

auto blocks(bool to_space) {
  return [=](Draft& d) {
    const int64_t block = d.random.between(1, 3);
    Shape shape = d.random.list(4, 1, 3);
    for (const int axis : {to_space ? 1 : 2, to_space ? 1 : 3}) shape[axis] *= block;
    d.add(shape, kAnything);
    d.set("blocksize", block);
    d.maybe_set("mode", d.random.pick({"DCR", "CRD"}));
  };
}

void shape_of(Draft& d) {
  d.subject(kAnyShape, kSmall);
  d.maybe_set("start", d.random.between(-5, 3));
  d.maybe_set("end", d.random.between(-3, 5));
}

void constant(Draft& d) {
  d.set("value",
        draw_tensor(d.random, d.output_type(), draw_shape(d.random, kAnyShape), kAnything));
}

void constant_of_shape(Draft& d) {
  d.list("input", draw_shape(d.random, kAnyShape));
  d.maybe_set("value", draw_tensor(d.random, d.output_type(), {1}, kAnything));
}

void eye_like(Draft& d) {
  d.subject({2, 2}, kSmall);
  d.maybe_set("k", d.random.between(-4, 4));
  d.maybe_set("dtype", static_cast<int64_t>(d.output_type()));
}

void range(Draft& d) {
  d.add({}, {-20, 20});
  d.add({}, {-20, 20});
  d.add({}, {-3, 3, ValueRule::kNonZero});
}

void sequence_construct(Draft& d) {
  const int64_t rank = std::ssize(d.subject(kAnyShape, kAnything));
  for (int64_t left = d.random.between(0, 3); left > 0; --left) d.add(d.random.list(rank, 1, 3));
}

// Returns its length.
int64_t add_any_sequence(Draft& d) {
  std::vector<Shape> shapes(d.random.between(1, 4));
  for (Shape& shape : shapes) shape = d.random.list(2, 1, 3);
  d.add_sequence(shapes);
  return std::ssize(shapes);
}

void sequence_position(Draft& d) {
  const int64_t length = add_any_sequence(d);
  d.scalar(d.random.between(-length, length - 1));
}

void sequence_insert(Draft& d) {
  const int64_t length = add_any_sequence(d);
  d.fix_type(1, d.type());
  d.add(d.random.list(2, 1, 3));
  if (d.random.chance(0.7)) d.scalar(d.random.between(-length, length));
}

void concat_from_sequence(Draft& d) {
  const Shape shape = draw_shape(d.random, kFilled);
  d.add_sequence(std::vector(d.random.between(1, 3), shape));
  d.axis(d.flag("new_axis") ? join({shape, {1}}) : shape);
}

void split_to_sequence(Draft& d) {
  const Shape shape = d.subject(kShort, kAnything);
  const int64_t total = shape[d.axis(shape)];
  if (d.random.chance(0.3)) return;
  if (d.random.chance()) return d.scalar(d.random.between(1, total));
  d.list("split", partition(d, total));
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
      {{"Shape", "Size"}, shape_of},
      {{"Constant"}, constant},
      {{"ConstantOfShape"}, constant_of_shape},
      {{"EyeLike"}, eye_like},
      {{"Range"}, range},
      {{"HannWindow", "HammingWindow", "BlackmanWindow"},
       [](Draft& d) { d.scalar(d.random.between(2, 40)); }},
      {{"SequenceConstruct"}, sequence_construct},
      {{"SequenceLength"}, add_any_sequence},
      {{"SequenceAt", "SequenceErase"}, sequence_position},
      {{"SequenceInsert"}, sequence_insert},
      {{"ConcatFromSequence"}, concat_from_sequence},
      {{"SplitToSequence"}, split_to_sequence},
  };
}

}  // namespace parity
