#include <algorithm>

#include "cpu/arithmetic.h"
#include "cpu/kernels.h"

namespace parity::cpu {
namespace {

// Consecutive elements of one channel's [taps, positions] matrix that lie inside the input.
// They read along the input's last axis.
struct Run {
  int64_t column;
  int64_t input;
  int64_t count;
};

std::vector<Run> runs_inside(const Window& window) {
  const int64_t last = std::ssize(window.input) - 1;
  const int64_t width = window.output[last];
  const int64_t step = window.strides[last];
  const Shape rows = sub_shape(window.output, 0, last);
  const int64_t row_count = element_count(rows);
  const int64_t tap_count = element_count(window.kernel);

  std::vector<Run> runs;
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

Array Kernels::unfold(const Array& x, const Window& window, Scalar padding) {
  const Shape matrix{element_count(window.kernel), element_count(window.output)};
  Array out = allocate(x.storage, join({sub_shape(x.shape(), 0, 2), matrix}));
  const Array source = dense(x);
  const std::vector<Run> runs = runs_inside(window);
  const int64_t step = window.strides.back();
  visit_storage(x.storage, [&]<class T>(T) {
    const T outside = padding.as<T>();
    for (int64_t channel = 0; channel < x.shape()[0] * x.shape()[1]; ++channel) {
      const T* from = data<T>(source) + channel * element_count(window.input);
      T* columns = data<T>(out) + channel * element_count(matrix);
      T* to = columns;
      for (const Run& run : runs) {
        while (to < columns + run.column) *to++ = outside;
        for (int64_t i = 0; i < run.count; ++i) *to++ = from[run.input + i * step];
      }
      std::fill(to, columns + element_count(matrix), outside);
    }
  });
  return out;
}

Array Kernels::fold(const Array& columns, const Window& window) {
  const Shape& shape = columns.shape();
  Array out = allocate_zeros(columns.storage, join({sub_shape(shape, 0, 2), window.input}));
  const Array source = dense(columns);
  const std::vector<Run> runs = runs_inside(window);
  const int64_t step = window.strides.back();
  visit_storage(columns.storage, [&]<class T>(T) {
    for (int64_t channel = 0; channel < shape[0] * shape[1]; ++channel) {
      const T* from = data<T>(source) + channel * shape[2] * shape[3];
      T* to = data<T>(out) + channel * element_count(window.input);
      for (const Run& run : runs) {
        for (int64_t i = 0; i < run.count; ++i) {
          T& total = to[run.input + i * step];
          total = Add{}(total, from[run.column + i]);
        }
      }
    }
  });
  return out;
}

}  // namespace parity::cpu
