#include "generate/recipes.h"

namespace parity {
namespace {

void add_indices(Draft& d, const Shape& shape, int64_t size) {
  d.parameter(shape, d.random.list(element_count(shape), d.version() >= 11 ? -size : 0, size - 1));
}

void gather(Draft& d) {
  const Shape shape = d.subject(kFilled, kAnything);
  const int64_t size = shape[d.axis(shape)];
  add_indices(d, draw_shape(d.random, {0, 2, true, element_count(shape) < 64}), size);
}

void gather_elements(Draft& d) {
  const Shape shape = d.subject(kFilled, kAnything);
  const int64_t axis = d.axis(shape);
  add_indices(d, with_dim(shape, axis, d.random.between(1, 5)), shape[axis]);
}

void gather_nd(Draft& d) {
  const Shape shape = d.subject(kShort, kAnything);
  int64_t batch = d.random.between(0, std::ssize(shape) - 1);
  if (!d.maybe_set("batch_dims", batch)) batch = 0;
  const int64_t depth = d.random.between(1, std::ssize(shape) - batch);
  const Shape outer =
      join({sub_shape(shape, 0, batch), draw_shape(d.random, {0, 2, false, false})});
  Ints indices;
  for (int64_t i = 0; i < element_count(outer) * depth; ++i) {
    const int64_t size = shape[batch + i % depth];
    indices.push_back(d.random.between(-size, size - 1));
  }
  d.parameter(join({outer, {depth}}), indices);
}

// Only with a reduction may an index repeat.
bool set_reduction(Draft& d) {
  if (d.type() == DType::String || d.type() == DType::Bool) return false;
  return d.maybe_set("reduction", d.version() >= 18 ? d.random.pick({"add", "mul", "min", "max"})
                                                    : d.random.pick({"add", "mul"}));
}

constexpr ValueRule kFactors{-2, 2};

void scatter_elements(Draft& d) {
  const Shape shape = d.subject(kShort, kFactors);
  const int64_t axis = d.axis(shape);
  const int64_t size = shape[axis];
  const Shape updates = with_dim(shape, axis, d.random.between(1, size));
  if (set_reduction(d)) {
    add_indices(d, updates, size);
  } else {
    const Ints order = d.random.sample(size, size);
    Ints indices;
    for (int64_t i = 0; i < element_count(updates); ++i)
      indices.push_back(order[unravel(i, updates)[axis]]);
    d.parameter(updates, indices);
  }
  d.add(updates, kFactors);
}

void scatter_nd(Draft& d) {
  const Shape shape = d.subject(kShort, kFactors);
  const int64_t depth = d.random.between(1, std::ssize(shape));
  const Shape indexed = sub_shape(shape, 0, depth);
  const int64_t places = element_count(indexed);
  const Ints chosen = set_reduction(d) ? d.random.list(4, 0, places - 1)
                                       : d.random.sample(places, d.random.between(1, places));
  Ints indices;
  for (const int64_t place : chosen) indices = join({indices, unravel(place, indexed)});
  d.parameter({std::ssize(chosen), depth}, indices);
  d.add(join({{std::ssize(chosen)}, sub_shape(shape, depth)}), kFactors);
}

void tensor_scatter(Draft& d) {
  const Shape shape = d.subject({3, 4, false, false}, kAnything);
  const int64_t size = shape[shape.size() - 2];
  const int64_t length = d.random.between(1, size);
  d.add(with_dim(shape, std::ssize(shape) - 2, length), kAnything);
  const int64_t last = d.maybe_set("mode", "circular") ? 2 * size : size - length;
  if (d.random.chance(0.7)) d.list("write_indices", d.random.list(shape[0], 0, last));
}

void compress(Draft& d) {
  const Shape shape = d.subject(kFilled, kAnything);
  const int64_t size = d.random.chance(0.7) ? shape[d.axis(shape)] : element_count(shape);
  d.add({d.random.between(1, size)});
}

void one_hot(Draft& d) {
  const int64_t depth = d.random.between(1, 5);
  const Shape shape = draw_shape(d.random, {1, 3, false});
  const bool may_be_negative = d.version() >= 11 && !is_unsigned_integer(d.type());
  d.parameter(shape, d.random.list(element_count(shape), may_be_negative ? -depth : 0, depth - 1));
  // Few runtimes have other types for these two.
  if (d.random.chance(0.7)) d.fix_type(1, d.type());
  if (d.random.chance(0.7)) d.fix_type(2, DType::Float32);
  d.scalar(depth);
  d.add({2});
  d.axis(join({shape, {depth}}));
}

void trilu(Draft& d) {
  d.subject({2, 4}, kAnything);
  if (d.random.chance(0.7)) d.scalar(d.random.between(-5, 5));
}

void reverse_sequence(Draft& d) {
  const Shape shape = d.subject({2, 4, false}, kAnything);
  const int64_t batch = d.random.between(0, 1);
  d.set("batch_axis", batch);
  d.set("time_axis", 1 - batch);
  d.list("sequence_lens", d.random.list(shape[batch], 1, shape[1 - batch]));
}

// Scores are all different, and neither they nor an overlap can equal a threshold.
void non_max_suppression(Draft& d) {
  const Shape shape{d.random.between(1, 2), d.random.between(1, 3), d.random.between(1, 9)};
  d.add({shape[0], shape[2], 4}, {0.125, 3});
  d.parameter(shape, d.random.sample(element_count(shape), element_count(shape)));
  d.parameter({1}, Ints{d.random.between(1, 5)});
  d.parameter({1}, Floats{d.random.pick({0.1013, 0.3011, 0.5009})});
  if (d.random.chance()) d.parameter({1}, Floats{2.5});
  d.flag("center_point_box");
}

void tf_idf(Draft& d) {
  d.fix_type(0, d.random.pick({DType::Int32, DType::Int64}));
  d.add(d.random.chance() ? Shape{9} : Shape{2, 9}, {0, 2});
  Ints pool = d.random.sample(3, 2);
  for (const int64_t pair : d.random.sample(9, 3)) pool = join({pool, {pair / 3, pair % 3}});
  const int64_t shortest = d.random.between(1, 2);
  d.set("mode", d.random.pick({"TF", "IDF", "TFIDF"}));
  d.set("min_gram_length", shortest);
  d.set("max_gram_length", d.random.between(shortest, 2));
  d.set("max_skip_count", d.random.between(0, 3));
  d.set("ngram_counts", Ints{0, 2});
  d.set("ngram_indexes", d.random.sample(5, 5));
  d.set("pool_int64s", pool);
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
      {{"NonZero"}, [](Draft& d) { d.subject(kWithAxis, {0, 1, kNonFinite}); }},
      {{"OneHot"}, one_hot},
      {{"Trilu"}, trilu},
      {{"ReverseSequence"}, reverse_sequence},
      {{"NonMaxSuppression"}, non_max_suppression},
      {{"TfIdfVectorizer"}, tf_idf},
  };
}

}  // namespace parity
