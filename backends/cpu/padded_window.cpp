#include "cpu/padded_window.h"

namespace parity::cpu {

std::optional<PaddedWindow> PaddedWindow::of(const Window& window) {
  const size_t rank = window.input.size();
  Shape phases(rank);
  Shape extent(rank);
  double size = 1;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (window.dilations[axis] > window.input[axis]) return std::nullopt;
    const int64_t reach = (window.kernel[axis] - 1) * window.dilations[axis];
    phases[axis] = std::min(window.strides[axis], reach + 1);
    extent[axis] = window.output[axis] + reach / window.strides[axis];
    size *= static_cast<double>(phases[axis]) * static_cast<double>(extent[axis]);
  }
  const int64_t tap_count = element_count(window.kernel);
  const int64_t positions = element_count(window.output);
  if (size > 2 * static_cast<double>(tap_count) * static_cast<double>(positions) ||
      size > INT32_MAX)
    return std::nullopt;

  const int64_t width = window.output.back();
  PaddedWindow padded{
      Taps({window.input, phases, extent, window.strides, Ints(rank, 1), window.pads}),
      Ints(tap_count), std::vector<simd::Run>(positions / width)};
  const Ints steps = Layout::dense(extent).strides;
  const Ints phase_steps = Layout::dense(phases).strides;
  for (int64_t tap = 0; tap < tap_count; ++tap) {
    for (int64_t axis = std::ssize(steps) - 1, rest = tap; axis >= 0;
         rest /= window.kernel[axis--]) {
      const int64_t reach = rest % window.kernel[axis] * window.dilations[axis];
      padded.taps[tap] += reach % window.strides[axis] * phase_steps[axis] * padded.copy.positions +
                          reach / window.strides[axis] * steps[axis];
    }
  }
  for (int64_t row = 0; row < std::ssize(padded.rows); ++row) {
    padded.rows[row] = {row * width, 0, width};
    for (int64_t axis = std::ssize(steps) - 2, rest = row; axis >= 0; rest /= window.output[axis--])
      padded.rows[row].from += rest % window.output[axis] * steps[axis];
  }
  return padded;
}

}  // namespace parity::cpu
