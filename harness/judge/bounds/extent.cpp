#include "judge/bounds/extent.h"

#include "cpu/memory.h"
#include "cpu/walk.h"
#include "judge/bounds/grid.h"

namespace parity::bounds {
namespace {

// A slice with more gaps than this is copied first.
constexpr int64_t kMostMemoryPerElement = 4;

}  // namespace

Extent::Extent(Primitives& cpu, const Array& x) : layout_(x.layout) {
  int64_t first = x.layout.offset;
  int64_t last = first;
  for (size_t axis = 0; axis < x.shape().size(); ++axis) {
    const int64_t length = (x.shape()[axis] - 1) * x.layout.strides[axis];
    (length < 0 ? first : last) += length;
  }
  const int64_t count = element_count(x.shape());
  if (last - first < kMostMemoryPerElement * count) {
    line_ = {x.buffer, x.storage, {{last - first + 1}, {1}, first}};
    layout_.offset -= first;
    return;
  }
  line_ = cpu.assemble(x.shape(), {{x, whole_region(x.shape())}});
  layout_ = std::exchange(line_.layout, Layout::dense({count}));
}

Array Extent::copy() const {
  Array out = new_array(line_.storage, line_.shape());
  visit_float(out.storage, [&]<class T>(T) { cpu::map<T, T>(out, line_, [](T x) { return x; }); });
  return out;
}

bool holds_short_numbers(const Extent& x) {
  return visit_float(x.line().storage, [&]<class T>(T) {
    const Grid<T> chosen = short_numbers<T>();
    return std::ranges::all_of(std::span(cpu::data<T>(x.line()), x.line().shape()[0]),
                               [&](T value) { return chosen.holds(value) || std::isnan(value); });
  });
}

Array new_array(DType storage, const Shape& shape) {
  auto buffer = std::make_shared<cpu::HostBuffer>();
  buffer->bytes = cpu::allocate_bytes(element_count(shape) * byte_width(storage));
  return {std::move(buffer), storage, Layout::dense(shape)};
}

}  // namespace parity::bounds
