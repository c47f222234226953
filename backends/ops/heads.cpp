#include "ops/heads.h"

#include "ops/numeric.h"
#include "ops/operands.h"

namespace parity {

Tensor split_heads(const Tensor& x, int64_t heads) {
  require(x.rank() == 3, "shape ", x.shape(), " is not [batch, sequence, features]");
  return swap_axes(split_axis(x, 2, {heads, exact_share(x.dim(2), heads, "features")}), 1, 2);
}

Tensor join_heads(const Tensor& x) { return merge_axes(swap_axes(x, 1, 2), 2, 4); }

Tensor matmul_by_head(const Tensor& a, const Tensor& b) {
  const Tensor groups =
      split_axis(a, 1, {b.dim(1), exact_share(a.dim(1), b.dim(1), "query heads")});
  return merge_axes(matmul(groups, unsqueeze(b, {2})), 1, 3);
}

Tensor turn_pairs(const Tensor& x, const Tensor& cosine, const Tensor& sine, bool is_interleaved) {
  const int64_t pairs = cosine.dim(-1);
  require(2 * pairs <= x.dim(3), "cannot turn ", pairs, " pairs of ", x.dim(3), " features");
  const auto for_each_head = [&](const Tensor& angles) {
    return unsqueeze(broadcast_to(angles, {x.dim(0), x.dim(2), pairs}), {1});
  };
  const Tensor c = for_each_head(cosine);
  const Tensor s = for_each_head(sine);
  const Tensors parts = split(x, 3, {2 * pairs, x.dim(3) - 2 * pairs});
  const int64_t pair_axis = is_interleaved ? 4 : 3;
  const Tensor points = split_axis(parts[0], 3, is_interleaved ? Shape{pairs, 2} : Shape{2, pairs});
  const Tensor a = pick(points, pair_axis, 0);
  const Tensor b = pick(points, pair_axis, 1);
  const Tensor turned = stack({c * a - s * b, s * a + c * b}, pair_axis);
  return concat({merge_axes(turned, 3, 5), parts[1]}, 3);
}

}  // namespace parity
