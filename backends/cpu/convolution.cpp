#include "cpu/blas.h"
#include "cpu/kernels.h"
#include "cpu/memory.h"
#include "cpu/padded_window.h"
#include "cpu/simd.h"
#include "cpu/strips.h"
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

// Each filter reads one channel, so there is no product worth making. The filter goes over all of
// a padded channel as one line, and the window's positions are then picked out.
template <class T>
void convolve_depthwise(const Operands<T>& on, const PaddedWindow& window, int64_t positions) {
  run_ranges(on.images * on.outputs, 4 * window.size(), [&](int64_t begin, int64_t end) {
    std::vector<T> plane(window.size());
    std::vector<T> sums(window.span());
    for (int64_t channel = begin; channel < end; ++channel) {
      window.copy.unfold(on.x + channel / on.outputs * window.copy.input_size, plane.data(), T{0});
      const T* filter = on.filters + channel % (on.groups * on.outputs) * std::ssize(window.taps);
      weighted_sum(plane.data(), window.taps, filter, sums.data(), std::ssize(sums));
      window.pick(sums.data(), on.out + channel * positions);
    }
  });
}

// The product reads its columns straight from the padded channels.
void convolve_in_strips(const Operands<float>& on, const PaddedWindow& window, int64_t positions) {
  const auto scratch = allocate_bytes(on.images * on.inputs * window.size() * sizeof(float));
  auto* const planes = reinterpret_cast<float*>(scratch.get());
  run_ranges(on.images * on.inputs, window.size(), [&](int64_t begin, int64_t end) {
    for (int64_t channel = begin; channel < end; ++channel)
      window.copy.unfold(on.x + channel * window.copy.input_size, planes + channel * window.size(),
                         0.0F);
  });
  Ints rows;
  rows.reserve(on.inputs * window.taps.size());
  for (int64_t channel = 0; channel < on.inputs; ++channel) {
    for (const int64_t tap : window.taps) rows.push_back(channel * window.size() + tap);
  }
  const int64_t depth = std::ssize(rows);
  multiply_in_strips({on.outputs, positions, depth}, on.images, [&](int64_t image) -> Product {
    return {{on.filters + image % on.groups * on.outputs * depth, depth},
            {planes + image * on.inputs * window.size(), rows, window.rows},
            {on.out + image * on.outputs * positions, positions}};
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
  const bool can_pad = is_depthwise || x.storage == DType::Float32;
  const auto padded = can_pad ? PaddedWindow::of(window) : std::nullopt;
  const bool pays = padded || (!is_depthwise && 2 * rows <= window.output[0]);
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
    if (!padded) {
      convolve_in_bands(on, window, rows);
    } else if (is_depthwise) {
      convolve_depthwise(on, *padded, positions);
    } else if constexpr (std::is_same_v<T, float>) {
      convolve_in_strips(on, *padded, positions);
    }
    return out;
  };
  return x.storage == DType::Float32 ? run(float{}) : run(double{});
}

}  // namespace parity::cpu
