#include "draw/nodes/recipes.h"

namespace parity {
namespace {

struct Sliding {
  Shape input;
  Shape kernel;
  Ints strides;
  Shape positions;  // Without auto_pad and ceil_mode.
  bool has_auto_pad = false;
};

// Sets the attributes of a window that fits its input, and that never lies wholly in the padding.
Sliding slide(NodeBuilder& node, int64_t rank) {
  Sliding window{.kernel = node.random.list(rank, 1, rank == 3 ? 2 : 3)};
  const auto or_default = [&](const char* name, const Ints& values, int64_t usual) {
    return node.maybe_set(name, values) ? values : Ints(values.size(), usual);
  };
  window.strides = or_default("strides", node.random.list(rank, 1, 3), 1);
  const Ints dilations = or_default("dilations", node.random.list(rank, 1, 2), 1);
  window.has_auto_pad =
      node.random.chance() &&
      node.maybe_set("auto_pad", node.random.pick({"VALID", "SAME_UPPER", "SAME_LOWER"}));
  Ints pads(2 * rank);
  if (!window.has_auto_pad) {
    for (int64_t i = 0; i < 2 * rank; ++i)
      pads[i] = node.random.between(0, window.kernel[i % rank] - 1);
    pads = or_default("pads", pads, 0);
  }
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t spare = rank == 1 ? draw_size(node.random) : node.random.between(0, 3);
    window.input.push_back((window.kernel[i] - 1) * dilations[i] + 1 + spare);
    window.positions.push_back((spare + pads[i] + pads[i + rank]) / window.strides[i] + 1);
  }
  return window;
}

int64_t spatial_rank(NodeBuilder& node) { return node.random.pick({1, 1, 2, 2, 2, 3}); }

struct Convolution {
  Sliding window;
  Shape input;
  Shape weights;
};

Convolution convolution(NodeBuilder& node, int64_t rank) {
  const Sliding window = slide(node, rank);
  int64_t groups = node.random.between(1, 3);
  if (!node.maybe_set("group", groups)) groups = 1;
  node.maybe_set("kernel_shape", window.kernel);
  const Ints sizes = node.random.list(3, 1, 2);
  return {window, join({{sizes[0], groups * sizes[1]}, window.input}),
          join({{groups * sizes[2], sizes[1]}, window.kernel})};
}

void conv(NodeBuilder& node) {
  const Convolution drawn = convolution(node, spatial_rank(node));
  node.add(drawn.input, kUnit);
  node.add(drawn.weights, kUnit);
  node.maybe_add({drawn.weights[0]});
}

void conv_transpose(NodeBuilder& node) {
  const Convolution drawn = convolution(node, node.random.between(1, 2));
  require<Unfit>(!drawn.window.has_auto_pad || node.version() >= 11, "the old text is unclear");
  node.add(with_dim(drawn.input, 1, drawn.weights[0]), kUnit);
  node.add(drawn.weights, kUnit);
  node.maybe_add({drawn.input[1]});
  Ints extra;
  for (const int64_t stride : drawn.window.strides)
    extra.push_back(node.random.between(0, stride - 1));
  if (!drawn.window.has_auto_pad) node.maybe_set("output_padding", extra);
}

void deform_conv(NodeBuilder& node) {
  const Convolution drawn = convolution(node, 2);
  const int64_t taps = element_count(drawn.window.kernel);
  node.add(drawn.input, kUnit);
  node.add(drawn.weights, kUnit);
  node.add(join({{drawn.input[0], 2 * taps}, drawn.window.positions}), kUnit);
  node.maybe_add({drawn.weights[0]});
  node.maybe_add(join({{drawn.input[0], taps}, drawn.window.positions}), kUnit);
}

constexpr ValueRule kQuantizedTap{-20, 20};

void conv_integer(NodeBuilder& node) {
  const Convolution drawn = convolution(node, node.random.between(1, 2));
  node.add(drawn.input, kQuantizedTap);
  node.add(drawn.weights, kQuantizedTap);
  node.maybe_add({}, kQuantizedTap);
  node.maybe_add({}, kQuantizedTap);
}

void qlinear_conv(NodeBuilder& node) {
  const Convolution drawn = convolution(node, node.random.between(1, 2));
  node.fix_type(7, node.type());
  for (const Shape& shape : {drawn.input, drawn.weights}) {
    node.add(shape, kQuantizedTap);
    node.add({}, {0.25, 0.25});
    node.add({}, kQuantizedTap);
  }
  node.add({}, {1, 1});
  node.add({}, kQuantizedTap);
  node.maybe_add({drawn.weights[0]}, {-500, 500});
}

void pool(NodeBuilder& node) {
  const Sliding window = slide(node, spatial_rank(node));
  node.add(join({node.random.list(2, 1, 2), window.input}));
  node.set("kernel_shape", window.kernel);
  if (!window.has_auto_pad) node.flag("ceil_mode");
}

void max_unpool(NodeBuilder& node) {
  const int64_t rank = node.random.between(1, 2);
  const Shape kernel = node.random.list(rank, 2, 3);
  const Shape shape = node.random.list(rank + 2, 1, 3);
  node.set("kernel_shape", kernel);
  node.set("strides", kernel);
  node.add(shape);
  node.parameter(shape, node.random.sample(element_count(shape) * element_count(kernel),
                                           element_count(shape)));
}

void col2im(NodeBuilder& node) {
  const Sliding window = slide(node, 2);
  node.add({node.random.between(1, 2), node.random.between(1, 2) * element_count(window.kernel),
            element_count(window.positions)});
  node.list("image_shape", window.input);
  node.list("block_shape", window.kernel);
}

// Far from zero, so that the negative weights of a cubic cannot cancel the rest.
constexpr ValueRule kPixels{4, 8};

void resize(NodeBuilder& node) {
  require<Unfit>(node.version() >= 11 && is_float(node.type()),
                 "the spec does not say how to round");
  const Shape shape = join({{1, node.random.between(1, 2)}, node.random.list(2, 2, 6)});
  const std::string mode = node.random.pick({"nearest", "linear", "cubic"});
  node.add(shape, kPixels);
  node.set("mode", mode);
  // In `nearest`, only coordinates that are exact in binary fall on a known side of a tie.
  const bool is_nearest = mode == "nearest";
  // The spec is unclear on how corners align when a scale gives a length that is not whole.
  const bool has_scales = is_nearest || node.random.chance();
  node.maybe_set("coordinate_transformation_mode",
                 node.random.pick({"pytorch_half_pixel", "asymmetric",
                                   has_scales ? "half_pixel" : "align_corners",
                                   node.version() >= 19 ? "half_pixel_symmetric" : "half_pixel"}));
  if (mode == "cubic") node.flag("exclude_outside");
  if (!is_nearest && node.random.chance()) node.flag("antialias");
  const auto leave_out = [&] {
    node.version() == 11 ? node.parameter({0}, Floats{}) : node.skip();
  };
  leave_out();
  if (has_scales) {
    const Floats choices = is_nearest ? Floats{0.5, 1, 2, 4} : Floats{0.5, 0.75, 1, 1.5, 2, 3};
    return node.parameter({4}, Floats{1, 1, node.random.pick(choices), node.random.pick(choices)});
  }
  leave_out();
  node.list("sizes", join({sub_shape(shape, 0, 2), node.random.list(2, 2, 8)}));
}

void upsample(NodeBuilder& node) {
  node.add(node.random.list(4, 1, 3));
  const Floats scales{1, 1, node.random.pick({1.0, 2.0, 3.0}), node.random.pick({1.0, 2.0, 4.0})};
  node.set("scales", scales);
  node.parameter({4}, scales);
}

void grid_sample(NodeBuilder& node) {
  const int64_t batch = node.random.between(1, 2);
  node.fix_type(1, node.type());
  node.add(join({{batch, node.random.between(1, 2)}, node.random.list(2, 2, 4)}), kPixels);
  node.add(join({{batch}, node.random.list(2, 1, 3), {2}}), {-1.5, 1.5});
  node.maybe_set("mode",
                 node.random.pick({"nearest", node.version() >= 20 ? "linear" : "bilinear"}));
}

// The shift outweighs the rest of each row, so no coordinate cancels to zero.
void affine_grid(NodeBuilder& node) {
  const int64_t rank = node.random.between(2, 3);
  const Shape shape{node.random.between(1, 2), rank, rank + 1};
  Ints theta = node.random.list(element_count(shape), -2, 2);
  for (size_t i = rank; i < theta.size(); i += rank + 1) theta[i] += 10;
  node.parameter(shape, theta);
  node.list("size", join({{shape[0], 1}, node.random.list(rank, 2, 4)}));
}

void roi_align(NodeBuilder& node) {
  const int64_t count = node.random.between(1, 3);
  node.add({2, node.random.between(1, 2), 6, 7}, kPixels);
  Ints boxes;
  for (int64_t i = 0; i < count; ++i)
    boxes = join({boxes, node.random.list(2, 0, 2), node.random.list(2, 3, 5)});
  node.parameter({count, 4}, boxes);
  node.list("batch_indices", node.random.list(count, 0, 1));
  for (const char* name : {"output_height", "output_width", "sampling_ratio"})
    node.maybe_set(name, node.random.between(1, 3));
  node.maybe_set("spatial_scale", 0.5);
  node.maybe_set("coordinate_transformation_mode", "output_half_pixel");
}

}  // namespace

Recipes window_recipes() {
  return {
      {{"Conv"}, conv},
      {{"ConvTranspose"}, conv_transpose},
      {{"DeformConv"}, deform_conv},
      {{"ConvInteger"}, conv_integer},
      {{"QLinearConv"}, qlinear_conv},
      {{"MaxPool", "AveragePool", "LpPool"}, pool},
      {{"GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"},
       [](NodeBuilder& node) { node.subject({3, 5, false}, kSmall); }},
      {{"MaxUnpool"}, max_unpool},
      {{"Col2Im"}, col2im},
      {{"Resize"}, resize},
      {{"Upsample"}, upsample},
      {{"GridSample"}, grid_sample},
      {{"AffineGrid"}, affine_grid},
      {{"RoiAlign"}, roi_align},
  };
}

}  // namespace parity
