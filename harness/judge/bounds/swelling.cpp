#include "judge/bounds/swelling.h"

#include "core/math.h"
#include "judge/numbers.h"

namespace parity::bounds {
namespace {

// A row for each place between equal parts of a sum. Times the terms, it gives how far the partial
// sum lies from its even share of the whole. The terms lie by channel, and are added by tap.
Tensor ramps(const Tensor& like, int64_t parts, int64_t terms, int64_t taps) {
  std::vector<double> rows;
  for (int64_t place = 1; place < parts; ++place) {
    const int64_t done = terms * place / parts;
    const double share = static_cast<double>(done) / static_cast<double>(terms);
    for (int64_t term = 0; term < terms; ++term)
      rows.push_back((term % taps * (terms / taps) + term / taps < done ? 1 : 0) - share);
  }
  return {like.workspace(), HostTensor::of(like.type(), {parts - 1, terms}, rows)};
}

// The factor on `squares`. The mean square of a rise and a fall is a third of its peak's.
Tensor gain_of(const Tensor& peak, const Tensor& squares, int64_t terms) {
  const Tensor ratio = peak / sqrt(squares);
  const Tensor gain = ratio * ratio / 3;
  return where(gain > 1, minimum(gain, static_cast<double>(terms)), 1);
}

Tensor tensor_of(Workspace& workspace, const Array& x) { return {workspace, x.storage, x}; }

}  // namespace

Array with_swelling_of_matmul(Primitives& cpu, const Array& squares, double scale, const Array& a,
                              const Array& b) {
  const int64_t terms = a.shape().back();
  if (terms < kFewestSwellingTerms) return squares;
  Workspace workspace(cpu);
  const Tensor all = tensor_of(workspace, squares);
  const Axes rows{all.rank() - 2};
  const Tensor row = mean(tensor_of(workspace, a), rows);
  const Tensor swellings =
      matmul(row * ramps(row, kPartsOfSwellingProduct, terms, 1), tensor_of(workspace, b));
  return (all * gain_of(max(abs(swellings), rows) * scale, mean(all, rows), terms)).array();
}

Array with_swelling_of_convolution(Primitives& cpu, const Array& squares, double scale,
                                   const Array& x, const Array& filters, const Window& window) {
  const Shape filter = sub_shape(filters.shape(), 1);
  const int64_t terms = element_count(filter);
  if (terms < kFewestSwellingTerms || terms == filter[0]) return squares;
  Workspace workspace(cpu);
  const Tensor all = tensor_of(workspace, squares);
  const Tensor places = ramps(all, kPartsOfSwellingFilter, terms, terms / filter[0]);
  Tensor peak = full_like(all, 0);
  for (int64_t place = 0; place < places.dim(0); ++place) {
    const Tensor ramped = tensor_of(workspace, filters) * reshape(pick(places, 0, place), filter);
    peak =
        maximum(peak, abs(tensor_of(workspace, cpu.convolve(x, ramped.array(), window).value())));
  }
  return (all * gain_of(peak * scale, all, terms)).array();
}

}  // namespace parity::bounds
