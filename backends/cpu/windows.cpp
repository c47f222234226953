#include "cpu/arithmetic.h"
#include "cpu/kernels.h"
#include "cpu/memory.h"
#include "cpu/padded_window.h"
#include "cpu/threads.h"

namespace parity::cpu {

Array Kernels::unfold(const Array& x, const Window& window, Scalar padding) {
  const Taps taps(window);
  const int64_t matrix = taps.count * taps.positions;
  Array out = allocate(x.storage, {x.shape()[0], x.shape()[1], taps.count, taps.positions});
  const Array source = dense(x);
  visit_storage(x.storage, [&]<class T>(T) {
    const T outside = padding.as<T>();
    run_ranges(x.shape()[0] * x.shape()[1], matrix, [&](int64_t begin, int64_t end) {
      for (int64_t channel = begin; channel < end; ++channel) {
        taps.unfold(data<T>(source) + channel * taps.input_size, data<T>(out) + channel * matrix,
                    outside);
      }
    });
  });
  return out;
}

std::optional<Array> Kernels::pool(ReduceOp op, const Array& x, const Window& window,
                                   Scalar padding) {
  const auto padded = op != ReduceOp::Prod ? PaddedWindow::of(window) : std::nullopt;
  if (!padded) return std::nullopt;
  const int64_t positions = element_count(window.output);
  Array out = allocate(x.storage, {x.shape()[0], x.shape()[1], 1, positions});
  const Array source = dense(x);
  const int64_t span = padded->span();
  run_ranges(x.shape()[0] * x.shape()[1], 2 * padded->size(), [&](int64_t begin, int64_t end) {
    const auto scratch = allocate_bytes((padded->size() + span) * sizeof(float));
    auto* const plane = reinterpret_cast<float*>(scratch.get());
    float* const line = plane + padded->size();
    for (int64_t channel = begin; channel < end; ++channel) {
      padded->copy.unfold(data<float>(source) + channel * padded->copy.input_size, plane,
                          padding.as<float>());
      simd::reduce_taps(op, plane, padded->taps, line, span);
      padded->pick(line, data<float>(out) + channel * positions);
    }
  });
  return out;
}

Array Kernels::fold(const Array& columns, const Window& window) {
  const Shape& shape = columns.shape();
  const Taps taps(window);
  const int64_t matrix = taps.count * taps.positions;
  Array out = allocate_zeros(columns.storage, join({sub_shape(shape, 0, 2), window.input}));
  const Array source = dense(columns);
  visit_storage(columns.storage, [&]<class T>(T) {
    run_ranges(shape[0] * shape[1], matrix, [&](int64_t begin, int64_t end) {
      for (int64_t channel = begin; channel < end; ++channel) {
        const T* from = data<T>(source) + channel * matrix;
        T* to = data<T>(out) + channel * taps.input_size;
        for (const simd::Run& run : taps.runs) {
          for (int64_t i = 0; i < run.count; ++i) {
            T& total = to[run.from + i * taps.step];
            total = Add{}(total, from[run.to + i]);
          }
        }
      }
    });
  });
  return out;
}

}  // namespace parity::cpu
