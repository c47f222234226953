#pragma once

#include <limits>
#include <mutex>

#include "cpu/kernels.h"
#include "cpu/threads.h"

// Working on all the memory that an array of `cpu`'s shows, as one line. A weight that is
// transposed or broadcast then costs one plain pass, and keeps its layout.
namespace parity::bounds {

class Extent {
 public:
  Extent(Primitives& cpu, const Array& x);

  const Array& line() const { return line_; }
  // A new line with the same elements.
  Array copy() const;
  // The largest of 0 and each measure(element).
  template <class T, class Measure>
  T largest(const Measure& measure) const {
    std::mutex mutex;
    T overall = 0;
    cpu::run_ranges(line_.shape()[0], 1, [&](int64_t begin, int64_t end) {
      const T* values = cpu::data<T>(line_);
      const Measure own_measure = measure;
      T own = 0;
#pragma omp simd reduction(max : own)
      for (int64_t i = begin; i < end; ++i) {
        const T size = own_measure(values[i]);
        own = size > own ? size : own;
      }
      const std::scoped_lock lock(mutex);
      overall = std::max(overall, own);
    });
    return overall;
  }
  // A line like this one, in the array's layout.
  Array shaped(const Array& line) const { return {line.buffer, line.storage, layout_}; }

 private:
  Array line_;
  Layout layout_;
};

template <class T>
inline constexpr auto kFiniteSize = [](T value) {
  return std::abs(value) <= std::numeric_limits<T>::max() ? std::abs(value) : T{0};
};

bool holds_short_numbers(const Extent& x);

// Dense and uninitialised.
Array new_array(DType storage, const Shape& shape);

}  // namespace parity::bounds
