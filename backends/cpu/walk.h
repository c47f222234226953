#pragma once

#include <array>
#include <functional>
#include <vector>

#include "core/vectors.h"
#include "cpu/kernels.h"

namespace parity::cpu {

// Evenly spaced elements of several arrays. Offsets count from each array's first element.
struct Stretch {
  static constexpr size_t kMaxArrays = 8;

  int64_t length = 0;  // In the first array.
  std::array<int64_t, kMaxArrays> strides{};
  std::array<int64_t, kMaxArrays> offsets{};
};

// Steps through the lines along one axis of several arrays together, in row-major order.
// The layouts' sizes may differ on that axis.
class Lines : public Stretch {
 public:
  Lines(std::vector<Layout> layouts, int64_t axis);

  int64_t count() const { return element_count(starts_.front().shape); }
  // False after the last line.
  bool next();
  // From the first line.
  void skip(int64_t lines);
  std::array<int64_t, kMaxArrays> offsets_of(int64_t line) const;

 private:
  std::vector<Layout> starts_;
  Ints position_;
};

using StretchVisitor = std::function<void(const Stretch&)>;

// These two visit on several threads. The first covers layouts of one shape.
void for_each_stretch(const std::vector<Layout>& layouts, const StretchVisitor& visit);
void for_each_line(const std::vector<Layout>& layouts, int64_t axis, const StretchVisitor& visit);

// One array's part of a stretch.
template <class T>
struct Line {
  Line(const Array& x, const Stretch& stretch, size_t array)
      : first(data<T>(x) + stretch.offsets[array]), stride(stretch.strides[array]) {}

  T& operator[](int64_t i) const { return first[i * stride]; }

  T* first;
  int64_t stride;
};

// out[i] = function(x[i]).
template <class Out, class In, class Function>
void map(const Array& out, const Array& x, const Function& function) {
  for_each_stretch({out.layout, x.layout}, [&](const Stretch& stretch) {
    const Line<Out> to(out, stretch, 0);
    const Line<In> from(x, stretch, 1);
    const int64_t length = stretch.length;
    if (to.stride == 1 && from.stride == 1) {
      return in_vectors([=] {
        for (int64_t i = 0; i < length; ++i) to.first[i] = function(from.first[i]);
      });
    }
    for (int64_t i = 0; i < length; ++i) to[i] = function(from[i]);
  });
}

// out[i] = function(a[i], b[i]).
template <class Out, class In, class Function>
void map(const Array& out, const Array& a, const Array& b, const Function& function) {
  for_each_stretch({out.layout, a.layout, b.layout}, [&](const Stretch& stretch) {
    const Line<Out> to(out, stretch, 0);
    const Line<In> left(a, stretch, 1);
    const Line<In> right(b, stretch, 2);
    const int64_t length = stretch.length;
    if (to.stride == 1 && left.stride == 1 && right.stride == 1) {
      return in_vectors([=] {
        for (int64_t i = 0; i < length; ++i) to.first[i] = function(left.first[i], right.first[i]);
      });
    }
    if (to.stride == 1 && left.stride == 1 && right.stride == 0) {
      return in_vectors([=, shared = right[0]] {
        for (int64_t i = 0; i < length; ++i) to.first[i] = function(left.first[i], shared);
      });
    }
    for (int64_t i = 0; i < length; ++i) to[i] = function(left[i], right[i]);
  });
}

}  // namespace parity::cpu
