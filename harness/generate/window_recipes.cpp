#include "generate/recipes.h"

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
Sliding slide(Draft& d, int64_t rank) {
  Sliding window{.kernel = d.random.list(rank, 1, rank == 3 ? 2 : 3)};
  const auto or_default = [&](const char* name, const Ints& values, int64_t usual) {
    return d.maybe_set(name, values) ? values : Ints(values.size(), usual);
  };
  window.strides = or_default("strides", d.random.list(rank, 1, 3), 1);
  const Ints dilations = or_default("dilations", d.random.list(rank, 1, 2), 1);
  window.has_auto_pad =
      d.random.chance() &&
      d.maybe_set("auto_pad", d.random.pick({"VALID", "SAME_UPPER", "SAME_LOWER"}));
  Ints pads(2 * rank);
  if (!window.has_auto_pad) {
    for (int64_t i = 0; i < 2 * rank; ++i)
      pads[i] = d.random.between(0, window.kernel[i % rank] - 1);
    pads = or_default("pads", pads, 0);
  }
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t spare = rank == 1 ? draw_size(d.random) : d.random.between(0, 3);
    window.input.push_back((window.kernel[i] - 1) * dilations[i] + 1 + spare);
    window.positions.push_back((spare + pads[i] + pads[i + rank]) / window.strides[i] + 1);
  }
  return window;
}

int64_t spatial_rank(Draft& d) { return d.random.pick({1, 1, 2, 2, 2, 3}); }

struct Convolution {
  Sliding window;
  Shape input;
  Shape weights;
};

Convolution convolution(Draft& d, int64_t rank) {
  const Sliding window = slide(d, rank);
  int64_t groups = d.random.between(1, 3);
  if (!d.maybe_set("group", groups)) groups = 1;
  d.maybe_set("kernel_shape", window.kernel);
  const Ints sizes = d.random.list(3, 1, 2);
  return {window, join({{sizes[0], groups * sizes[1]}, window.input}),
          join({{groups * sizes[2], sizes[1]}, window.kernel})};
}

void conv(Draft& d) {
  const Convolution drawn = convolution(d, spatial_rank(d));
  d.add(drawn.input, kUnit);
  d.add(drawn.weights, kUnit);
  d.maybe_add({drawn.weights[0]});
}

void conv_transpose(Draft& d) {
  const Convolution drawn = convolution(d, d.random.between(1, 2));
  require<Unfit>(!drawn.window.has_auto_pad || d.version() >= 11, "the old text is unclear");
  d.add(with_dim(drawn.input, 1, drawn.weights[0]), kUnit);
  d.add(drawn.weights, kUnit);
  d.maybe_add({drawn.input[1]});
  Ints extra;
  for (const int64_t stride : drawn.window.strides)
    extra.push_back(d.random.between(0, stride - 1));
  if (!drawn.window.has_auto_pad) d.maybe_set("output_padding", extra);
}

void deform_conv(Draft& d) {
  const Convolution drawn = convolution(d, 2);
  const int64_t taps = element_count(drawn.window.kernel);
  d.add(drawn.input, kUnit);
  d.add(drawn.weights, kUnit);
  d.add(join({{drawn.input[0], 2 * taps}, drawn.window.positions}), kUnit);
  d.maybe_add({drawn.weights[0]});
  d.maybe_add(join({{drawn.input[0], taps}, drawn.window.positions}), kUnit);
}

constexpr ValueRule kQuantized{-20, 20};

void conv_integer(Draft& d) {
  const Convolution drawn = convolution(d, d.random.between(1, 2));
  d.add(drawn.input, kQuantized);
  d.add(drawn.weights, kQuantized);
  d.maybe_add({}, kQuantized);
  d.maybe_add({}, kQuantized);
}

void qlinear_conv(Draft& d) {
  const Convolution drawn = convolution(d, d.random.between(1, 2));
  d.fix_type(7, d.type());
  for (const Shape& shape : {drawn.input, drawn.weights}) {
    d.add(shape, kQuantized);
    d.add({}, {0.25, 0.25});
    d.add({}, kQuantized);
  }
  d.add({}, {1, 1});
  d.add({}, kQuantized);
  d.maybe_add({drawn.weights[0]}, {-500, 500});
}

void pool(Draft& d) {
  const Sliding window = slide(d, spatial_rank(d));
  d.add(join({d.random.list(2, 1, 2), window.input}));
  d.set("kernel_shape", window.kernel);
  if (!window.has_auto_pad) d.flag("ceil_mode");
}

