#include <algorithm>

#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

enum class PadMode : uint8_t { Constant, Edge, Reflect, Wrap };

// The positions that `positions`, which may lie on either side of [0, size), are copies of.
Tensor source_positions(PadMode mode, const Tensor& positions, int64_t size) {
  if (mode == PadMode::Edge || size == 1) return clamp(positions, 0, size - 1);
  if (mode == PadMode::Wrap) return (positions % size + size) % size;
  return size - 1 - abs(abs(positions) % (2 * size - 2) - (size - 1));
}

// A negative amount crops, and the padding is then made from what is left.
struct Margins {
  int64_t axis;
  int64_t before;
  int64_t after;
};

int64_t padded_size(const Shape& shape, const Margins& margins) {
  const auto [axis, before, after] = margins;
  int64_t size = 0;
  require(std::min(before, after) >= -kMaxElements &&
              !__builtin_add_overflow(shape[axis], before, &size) &&
              !__builtin_add_overflow(size, after, &size) && size >= 0,
          "cannot pad axis ", axis, " of ", shape, " by ", before, " and ", after);
  return size;
}

Tensor pad_axis(const Tensor& x, const Margins& margins, PadMode mode, const Tensor& value) {
  auto [axis, before, after] = margins;
  if (before == 0 && after == 0) return x;
  const int64_t old_size = x.dim(axis);
  const int64_t size = padded_size(x.shape(), margins);
  const int64_t first = std::clamp<int64_t>(-before, 0, old_size);
  const int64_t count = std::max<int64_t>(old_size + std::min<int64_t>(after, 0) - first, 0);
  Tensor kept = slice(x, axis, {first, count});
  if (count == size) return kept;

  before = std::clamp<int64_t>(before, 0, size);
  if (mode == PadMode::Constant) {
    const auto filler = [&](int64_t length) {
      return broadcast_to(value, with_dim(x.shape(), margins.axis, length));
    };
    return concat({filler(before), kept, filler(size - before - count)}, axis);
  }
  require(count > 0, "axis ", axis, " of ", x.shape(), " has no elements left to pad with");
  return take(kept, source_positions(mode, iota(x.workspace(), size) - before, count), axis);
}

Tensor pad_axes(Tensor x, const std::vector<Margins>& all, PadMode mode, const Tensor& value) {
  Shape padded = x.shape();
  for (const Margins& margins : all) padded[margins.axis] = padded_size(x.shape(), margins);
  element_count(padded);  // Refuses a huge result before any work.
  for (const Margins& margins : all) x = pad_axis(x, margins, mode, value);
  return x;
}

Tensor pad_op(Call& call) {
  const Tensor& x = call.input(0);
  const auto mode = call.choice<PadMode>("mode", {{"constant", PadMode::Constant},
                                                  {"edge", PadMode::Edge},
                                                  {"reflect", PadMode::Reflect},
                                                  {"wrap", PadMode::Wrap}});
  const Ints pads =
      attribute_or_input(call, call.version() == 1 ? "paddings" : "pads", 1).value_or(Ints{});
  const Tensor value = call.has_input(2)
                           ? scalar_input(call, 2)
                           : scalar(call.workspace(), x.type(), call.get("value", 0.0));
  const Axes axes =
      call.has_input(3) ? normalize_axes(read_ints(call.input(3)), x.rank()) : all_axes(x);
  require(pads.size() == 2 * axes.size(), "pads ", pads, " do not fit axes ", axes);
  std::vector<Margins> margins(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) margins[i] = {axes[i], pads[i], pads[i + axes.size()]};
  return pad_axes(x, margins, mode, value);
}

// An odd difference puts the extra element at the end, whether it is added or removed.
Tensor center_crop_pad_op(Call& call) {
  const Tensor& x = call.input(0);
  const Shape sizes = read_ints(call.input(1));
  const Axes axes = normalize_axes(call.get("axes", all_axes(x)), x.rank());
  require(sizes.size() == axes.size(), "shape ", sizes, " does not fit axes ", axes);
  std::vector<Margins> margins(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    require(sizes[i] >= 0, "shape ", sizes, " has a negative dimension");
    const int64_t growth = sizes[i] - x.dim(axes[i]);
    margins[i] = {axes[i], growth / 2, growth - growth / 2};
  }
  return pad_axes(x, margins, PadMode::Constant, scalar(call.workspace(), x.type(), 0));
}

const OpFamily kPadding{
    {"Pad", pad_op, {.data = DataFlow::Moved, .shaping_inputs = {1, 3}}},
    {"CenterCropPad", center_crop_pad_op, {.data = DataFlow::Moved, .shaping_inputs = {1}}},
};

}  // namespace
}  // namespace parity
