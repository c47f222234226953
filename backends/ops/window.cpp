#include "ops/window.h"

#include <algorithm>

#include "core/views.h"

namespace parity {
namespace {

enum class AutoPad : uint8_t { Explicit, Valid, SameUpper, SameLower };

// A sum of a few products of two such numbers cannot overflow.
constexpr int64_t kMaxExtent = int64_t{1} << 30;

Ints checked(Ints values, const char* name, size_t count, int64_t least) {
  require(values.size() == count, name, " ", values, " must have ", count, " entries");
  for (const int64_t value : values) {
    require(value >= least && value <= kMaxExtent, name, " ", values, " must lie in [", least, ", ",
            kMaxExtent, "]");
  }
  return values;
}

// Absent, each entry takes its least value.
Ints list_of(Call& call, const char* name, size_t count, int64_t least) {
  return checked(call.get(name, Ints(count, least)), name, count, least);
}

AutoPad auto_pad_of(Call& call) {
  if (call.get<std::string>("auto_pad", "").empty()) return AutoPad::Explicit;
  return call.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::Explicit},
                                           {"VALID", AutoPad::Valid},
                                           {"SAME_UPPER", AutoPad::SameUpper},
                                           {"SAME_LOWER", AutoPad::SameLower}});
}

bool is_same(AutoPad mode) { return mode == AutoPad::SameUpper || mode == AutoPad::SameLower; }

// An odd total puts its extra element at the end for SAME_UPPER alone.
int64_t leading_share(int64_t total, AutoPad mode) {
  return mode == AutoPad::SameUpper ? total / 2 : total - total / 2;
}

// Everything but the two sizes.
PaddedWindow read_window(Call& call, size_t rank, const Shape& kernel, AutoPad mode) {
  require(rank > 0, "the input has no spatial axis");
  PaddedWindow window;
  window.kernel = checked(kernel, "kernel shape", rank, 1);
  window.strides = list_of(call, "strides", rank, 1);
  window.dilations = list_of(call, "dilations", rank, 1);
  Ints pads = list_of(call, "pads", 2 * rank, 0);
  if (mode != AutoPad::Explicit) std::ranges::fill(pads, 0);
  window.pads = sub_shape(pads, 0, rank);
  window.pads_after = sub_shape(pads, rank);
  return window;
}

int64_t kernel_extent(const Window& window, size_t axis) {
  return (window.kernel[axis] - 1) * window.dilations[axis] + 1;
}

}  // namespace

PaddedWindow sliding_window(Call& call, const Shape& input, const Shape& kernel) {
  const AutoPad mode = auto_pad_of(call);
  const bool rounds_up = call.flag("ceil_mode") && mode == AutoPad::Explicit;
  PaddedWindow window = read_window(call, input.size(), kernel, mode);
  window.input = checked(input, "spatial shape", input.size(), 0);
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const int64_t stride = window.strides[axis];
    const int64_t extent = kernel_extent(window, axis);
    int64_t& before = window.pads[axis];
    int64_t& after = window.pads_after[axis];
    if (is_same(mode)) {
      const int64_t covered = (ceil_div(input[axis], stride) - 1) * stride + extent;
      const int64_t total = std::max<int64_t>(covered - input[axis], 0);
      before = leading_share(total, mode);
      after = total - before;
    }
    const int64_t room = before + input[axis] + after - extent;
    int64_t count = rounds_up ? ceil_div(room, stride) + 1 : ceil_div(room + 1, stride);
    // Rounding up may not add a window that starts past the input.
    if (rounds_up && (count - 1) * stride >= before + input[axis]) --count;
    require(count >= 0, "a kernel that spans ", extent, " does not fit axis ", axis + 2,
            ", which has ", room + extent, " elements with its padding");
    window.output.push_back(count);
  }
  return window;
}

Window transposed_window(Call& call, const Shape& positions, const Shape& kernel,
                         std::optional<Shape> size) {
  const size_t rank = positions.size();
  const AutoPad mode = auto_pad_of(call);
  PaddedWindow window = read_window(call, rank, kernel, mode);
  window.output = checked(positions, "spatial shape", rank, 0);
  const Ints extra = list_of(call, "output_padding", rank, 0);
  if (size) size = checked(*size, "output shape", rank, 0);
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t stride = window.strides[axis];
    const int64_t whole =
        (positions[axis] - 1) * stride + kernel_extent(window, axis) + extra[axis];
    if (size || is_same(mode)) {
      window.input.push_back(size ? (*size)[axis] : positions[axis] * stride);
      window.pads[axis] = leading_share(std::max<int64_t>(whole - window.input.back(), 0), mode);
    } else {
      window.input.push_back(whole - window.pads[axis] - window.pads_after[axis]);
    }
  }
  window.input = checked(window.input, "output shape", rank, 0);
  return window;
}

Tensor unflatten_positions(const Tensor& x, const Window& window) {
  return reshape(x, join({{x.dim(0), x.dim(1)}, window.output}));
}

}  // namespace parity
