#include "autodiff/rules.h"

#include <algorithm>
#include <array>
#include <numbers>

#include "core/math.h"

namespace parity::autodiff {
namespace {

// The chain rule, where a zero gradient stays zero whatever the slope. So a branch that Where
// leaves out, or an element that a mask removes, cannot bring NaN into the rest.
Tensor chain(const Tensor& g, const Tensor& slope) {
  return g * where(is_finite(slope) | not_equal(g, 0), slope, 0);
}

Tensor indicator(const Tensor& flags, const Tensor& like) { return cast(flags, like.type()); }

// sqrt(1 - x^2), factored so that it stays accurate near 1.
Tensor circle(const Tensor& x) { return sqrt((1 - x) * (1 + x)); }

// sqrt(1 + x^2), which must not overflow with x^2.
Tensor hypotenuse(const Tensor& x) { return where(abs(x) < 1e9, sqrt(1 + x * x), abs(x)); }

Tensor slope_of(UnaryOp op, const Tensor& x, const Tensor& y) {
  // clang-format off
  switch (op) {
    case UnaryOp::Neg: return full_like(x, -1);
    case UnaryOp::Abs: return sign(x);
    case UnaryOp::Sqrt: return 0.5 / y;
    case UnaryOp::Exp: return y;
    case UnaryOp::Expm1: return exp(x);
    case UnaryOp::Log: return 1 / x;
    case UnaryOp::Log1p: return 1 / (1 + x);
    // These two avoid 1 - y, which cancels once y saturates.
    case UnaryOp::Sigmoid: return y * sigmoid(-x);
    case UnaryOp::Tanh: return 4 * sigmoid(2 * x) * sigmoid(-2 * x);
    case UnaryOp::Erf: return 2 * std::numbers::inv_sqrtpi * exp(-(x * x));
    case UnaryOp::Sin: return cos(x);
    case UnaryOp::Cos: return -sin(x);
    case UnaryOp::Tan: return 1 + y * y;
    case UnaryOp::Asin: return 1 / circle(x);
    case UnaryOp::Acos: return -1 / circle(x);
    case UnaryOp::Atan: return 1 / (1 + x * x);
    case UnaryOp::Sinh: return unary(UnaryOp::Cosh, x);
    case UnaryOp::Cosh: return unary(UnaryOp::Sinh, x);
    case UnaryOp::Asinh: return 1 / hypotenuse(x);
    case UnaryOp::Acosh: return 1 / (sqrt(x - 1) * sqrt(x + 1));
    case UnaryOp::Atanh: return 1 / ((1 - x) * (1 + x));
    default: fail("a step function has no slope to record");
  }
  // clang-format on
}

// Solves r[i] = g[i] + x[i + 1] * r[i + 1] in log n steps. Dividing the running product by x
// would be shorter, and wrong at a zero.
Tensor later_products_sum(const Tensor& x, int64_t axis, const Tensor& g) {
  const int64_t length = x.dim(axis);
  const auto shifted = [&](const Tensor& t, int64_t by) {
    const Tensor tail = slice(t, axis, {by, length - by});
    return embed(tail, t.shape(), whole_region(tail.shape()));
  };
  Tensor total = g;
  Tensor factor = shifted(x, 1);
  for (int64_t reach = 1; reach < length; reach *= 2) {
    total = total + chain(shifted(total, reach), factor);
    factor = chain(shifted(factor, reach), factor);
  }
  return total;
}

Tensor overwrite_gradient(const Scatter& call, int operand, const Tensor& g) {
  const auto& [op, x, indices, updates, axis] = call;
  if (operand == 0) return scatter(op, g, indices, full_like(updates, 0), axis);
  // Of the updates with one index, only the last is left in the result.
  const Tensor order = broadcast_to(
      positions_along(g.workspace(), g.rank(), axis, updates.dim(axis)), updates.shape());
  const Tensor last =
      scatter(op, zeros(g.workspace(), g.shape(), DType::Int64), indices, order, axis);
  return where(equal(gather(last, indices, axis), order), gather(g, indices, axis), 0);
}

// Each factor's slope is the product of the others, so zeros are counted apart from the rest.
Tensor product_gradient(const Scatter& call, int operand, const Tensor& g) {
  const auto& [op, x, indices, updates, axis] = call;
  const auto is_zero = [](const Tensor& t) { return indicator(equal(t, 0), t); };
  const auto nonzero = [](const Tensor& t) { return where(equal(t, 0), 1, t); };
  if (operand == 0) return chain(g, scatter(op, full_like(x, 1), indices, updates, axis));
  const Tensor product = scatter(op, nonzero(x), indices, nonzero(updates), axis);
  const Tensor zero_count = scatter(ScatterOp::Add, is_zero(x), indices, is_zero(updates), axis);
  const Tensor others = where(equal(gather(zero_count, indices, axis), is_zero(updates)),
                              gather(product, indices, axis) / nonzero(updates), 0);
  return chain(gather(g, indices, axis), others);
}

Tensor extreme_gradient(const Scatter& call, int operand, const Tensor& y, const Tensor& g) {
  const auto& [op, x, indices, updates, axis] = call;
  const Tensor kept = indicator(equal(x, y), g);
  const Tensor won = indicator(equal(updates, gather(y, indices, axis)), g);
  const Tensor share = g / maximum(scatter(ScatterOp::Add, kept, indices, won, axis), 1);
  return operand == 0 ? chain(kept, share) : chain(won, gather(share, indices, axis));
}

template <class Enum, size_t kCount>
std::string_view name_in(const std::array<const char*, kCount>& names, Enum value) {
  return names.at(static_cast<size_t>(value));
}

}  // namespace

std::string_view rule_name(const View& view) {
  return name_in(std::array{"reshape", "permute", "slice", "broadcast"}, view.index());
}

std::string_view rule_name(UnaryOp op) {
  return name_in(
      std::array{"neg",  "abs",   "sign",    "floor", "ceil",  "round", "sqrt", "exp",  "expm1",
                 "log",  "log1p", "sigmoid", "erf",   "sin",   "cos",   "tan",  "asin", "acos",
                 "atan", "sinh",  "cosh",    "tanh",  "asinh", "acosh", "atanh"},
      op);
}

std::string_view rule_name(BinaryOp op) {
  return name_in(std::array{"add", "sub", "mul", "div", "rem", "pow", "min", "max"}, op);
}

std::string_view rule_name(ReduceOp op) {
  return name_in(std::array{"sum", "prod", "min", "max"}, op);
}

std::string_view rule_name(ScatterOp op) {
  return name_in(std::array{"set", "add", "mul", "min", "max"}, op);
}

Tensor view_gradient(const View& view, const Shape& source, const Tensor& g) {
  if (const auto* sliced = std::get_if<SliceView>(&view)) return embed(g, source, sliced->region);
  if (const auto* permuted = std::get_if<PermuteView>(&view)) {
    Axes inverse(source.size());
    for (int64_t axis = 0; axis < g.rank(); ++axis) inverse[permuted->order[axis]] = axis;
    return permute(g, inverse);
  }
  if (std::holds_alternative<ReshapeView>(view)) return reshape(g, source);
  Axes stretched = all_axes(g);
  std::erase_if(stretched, [&](int64_t axis) { return g.dim(axis) == source[axis]; });
  return sum(g, stretched);
}

Tensor unary_gradient(UnaryOp op, const Tensor& x, const Tensor& y, const Tensor& g) {
  return chain(g, slope_of(op, x, y));
}

Tensor binary_gradient(BinaryOp op, int operand, const Tensor& a, const Tensor& b, const Tensor& y,
                       const Tensor& g) {
  const bool is_first = operand == 0;
  switch (op) {
    case BinaryOp::Add:
      return g;
    case BinaryOp::Sub:
      return is_first ? g : -g;
    case BinaryOp::Mul:
      return chain(g, is_first ? b : a);
    case BinaryOp::Div:
      return chain(g, is_first ? 1 / b : -(y / b));
    case BinaryOp::Rem:
      return is_first ? g : chain(g, round((y - a) / b));
    case BinaryOp::Pow:
      if (is_first) return chain(g, where(equal(b, 0), 0, b * pow(a, b - 1)));
      return chain(g, where(equal(y, 0), 0, y * log(a)));
    default:
      // Min and Max. A tie shares the gradient equally.
      return where(equal(is_first ? a : b, y), where(equal(a, b), g / 2, g), 0);
  }
}

Tensor reduce_gradient(ReduceOp op, const Tensor& x, int64_t axis, const Tensor& y,
                       const Tensor& g) {
  if (op == ReduceOp::Sum) return broadcast_to(g, x.shape());
  if (op == ReduceOp::Prod) {
    return chain(g,
                 exclusive_scan(op, x, axis) * flip(exclusive_scan(op, flip(x, axis), axis), axis));
  }
  const Tensor is_extreme = equal(x, y);
  return where(is_extreme, g / sum(indicator(is_extreme, g), {axis}), 0);
}

Tensor scan_gradient(ReduceOp op, const Tensor& x, int64_t axis, const Tensor& g) {
  if (op == ReduceOp::Sum) return flip(scan(op, flip(g, axis), axis), axis);
  return chain(later_products_sum(x, axis, g), exclusive_scan(op, x, axis));
}

Tensor scatter_gradient(const Scatter& call, int operand, const Tensor& y, const Tensor& g) {
  switch (call.op) {
    case ScatterOp::Set:
      return overwrite_gradient(call, operand, g);
    case ScatterOp::Add:
      return operand == 0 ? g : gather(g, call.indices, call.axis);
    case ScatterOp::Mul:
      return product_gradient(call, operand, g);
    default:
      return extreme_gradient(call, operand, y, g);
  }
}

Tensor convolve_gradient(int operand, const Tensor& x, const Tensor& filters, const Window& window,
                         const Tensor& g) {
  const int64_t groups = x.dim(1) / filters.dim(1);
  const int64_t taps = element_count(window.kernel);
  const int64_t positions = element_count(window.output);
  const Shape rows{groups, filters.dim(0) / groups, filters.dim(1) * taps};
  const Tensor by_group = reshape(g, {x.dim(0), groups, rows[1], positions});
  if (operand == 0) {
    const Tensor columns = matmul(swap_axes(reshape(filters, rows), 1, 2), by_group);
    return fold(reshape(columns, {x.dim(0), x.dim(1), taps, positions}), window);
  }
  const Tensor patches = reshape(unfold(x, window), {x.dim(0), groups, rows[2], positions});
  return reshape(sum(matmul(by_group, swap_axes(patches, 2, 3)), {0}), filters.shape());
}

}  // namespace parity::autodiff
