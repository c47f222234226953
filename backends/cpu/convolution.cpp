#include "cpu/blas.h"
#include "cpu/kernels.h"
#include "cpu/memory.h"
#include "cpu/simd.h"
#include "cpu/taps.h"
#include "cpu/threads.h"

namespace parity::cpu {
namespace {

// A band's columns should still be in the cache when the product reads them.
constexpr int64_t kBandElements = 1 << 17;
// Each band packs the filters again, which a narrow one does not repay.
constexpr int64_t kLeastBandPositions = 192;

template <class T>
struct Operands {
  T* x;
  T* filters;
  T* out;
  int64_t images;  // The batch times the groups.
  int64_t groups;
  int64_t inputs;  // Channels in one group.
  int64_t outputs;
};

template <class T>
void weighted_sum(const T* x, const Ints& offsets, const T* weights, T* out, int64_t count) {
  if constexpr (std::is_same_v<T, float>) {
    simd::weighted_sum(x, offsets, weights, out, count);
  } else {
    std::fill_n(out, count, 0);
    for (size_t tap = 0; tap < offsets.size(); ++tap) {
      for (int64_t i = 0; i < count; ++i) out[i] += weights[tap] * x[i + offsets[tap]];
    }
  }
}

// The padded input that the window reaches. Empty where most of it would go unused.
std::optional<Shape> padded_input(const Window& window) {
  Shape shape;
  double size = 1;
  for (size_t axis = 0; axis < window.input.size(); ++axis) {
    if (window.strides[axis] > 2 || window.dilations[axis] > window.input[axis])
      return std::nullopt;
    shape.push_back((window.output[axis] - 1) * window.strides[axis] +
                    (window.kernel[axis] - 1) * window.dilations[axis] + 1);
    size *= static_cast<double>(shape.back());
  }
  const double columns = static_cast<double>(element_count(window.kernel)) *
                         static_cast<double>(element_count(window.output));
  return size <= 2 * columns ? std::optional(shape) : std::nullopt;
}

// Each filter reads one channel, so there is no product worth building columns for. In a padded
// copy of the channel, each tap lies at a fixed distance, whatever the row. So the filter goes
// over all of it as one line, and the window's positions are then picked out.
template <class T>
void convolve_depthwise(const Operands<T>& on, const Window& window, const Shape& padded) {
  const Ints ones(padded.size(), 1);
  const Taps pad({window.input, ones, padded, ones, ones, window.pads});
  const Taps pick({padded, ones, window.output, window.strides, ones, Ints(ones.size())});
  const Ints steps = Layout::dense(padded).strides;
  Ints offsets(element_count(window.kernel));
  for (int64_t tap = 0; tap < std::ssize(offsets); ++tap) {
    const Ints at = unravel(tap, window.kernel);
    for (size_t axis = 0; axis < at.size(); ++axis)
      offsets[tap] += at[axis] * window.dilations[axis] * steps[axis];
  }
  run_ranges(on.images * on.outputs, 4 * pad.positions, [&](int64_t begin, int64_t end) {
    std::vector<T> plane(pad.positions);
    std::vector<T> sums(pad.positions - offsets.back());
    for (int64_t channel = begin; channel < end; ++channel) {
      pad.unfold(on.x + channel / on.outputs * pad.input_size, plane.data(), T{0});
      const T* filter = on.filters + channel % (on.groups * on.outputs) * std::ssize(offsets);
      weighted_sum(plane.data(), offsets, filter, sums.data(), std::ssize(sums));
      pick.unfold(sums.data(), on.out + channel * pick.positions, T{0});
    }
  });
}

// Unfolds `rows` rows of the output at a time.
template <class T>
void convolve_in_bands(const Operands<T>& on, const Window& window, int64_t rows) {
  const int64_t positions = element_count(window.output);
  const int64_t bands = ceil_div(window.output[0], rows);
  run_tasks(on.images * bands, [&](int64_t task) {
    const int64_t image = task / bands;
    const int64_t first_row = task % bands * rows;
    Window band = window;
    band.output[0] = std::min(rows, window.output[0] - first_row);
    band.pads[0] -= first_row * window.strides[0];
    const Taps taps(band);
    const int64_t depth = on.inputs * taps.count;

    const auto scratch = allocate_bytes(depth * taps.positions * sizeof(T));
    auto* const columns = reinterpret_cast<T*>(scratch.get());
    T* next = columns;
    for (int64_t channel = 0; channel < on.inputs; ++channel) {
      next = taps.unfold(on.x + (image * on.inputs + channel) * taps.input_size, next, T{0});
    }
    T* out = on.out + image * on.outputs * positions + first_row * (positions / window.output[0]);
    multiply({on.outputs, taps.positions, depth},
             {on.filters + image % on.groups * on.outputs * depth, depth},
             {columns, taps.positions}, Matrix<T>{out, positions});
  });
}

}  // namespace

std::optional<Array> Kernels::convolve(const Array& x, const Array& filters, const Window& window) {
  const int64_t inputs = filters.shape()[1];
  const int64_t positions = element_count(window.output);
  const int64_t depth = inputs * element_count(window.kernel);
  const int64_t band_positions = std::max(kBandElements / depth, kLeastBandPositions);
  const int64_t rows = ceil_div(band_positions, positions / window.output[0]);
  const bool is_depthwise = inputs == 1 && x.shape()[1] > 1;
  const bool fits_blas = std::max({positions, depth, filters.shape()[0]}) <= INT32_MAX;
  const std::optional<Shape> padded = is_depthwise ? padded_input(window) : std::nullopt;
  const bool pays = is_depthwise ? padded.has_value() : 2 * rows <= window.output[0];
  if (!is_float(x.storage) || !fits_blas || !pays) return std::nullopt;

  const Array source = dense(x);
  const Array weights = dense(filters);
  const int64_t groups = x.shape()[1] / inputs;
  // Both float types come this way, so that the gradient check's f64 runs test the same rule.
  const auto run = [&]<class T>(T) {
    Array out = allocate(x.storage, join({{x.shape()[0], filters.shape()[0]}, window.output}));
    const Operands<T> on{
        data<T>(source), data<T>(weights),           data<T>(out), x.shape()[0] * groups, groups,
        inputs,          filters.shape()[0] / groups};
    padded ? convolve_depthwise(on, window, *padded) : convolve_in_bands(on, window, rows);
    return out;
  };
  return x.storage == DType::Float32 ? run(float{}) : run(double{});
}

}  // namespace parity::cpu
