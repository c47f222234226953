#include "draw/nodes/recipes.h"

namespace parity {
namespace {

// A long sum overflows a narrow type, and the spec does not say in which type it is kept.
ShapeRule for_sums(NodeBuilder& node, ShapeRule rule) {
  if (bit_width(node.type()) < 32) rule = {rule.min_rank, 2, rule.may_be_empty, false};
  return rule;
}

void choose_axes(NodeBuilder& node, const Shape& shape) {
  if (node.random.chance(0.75)) node.list("axes", node.some_axes(std::ssize(shape), 0));
}

auto sum_like(ShapeRule shape, ValueRule values) {
  return [=](NodeBuilder& node) { choose_axes(node, node.subject(for_sums(node, shape), values)); };
}

// The spec does not say how these round on integers.
auto of_floats(ShapeRule shape, ValueRule values) {
  return [=](NodeBuilder& node) {
    require<Unfit>(is_float(node.type()), "an integer result that would need rounding");
    sum_like(shape, values)(node);
  };
}

void extreme(NodeBuilder& node) {
  choose_axes(node, node.subject({0, 4, node.version() >= 18}, kOrdered));
}

auto along_axis(ValueRule values) {
  return [=](NodeBuilder& node) { node.axis(node.subject(kFilled, values)); };
}

auto running(ShapeRule rule, ValueRule values) {
  return [=](NodeBuilder& node) {
    const int64_t rank = std::ssize(node.subject(for_sums(node, rule), values));
    node.scalar(node.random.between(-rank, rank - 1));
  };
}

void softmax(NodeBuilder& node) {
  const double centre = node.random.pick({0, 0, 0, 100, -100});
  node.axis(node.subject(for_sums(node, kFilled), {centre - 2, centre + 2}));
}

void top_k(NodeBuilder& node) {
  const Shape shape = node.subject(kFilled, kOrdered);
  const int64_t k = node.random.between(1, shape[node.axis(shape)]);
  node.set("k", k);
  node.parameter({1}, Ints{k});
}

void unique(NodeBuilder& node) {
  const Shape shape = node.subject({1, 3, false}, kUnit);
  if (node.random.chance()) node.axis(shape);
  node.flag("sorted");
}

void matmul(NodeBuilder& node) {
  const Shape left = node.subject(for_sums(node, kWithAxis), kSmall);
  const int64_t columns = draw_size(node.random, {0, 0, true, element_count(left) < 600});
  const Shape batch = sub_shape(left, 0, std::max<int64_t>(0, std::ssize(left) - 2));
  node.add(node.random.chance(0.15)
               ? Shape{left.back()}
               : join({draw_broadcast(node.random, batch), {left.back(), columns}}));
}

void gemm(NodeBuilder& node) {
  require<Unfit>(is_float(node.type()), "the spec does not say how alpha scales integers");
  const ShapeRule sizes = for_sums(node, kFilled);
  const int64_t m = draw_size(node.random, sizes);
  const int64_t k = draw_size(node.random, sizes);
  const int64_t n = draw_size(node.random, sizes);
  node.add(node.flag("transA") ? Shape{k, m} : Shape{m, k});
  node.add(node.flag("transB") ? Shape{n, k} : Shape{k, n});
  node.maybe_add(draw_broadcast(node.random, {m, n}));
}

constexpr ValueRule kQuantized{-60, 60};

void matmul_integer(NodeBuilder& node) {
  const int64_t k = draw_size(node.random, kFilled);
  node.add({draw_size(node.random, kFilled), k}, kQuantized);
  node.add({k, draw_size(node.random, kFilled)}, kQuantized);
  node.maybe_add({}, kQuantized);
  node.maybe_add({}, kQuantized);
}

void qlinear_matmul(NodeBuilder& node) {
  const Ints sizes = node.random.list(3, 1, 5);
  for (const int i : {0, 1}) {
    node.add({sizes[i], sizes[i + 1]}, kQuantized);
    node.add({}, {0.125, 0.125});
    node.add({}, kQuantized);
  }
  node.add({}, {1, 1});
  node.add({}, kQuantized);
}

void einsum(NodeBuilder& node) {
  const Ints sizes = node.random.list(4, 1, 4);
  std::string equation;
  std::string used;
  for (int64_t left = node.random.between(1, 3); left > 0; --left) {
    Shape shape;
    for (const int64_t letter : node.random.list(node.random.between(1, 3), 0, 3)) {
      const auto name = static_cast<char>('a' + letter);
      equation += name;
      if (used.find(name) == std::string::npos) used += name;
      shape.push_back(sizes[letter]);
    }
    node.add(shape, kUnit);
    if (left > 1) equation += ',';
  }
  if (node.random.chance(0.7)) {
    equation += "->";
    for (const int64_t i :
         node.random.sample(std::ssize(used), node.random.between(0, std::ssize(used))))
      equation += used[i];
  }
  node.set("equation", equation);
}

// Each row has one entry that outweighs the rest, so the matrix is far from singular.
void det(NodeBuilder& node) {
  const int64_t n = node.random.between(1, 5);
  const Shape batch = draw_shape(node.random, {0, 2, false, false});
  Floats values;
  for (int64_t i = 0; i < element_count(batch); ++i) {
    for (const int64_t heavy : node.random.sample(n, n)) {
      for (int64_t column = 0; column < n; ++column)
        values.push_back(column == heavy ? 4 : static_cast<double>(node.random.between(-4, 4)) / 8);
    }
  }
  node.parameter(join({batch, {n, n}}), values);
}

void log_cum_sum_exp(NodeBuilder& node) { node.axis(node.subject(kWithAxis, {1, 6})); }

void grouped_matmul(NodeBuilder& node) {
  const Shape tokens = node.subject({2, 2, false, false}, kSmall);
  const int64_t groups = node.random.between(1, 4);
  const int64_t columns = node.random.between(1, 5);
  node.add(node.flag("transB") ? Shape{groups, columns, tokens[1]}
                               : Shape{groups, tokens[1], columns});
  const Shape choices{tokens[0], node.random.between(1, 3)};
  node.parameter(choices, node.random.list(element_count(choices), 0, groups - 1));
  node.maybe_add({groups, columns});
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
      {{"LogCumSumExp"}, log_cum_sum_exp},
      {{"TopK"}, top_k},
      {{"Unique"}, unique},
      {{"MatMul"}, matmul},
      {{"Gemm"}, gemm},
      {{"GroupedMatMul"}, grouped_matmul},
      {{"MatMulInteger"}, matmul_integer},
      {{"QLinearMatMul"}, qlinear_matmul},
      {{"Einsum"}, einsum},
      {{"Det"}, det},
  };
}

}  // namespace parity
