#include "draw/nodes/recipes.h"

namespace parity {
namespace {

void add_indices(NodeBuilder& node, const Shape& shape, int64_t size) {
  node.parameter(
      shape, node.random.list(element_count(shape), node.version() >= 11 ? -size : 0, size - 1));
}

void gather(NodeBuilder& node) {
  const Shape shape = node.subject(kFilled, kAnything);
  const int64_t size = shape[node.axis(shape)];
  add_indices(node, draw_shape(node.random, {0, 2, true, element_count(shape) < 64}), size);
}

void gather_elements(NodeBuilder& node) {
  const Shape shape = node.subject(kFilled, kAnything);
  const int64_t axis = node.axis(shape);
  add_indices(node, with_dim(shape, axis, node.random.between(1, 5)), shape[axis]);
}

void gather_nd(NodeBuilder& node) {
  const Shape shape = node.subject(kShort, kAnything);
  int64_t batch = node.random.between(0, std::ssize(shape) - 1);
  if (!node.maybe_set("batch_dims", batch)) batch = 0;
  const int64_t depth = node.random.between(1, std::ssize(shape) - batch);
  const Shape outer =
      join({sub_shape(shape, 0, batch), draw_shape(node.random, {0, 2, false, false})});
  Ints indices;
  for (int64_t i = 0; i < element_count(outer) * depth; ++i) {
    const int64_t size = shape[batch + i % depth];
    indices.push_back(node.random.between(-size, size - 1));
  }
  node.parameter(join({outer, {depth}}), indices);
}

// Only with a reduction may an index repeat.
bool set_reduction(NodeBuilder& node) {
  if (node.type() == DType::String || node.type() == DType::Bool) return false;
  return node.maybe_set("reduction", node.version() >= 18
                                         ? node.random.pick({"add", "mul", "min", "max"})
                                         : node.random.pick({"add", "mul"}));
}

constexpr ValueRule kFactors{-2, 2};

void scatter_elements(NodeBuilder& node) {
  const Shape shape = node.subject(kShort, kFactors);
  const int64_t axis = node.axis(shape);
  const int64_t size = shape[axis];
  const Shape updates = with_dim(shape, axis, node.random.between(1, size));
  if (set_reduction(node)) {
    add_indices(node, updates, size);
  } else {
    const Ints order = node.random.sample(size, size);
    Ints indices;
    for (int64_t i = 0; i < element_count(updates); ++i)
      indices.push_back(order[unravel(i, updates)[axis]]);
    node.parameter(updates, indices);
  }
  node.add(updates, kFactors);
}

void scatter_nd(NodeBuilder& node) {
  const Shape shape = node.subject(kShort, kFactors);
  const int64_t depth = node.random.between(1, std::ssize(shape));
  const Shape indexed = sub_shape(shape, 0, depth);
  const int64_t places = element_count(indexed);
  const Ints chosen = set_reduction(node)
                          ? node.random.list(4, 0, places - 1)
                          : node.random.sample(places, node.random.between(1, places));
  Ints indices;
  for (const int64_t place : chosen) indices = join({indices, unravel(place, indexed)});
  node.parameter({std::ssize(chosen), depth}, indices);
  node.add(join({{std::ssize(chosen)}, sub_shape(shape, depth)}), kFactors);
}

void tensor_scatter(NodeBuilder& node) {
  const Shape shape = node.subject({3, 4, false, false}, kAnything);
  const int64_t size = shape[shape.size() - 2];
  const int64_t length = node.random.between(1, size);
  node.add(with_dim(shape, std::ssize(shape) - 2, length), kAnything);
  const int64_t last = node.maybe_set("mode", "circular") ? 2 * size : size - length;
  if (node.random.chance(0.7)) node.list("write_indices", node.random.list(shape[0], 0, last));
}

void compress(NodeBuilder& node) {
  const Shape shape = node.subject(kFilled, kAnything);
  const int64_t size = node.random.chance(0.7) ? shape[node.axis(shape)] : element_count(shape);
  node.add({node.random.between(1, size)});
}

void one_hot(NodeBuilder& node) {
  const int64_t depth = node.random.between(1, 5);
  const Shape shape = draw_shape(node.random, {1, 3, false});
  const bool may_be_negative = node.version() >= 11 && !is_unsigned_integer(node.type());
  node.parameter(shape,
                 node.random.list(element_count(shape), may_be_negative ? -depth : 0, depth - 1));
  // Few runtimes have other types for these two.
  if (node.random.chance(0.7)) node.fix_type(1, node.type());
  if (node.random.chance(0.7)) node.fix_type(2, DType::Float32);
  node.scalar(depth);
  node.add({2});
  node.axis(join({shape, {depth}}));
}

void trilu(NodeBuilder& node) {
  node.subject({2, 4}, kAnything);
  if (node.random.chance(0.7)) node.scalar(node.random.between(-5, 5));
}

void reverse_sequence(NodeBuilder& node) {
  const Shape shape = node.subject({2, 4, false}, kAnything);
  const int64_t batch = node.random.between(0, 1);
  node.set("batch_axis", batch);
  node.set("time_axis", 1 - batch);
  node.list("sequence_lens", node.random.list(shape[batch], 1, shape[1 - batch]));
}

// Scores are all different, and neither they nor an overlap can equal a threshold.
void non_max_suppression(NodeBuilder& node) {
  const Shape shape{node.random.between(1, 2), node.random.between(1, 3),
                    node.random.between(1, 9)};
  node.add({shape[0], shape[2], 4}, {0.125, 3});
  node.parameter(shape, node.random.sample(element_count(shape), element_count(shape)));
  node.parameter({1}, Ints{node.random.between(1, 5)});
  node.parameter({1}, Floats{node.random.pick({0.1013, 0.3011, 0.5009})});
  if (node.random.chance()) node.parameter({1}, Floats{2.5});
  node.flag("center_point_box");
}

void tf_idf(NodeBuilder& node) {
  node.fix_type(0, node.random.pick({DType::Int32, DType::Int64}));
  node.add(node.random.chance() ? Shape{9} : Shape{2, 9}, {0, 2});
  Ints pool = node.random.sample(3, 2);
  for (const int64_t pair : node.random.sample(9, 3)) pool = join({pool, {pair / 3, pair % 3}});
  const int64_t shortest = node.random.between(1, 2);
  node.set("mode", node.random.pick({"TF", "IDF", "TFIDF"}));
  node.set("min_gram_length", shortest);
  node.set("max_gram_length", node.random.between(shortest, 2));
  node.set("max_skip_count", node.random.between(0, 3));
  node.set("ngram_counts", Ints{0, 2});
  node.set("ngram_indexes", node.random.sample(5, 5));
  node.set("pool_int64s", pool);
}

}  // namespace

Recipes index_recipes() {
  return {
      {{"Gather"}, gather},
      {{"GatherElements"}, gather_elements},
      {{"GatherND"}, gather_nd},
      {{"ScatterElements"}, scatter_elements},
      {{"ScatterND"}, scatter_nd},
      {{"TensorScatter"}, tensor_scatter},
      {{"Compress"}, compress},
      {{"NonZero"}, [](NodeBuilder& node) { node.subject(kWithAxis, {0, 1, kNonFinite}); }},
      {{"OneHot"}, one_hot},
      {{"Trilu"}, trilu},
      {{"ReverseSequence"}, reverse_sequence},
      {{"NonMaxSuppression"}, non_max_suppression},
      {{"TfIdfVectorizer"}, tf_idf},
  };
}

}  // namespace parity
