#pragma once

#include <array>
#include <vector>

#include "cpu/kernels.h"

namespace parity::cpu {

// Steps through lines of several arrays together, in row-major order. Offsets count from each
// array's first element.
class Lines {
 public:
  static constexpr size_t kMaxArrays = 4;

  // The longest lines that layouts of one shape have in common.
  explicit Lines(const std::vector<Layout>& layouts);
  // The lines along `axis`, on which the layouts' sizes may differ.
  Lines(std::vector<Layout> layouts, int64_t axis);

  // Of the first array's lines.
  int64_t length() const { return length_; }
  int64_t stride(size_t array) const { return strides_[array]; }
  int64_t offset(size_t array) const { return offsets_[array]; }
  // False after the last line.
  bool next();

 private:
  std::vector<Layout> starts_;
  Ints position_;
  int64_t length_;
  std::array<int64_t, kMaxArrays> strides_{};
  std::array<int64_t, kMaxArrays> offsets_{};
};

// One array's part of the current line.
template <class T>
class Line {
 public:
  Line(const Array& x, const Lines& lines, size_t array)
      : first_(data<T>(x) + lines.offset(array)), stride_(lines.stride(array)) {}

  T& operator[](int64_t i) const { return first_[i * stride_]; }

 private:
  T* first_;
  int64_t stride_;
};

// out[i] = function(x[i]).
template <class Out, class In, class Function>
void map(const Array& out, const Array& x, const Function& function) {
  Lines lines({out.layout, x.layout});
  const int64_t length = lines.length();
  do {
    const Line<Out> to(out, lines, 0);
    const Line<In> from(x, lines, 1);
    for (int64_t i = 0; i < length; ++i) to[i] = function(from[i]);
  } while (lines.next());
}

// out[i] = function(a[i], b[i]).
template <class Out, class In, class Function>
void map(const Array& out, const Array& a, const Array& b, const Function& function) {
  Lines lines({out.layout, a.layout, b.layout});
  const int64_t length = lines.length();
  do {
    const Line<Out> to(out, lines, 0);
    const Line<In> left(a, lines, 1);
    const Line<In> right(b, lines, 2);
    for (int64_t i = 0; i < length; ++i) to[i] = function(left[i], right[i]);
  } while (lines.next());
}

}  // namespace parity::cpu
