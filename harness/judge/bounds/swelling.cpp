#include "judge/bounds/swelling.h"

#include "core/math.h"
#include "judge/numbers.h"

namespace parity::bounds {
namespace {

// A row for each place at which a sum is looked at. Times the terms, it gives how far the partial
// sum lies from its even share of the whole. Each channel has `taps` terms, and a kernel adds them
// either channel by channel or tap by tap.
Tensor ramps(const Tensor& like, int64_t terms, int64_t taps) {
  std::vector<double> rows;
  for (int order = 0; order < (taps > 1 ? 2 : 1); ++order) {
    for (int place = 1; place < kPartsOfSwellingSum; ++place) {
      const int64_t done = terms * place / kPartsOfSwellingSum;
      const double share = static_cast<double>(done) / static_cast<double>(terms);
      for (int64_t term = 0; term < terms; ++term) {
        const int64_t turn = order == 0 ? term : term % taps * (terms / taps) + term / taps;
        rows.push_back((turn < done ? 1 : 0) - share);
      }
    }
  }
  return {like.workspace(), HostTensor::of(like.type(), {std::ssize(rows) / terms, terms}, rows)};
}

// [..., 1, n], from the mean row [..., 1, k], the weights [..., k, n] and the mean squares.
Tensor gains(const Tensor& row, const Tensor& weights, const Tensor& squares, double scale,
             int64_t taps) {
  const int64_t terms = row.dim(-1);
  const Tensor swellings = matmul(row * ramps(row, terms, taps), weights);
  const Tensor peak = max(abs(swellings), {swellings.rank() - 2}) * scale;
  // The mean square of a rise and a fall is a third of its peak's.
  const Tensor ratio = peak / sqrt(squares);
  const Tensor gain = ratio * ratio / 3;
  return where(gain > 1, minimum(gain, static_cast<double>(terms)), 1);
}

Tensor tensor_of(Workspace& workspace, const Array& x) { return {workspace, x.storage, x}; }

}  // namespace

Array with_swelling_of_matmul(Primitives& cpu, const Array& squares, double scale, const Array& a,
                              const Array& b) {
  if (a.shape().back() < kFewestSwellingTerms) return squares;
  Workspace workspace(cpu);
  const Tensor all = tensor_of(workspace, squares);
  const Axes rows{all.rank() - 2};
  const Tensor gain = gains(mean(tensor_of(workspace, a), rows), tensor_of(workspace, b),
                            mean(all, rows), scale, 1);
  return (all * gain).array();
}

Array with_swelling_of_convolution(Primitives& cpu, const Array& squares, double scale,
                                   const Array& x, const Array& filters) {
  const int64_t channels = filters.shape()[1];
  const int64_t taps = element_count(sub_shape(filters.shape(), 2));
  if (channels * taps < kFewestSwellingTerms) return squares;
  Workspace workspace(cpu);
  const Tensor all = tensor_of(workspace, squares);
  const Axes pixels = join({{0}, axis_range(2, all.rank())});
  const int64_t groups = x.shape()[1] / channels;
  const int64_t width = all.dim(1) / groups;
  const Tensor pixel = reshape(mean(tensor_of(workspace, x), pixels), {groups, channels, 1});
  const Tensor row =
      reshape(broadcast_to(pixel, {groups, channels, taps}), {groups, 1, channels * taps});
  const Tensor weights =
      swap_axes(reshape(tensor_of(workspace, filters), {groups, width, channels * taps}), 1, 2);
  const Tensor typical = mean(all, pixels);
  const Tensor gain = gains(row, weights, reshape(typical, {groups, 1, width}), scale, taps);
  return (all * reshape(gain, typical.shape())).array();
}

}  // namespace parity::bounds