void max_unpool(Draft& d) {
  const int64_t rank = d.random.between(1, 2);
  const Shape kernel = d.random.list(rank, 2, 3);
  const Shape shape = d.random.list(rank + 2, 1, 3);
  d.set("kernel_shape", kernel);
  d.set("strides", kernel);
  d.add(shape);
  d.parameter(shape,
              d.random.sample(element_count(shape) * element_count(kernel), element_count(shape)));
}

void col2im(Draft& d) {
  const Sliding window = slide(d, 2);
  d.add({d.random.between(1, 2), d.random.between(1, 2) * element_count(window.kernel),
         element_count(window.positions)});
  d.list("image_shape", window.input);
  d.list("block_shape", window.kernel);
}

// Far from zero, so that the negative weights of a cubic cannot cancel the rest.
constexpr ValueRule kPixels{4, 8};

void resize(Draft& d) {
  require<Unfit>(d.version() >= 11 && is_float(d.type()), "the spec does not say how to round");
  const Shape shape = join({{1, d.random.between(1, 2)}, d.random.list(2, 2, 6)});
  const std::string mode = d.random.pick({"nearest", "linear", "cubic"});
  d.add(shape, kPixels);
  d.set("mode", mode);
  // In `nearest`, only coordinates that are exact in binary fall on a known side of a tie.
  const bool is_nearest = mode == "nearest";
  // The spec is unclear on how corners align when a scale gives a length that is not whole.
  const bool has_scales = is_nearest || d.random.chance();
  d.maybe_set("coordinate_transformation_mode",
              d.random.pick({"pytorch_half_pixel", "asymmetric",
                             has_scales ? "half_pixel" : "align_corners",
                             d.version() >= 19 ? "half_pixel_symmetric" : "half_pixel"}));
  if (mode == "cubic") d.flag("exclude_outside");
  if (!is_nearest && d.random.chance()) d.flag("antialias");
  const auto leave_out = [&] { d.version() == 11 ? d.parameter({0}, Floats{}) : d.skip(); };
  leave_out();
  if (has_scales) {
    const Floats choices = is_nearest ? Floats{0.5, 1, 2, 4} : Floats{0.5, 0.75, 1, 1.5, 2, 3};
    return d.parameter({4}, Floats{1, 1, d.random.pick(choices), d.random.pick(choices)});
  }
  leave_out();
  d.list("sizes", join({sub_shape(shape, 0, 2), d.random.list(2, 2, 8)}));
}

void upsample(Draft& d) {
  d.add(d.random.list(4, 1, 3));
  const Floats scales{1, 1, d.random.pick({1.0, 2.0, 3.0}), d.random.pick({1.0, 2.0, 4.0})};
  d.set("scales", scales);
  d.parameter({4}, scales);
}

void grid_sample(Draft& d) {
  const int64_t batch = d.random.between(1, 2);
  d.fix_type(1, d.type());
  d.add(join({{batch, d.random.between(1, 2)}, d.random.list(2, 2, 4)}), kPixels);
  d.add(join({{batch}, d.random.list(2, 1, 3), {2}}), {-1.5, 1.5});
  d.maybe_set("mode", d.random.pick({"nearest", d.version() >= 20 ? "linear" : "bilinear"}));
}

// The shift outweighs the rest of each row, so no coordinate cancels to zero.
void affine_grid(Draft& d) {
  const int64_t rank = d.random.between(2, 3);
  const Shape shape{d.random.between(1, 2), rank, rank + 1};
  Ints theta = d.random.list(element_count(shape), -2, 2);
  for (size_t i = rank; i < theta.size(); i += rank + 1) theta[i] += 10;
  d.parameter(shape, theta);
  d.list("size", join({{shape[0], 1}, d.random.list(rank, 2, 4)}));
}

void roi_align(Draft& d) {
  const int64_t count = d.random.between(1, 3);
  d.add({2, d.random.between(1, 2), 6, 7}, kPixels);
  Ints boxes;
  for (int64_t i = 0; i < count; ++i)
    boxes = join({boxes, d.random.list(2, 0, 2), d.random.list(2, 3, 5)});
  d.parameter({count, 4}, boxes);
  d.list("batch_indices", d.random.list(count, 0, 1));
  for (const char* name : {"output_height", "output_width", "sampling_ratio"})
    d.maybe_set(name, d.random.between(1, 3));
  d.maybe_set("spatial_scale", 0.5);
  d.maybe_set("coordinate_transformation_mode", "output_half_pixel");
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
       [](Draft& d) { d.subject({3, 5, false}, kSmall); }},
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
