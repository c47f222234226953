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
void add_scaled(const T* x, int64_t step, T factor, T* out, int64_t count) {
  if constexpr (std::is_same_v<T, float>) {
    if (step == 1) return simd::add_scaled(x, factor, out, count);
  }
  for (int64_t i = 0; i < count; ++i) out[i] += factor * x[i * step];
}

// Each filter reads one channel, so there is no product worth building columns for.
template <class T>
void convolve_depthwise(const Operands<T>& on, const Window& window) {
  const Taps taps(window);
  run_ranges(on.images * on.outputs, taps.count * taps.positions, [&](int64_t begin, int64_t end) {
    for (int64_t channel = begin; channel < end; ++channel) {
      const T* from = on.x + channel / on.outputs * taps.input_size;
      const T* filter = on.filters + channel % (on.groups * on.outputs) * taps.count;
      T* to = on.out + channel * taps.positions;
      std::fill_n(to, taps.positions, 0);
      int64_t tap = 0;
      for (const Run& run : taps.runs) {
        while (run.column >= (tap + 1) * taps.positions) ++tap;
        add_scaled(from + run.input, taps.step, filter[tap], to + run.column - tap * taps.positions,
                   run.count);
      }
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
  if (!is_float(x.storage) || !fits_blas || (!is_depthwise && 2 * rows > window.output[0]))
    return std::nullopt;

  const Array source = dense(x);
  const Array weights = dense(filters);
  const int64_t groups = x.shape()[1] / inputs;
  // Both float types come this way, so that the gradient check's f64 runs test the same rule.
  const auto run = [&]<class T>(T) -> std::optional<Array> {
    const std::span<T> all(data<T>(weights), element_count(filters.shape()));
    // Padding times an infinite weight is NaN, which skipping the padding would lose.
    if (is_depthwise && !std::ranges::all_of(all, [](T w) { return std::isfinite(w); }))
      return std::nullopt;
    Array out = allocate(x.storage, join({{x.shape()[0], filters.shape()[0]}, window.output}));
    const Operands<T> on{data<T>(source),
                         all.data(),
                         data<T>(out),
                         x.shape()[0] * groups,
                         groups,
                         inputs,
                         filters.shape()[0] / groups};
    is_depthwise ? convolve_depthwise(on, window) : convolve_in_bands(on, window, rows);
    return out;
  };
  return x.storage == DType::Float32 ? run(float{}) : run(double{});
}

}  // namespace parity::cpu
