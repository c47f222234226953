#include "draw/graphs/conditioning.h"

#include <cmath>
#include <numeric>

namespace parity {
namespace {

// In any order, a product must neither overflow nor underflow on the way.
void check_product(const Operands& x) {
  const double limit = x[0].type() == DType::Float16 ? 1e4 : 1e30;
  double large = 1;
  double small = 1;
  for (const double value : x[0].values<double>()) {
    if (value != 0) (std::abs(value) > 1 ? large : small) *= std::abs(value);
  }
  x.require_that(large < limit && small > 1 / limit, "a partial product may be out of range");
}

// The spec's own function bodies take the squared mean from the mean square, which then cancels.
void check_spread(const Operands& x) {
  constexpr double kMostDeviationsFromZero = 25;
  const Shape& shape = x[0].shape();
  if (x[0].size() == 0 || shape.empty()) return;
  int64_t length = element_count(sub_shape(shape, std::min<int64_t>(2, std::ssize(shape))));
  if (x.is({"GroupNormalization"}))
    length = x[0].size() / shape[0] / std::max<int64_t>(x.attribute("num_groups").i(), 1);
  if (x.is({"LayerNormalization"})) {
    const int64_t axis = x.sets("axis") ? x.attribute("axis").i() : -1;
    length = element_count(sub_shape(shape, normalize_axis(axis, std::ssize(shape))));
  }
  const Floats values = x[0].values<double>();
  for (auto first = values.begin(); length > 1 && values.end() - first >= length; first += length) {
    const double mean = std::accumulate(first, first + length, 0.0) / static_cast<double>(length);
    const double square =
        std::inner_product(first, first + length, first, 0.0) / static_cast<double>(length);
    const double variance = square - mean * mean;
    x.require_that(variance == 0 || std::abs(mean) <= kMostDeviationsFromZero * std::sqrt(variance),
                   "its variance cancels");
  }
}

}  // namespace

// A mask or an extreme may be handed on, compared or scaled. Other ops would cancel it.
void require_well_conditioned(const Operands& x) {
  const bool takes_any = x.node.traits().data != DataFlow::Computed ||
                         x.node.traits().reads_shape_alone || x.node.schema == nullptr ||
                         x.is({"Add", "Mul", "Softmax", "Cast", "CastLike", "Clip", "Max", "Min",
                               "Equal", "Less", "Greater", "IsInf"});
  x.require_that(takes_any || x.span(0).magnitude() <= kLargestComputedFloat,
                 "an input is too far from zero");
  if (x.is({"ReduceProd", "CumProd"})) check_product(x);
  if (x.is({"LayerNormalization", "GroupNormalization", "InstanceNormalization"})) check_spread(x);
}

}  // namespace parity
