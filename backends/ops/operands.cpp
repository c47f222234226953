#include "ops/operands.h"

#include "core/views.h"

namespace parity {

Tensor align_at(const Tensor& b, int64_t axis, int64_t rank) {
  const int64_t trailing = rank - normalize_axis(axis, rank) - b.rank();
  require(trailing >= 0, "shape ", b.shape(), " does not fit at axis ", axis, " of rank ", rank);
  return reshape(b, join({b.shape(), Shape(trailing, 1)}));
}

std::pair<Tensor, Tensor> binary_operands(Call& call) {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  if (!call.has("broadcast")) return {a, b};

  const int64_t axis = call.get("axis", a.rank() - b.rank());
  if (!call.flag("broadcast")) {
    require(a.shape() == b.shape(), "shapes ", a.shape(), " and ", b.shape(),
            " differ, and broadcast is not set");
    return {a, b};
  }
  if (b.size() == 1) return {a, reshape(b, {})};
  return {a, broadcast_to(align_at(b, axis, a.rank()), a.shape())};
}

}  // namespace parity
