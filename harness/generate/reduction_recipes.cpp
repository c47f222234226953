#include "generate/recipes.h"

namespace parity {
namespace {

// A long sum overflows a narrow type, and the spec does not say in which type it is kept.
ShapeRule for_sums(Draft& d, ShapeRule rule) {
  if (bit_width(d.type()) < 32) rule = {rule.min_rank, 2, rule.may_be_empty, false};
  return rule;
}

void choose_axes(Draft& d, const Shape& shape) {
  if (d.random.chance(0.75)) d.list("axes", d.some_axes(std::ssize(shape), 0));
}

auto sum_like(ShapeRule shape, ValueRule values) {
  return [=](Draft& d) { choose_axes(d, d.subject(for_sums(d, shape), values)); };
}

// The spec does not say how these round on integers.
auto of_floats(ShapeRule shape, ValueRule values) {
  return [=](Draft& d) {
    require<Unfit>(is_float(d.type()), "an integer result that would need rounding");
    sum_like(shape, values)(d);
  };
}

void extreme(Draft& d) { choose_axes(d, d.subject({0, 4, d.version() >= 18}, kOrdered)); }

auto along_axis(ValueRule values) {
  return [=](Draft& d) { d.axis(d.subject(kFilled, values)); };
}

auto running(ShapeRule rule, ValueRule values) {
  return [=](Draft& d) {
    const int64_t rank = std::ssize(d.subject(for_sums(d, rule), values));
    d.scalar(d.random.between(-rank, rank - 1));
  };
}

void softmax(Draft& d) {
  const double centre = d.random.pick({0, 0, 0, 100, -100});
  d.axis(d.subject(for_sums(d, kFilled), {centre - 2, centre + 2}));
}

void top_k(Draft& d) {
  const Shape shape = d.subject(kFilled, kOrdered);
  const int64_t k = d.random.between(1, shape[d.axis(shape)]);
  d.set("k", k);
  d.parameter({1}, Ints{k});
}

void unique(Draft& d) {
  const Shape shape = d.subject({1, 3, false}, kUnit);
  if (d.random.chance()) d.axis(shape);
  d.flag("sorted");
}

void matmul(Draft& d) {
  const Shape left = d.subject(for_sums(d, kWithAxis), kSmall);
  const int64_t columns = draw_size(d.random, {0, 0, true, element_count(left) < 600});
  const Shape batch = sub_shape(left, 0, std::max<int64_t>(0, std::ssize(left) - 2));
  d.add(d.random.chance(0.15) ? Shape{left.back()}
                              : join({draw_broadcast(d.random, batch), {left.back(), columns}}));
}

void gemm(Draft& d) {
  require<Unfit>(is_float(d.type()), "the spec does not say how alpha scales integers");
  const ShapeRule sizes = for_sums(d, kFilled);
  const int64_t m = draw_size(d.random, sizes);
  const int64_t k = draw_size(d.random, sizes);
  const int64_t n = draw_size(d.random, sizes);
  d.add(d.flag("transA") ? Shape{k, m} : Shape{m, k});
  d.add(d.flag("transB") ? Shape{n, k} : Shape{k, n});
  d.maybe_add(draw_broadcast(d.random, {m, n}));
}

constexpr ValueRule kQuantized{-60, 60};

void matmul_integer(Draft& d) {
  const int64_t k = draw_size(d.random, kFilled);
  d.add({draw_size(d.random, kFilled), k}, kQuantized);
  d.add({k, draw_size(d.random, kFilled)}, kQuantized);
  d.maybe_add({}, kQuantized);
  d.maybe_add({}, kQuantized);
}

void qlinear_matmul(Draft& d) {
  const Ints sizes = d.random.list(3, 1, 5);
  for (const int i : {0, 1}) {
    d.add({sizes[i], sizes[i + 1]}, kQuantized);
    d.add({}, {0.125, 0.125});
    d.add({}, kQuantized);
  }
  d.add({}, {1, 1});
  d.add({}, kQuantized);
}

void einsum(Draft& d) {
  const Ints sizes = d.random.list(4, 1, 4);
  std::string equation;
  std::string used;
  for (int64_t left = d.random.between(1, 3); left > 0; --left) {
    Shape shape;
    for (const int64_t letter : d.random.list(d.random.between(1, 3), 0, 3)) {
      const auto name = static_cast<char>('a' + letter);
      equation += name;
      if (used.find(name) == std::string::npos) used += name;
      shape.push_back(sizes[letter]);
    }
    d.add(shape, kUnit);
    if (left > 1) equation += ',';
  }
  if (d.random.chance(0.7)) {
    equation += "->";
    for (const int64_t i : d.random.sample(std::ssize(used), d.random.between(0, std::ssize(used))))
      equation += used[i];
  }
  d.set("equation", equation);
}

// Each row has one entry that outweighs the rest, so the matrix is far from singular.
void det(Draft& d) {
  const int64_t n = d.random.between(1, 5);
  const Shape batch = draw_shape(d.random, {0, 2, false, false});
  Floats values;
  for (int64_t i = 0; i < element_count(batch); ++i) {
    for (const int64_t heavy : d.random.sample(n, n)) {
      for (int64_t column = 0; column < n; ++column)
        values.push_back(column == heavy ? 4 : static_cast<double>(d.random.between(-4, 4)) / 8);
    }
  }
  d.parameter(join({batch, {n, n}}), values);
}

}  // namespace

Recipes reduction_recipes() {
  constexpr ShapeRule kFewFactors{1, 2, true, false};
  constexpr ShapeRule kNotEmpty{0, 4, false};
  return {
      {{"ReduceSum", "ReduceL1", "ReduceSumSquare"}, sum_like(kAnyShape, kSmall.with(kNonFinite))},
      {{"ReduceProd"}, sum_like(kFewFactors, {-2, 2})},
      {{"ReduceMean", "ReduceL2"}, of_floats(kNotEmpty, kSmall)},
      {{"ReduceLogSum"}, of_floats(kNotEmpty, {2, 6})},
      {{"ReduceLogSumExp"}, of_floats(kNotEmpty, {1, 6, ValueRule::kFar})},
      {{"ReduceMax", "ReduceMin"}, extreme},
      {{"ArgMax", "ArgMin"}, along_axis(kOrdered)},
      {{"Hardmax"}, along_axis(kUnit)},
      {{"LpNormalization"}, along_axis(kSmall.with(ValueRule::kNonZero))},
      {{"Softmax", "LogSoftmax"}, softmax},
      {{"CumSum"}, running(kWithAxis, kSmall)},
      {{"CumProd"}, running(kFewFactors, {-2, 2})},
      {{"TopK"}, top_k},
      {{"Unique"}, unique},
      {{"MatMul"}, matmul},
      {{"Gemm"}, gemm},
      {{"MatMulInteger"}, matmul_integer},
      {{"QLinearMatMul"}, qlinear_matmul},
      {{"Einsum"}, einsum},
      {{"Det"}, det},
  };
}

}  // namespace parity
