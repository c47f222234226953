#include "cpu/taps.h"

namespace parity::cpu {
namespace {

std::vector<simd::Run> runs_inside(const Window& window) {
  const int64_t last = std::ssize(window.input) - 1;
  const int64_t width = window.output[last];
  const int64_t step = window.strides[last];
  const Shape rows = sub_shape(window.output, 0, last);
  const int64_t row_count = element_count(rows);
  const int64_t tap_count = element_count(window.kernel);

  std::vector<simd::Run> runs;
  runs.reserve(std::min<int64_t>(tap_count * row_count, 1024));
  for (int64_t tap = 0; tap < tap_count; ++tap) {
    const Ints taps = unravel(tap, window.kernel);
    const auto shift = [&](int64_t axis) {
      return taps[axis] * window.dilations[axis] - window.pads[axis];
    };
    const int64_t begin = std::max<int64_t>(0, ceil_div(-shift(last), step));
    const int64_t end = std::min(width, ceil_div(window.input[last] - shift(last), step));
    for (int64_t row = 0; begin < end && row < row_count; ++row) {
      int64_t input = begin * step + shift(last);
      int64_t stride = window.input[last];
      bool is_inside = true;
      for (int64_t axis = last - 1, rest = row; axis >= 0 && is_inside; --axis) {
        const int64_t at = rest % rows[axis] * window.strides[axis] + shift(axis);
        is_inside = at >= 0 && at < window.input[axis];
        if (is_inside) input += at * stride;
        stride *= window.input[axis];
        rest /= rows[axis];
      }
      if (is_inside) runs.push_back({(tap * row_count + row) * width + begin, input, end - begin});
    }
  }
  return runs;
}

}  // namespace

Taps::Taps(const Window& window)
    : count(element_count(window.kernel)),
      positions(element_count(window.output)),
      input_size(element_count(window.input)),
      step(window.strides.back()),
      runs(runs_inside(window)) {}

}  // namespace parity::cpu
