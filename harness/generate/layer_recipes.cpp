#include "generate/recipes.h"

namespace parity {
namespace {

// It outweighs what it is added to, so that no output cancels to zero.
constexpr ValueRule kLargeBias{40, 48};
constexpr ShapeRule kImage{3, 4, false, false};

void batch_norm(Draft& d) {
  const Shape channels{d.subject({2, 4, false}, kSmall)[1]};
  for (const int input : {1, 3}) d.fix_type(input, d.type());
  d.add(channels, kPositive);
  d.add(channels, kLargeBias);
  d.add(channels);
  d.add(channels, kPositive);
  d.set_output_count(1);
}

void instance_norm(Draft& d) {
  const Shape channels{d.subject(kImage, kSmall)[1]};
  d.set("epsilon", 0.125);
  d.add(channels, kPositive);
  d.add(channels, kLargeBias);
  if (d.has_attribute("num_groups"))
    d.set("num_groups", d.random.pick({1L, channels[0], channels[0] == 4 ? 2L : 1L}));
}

// Float64 is left out: by default the spec has it computed in float32.
void layer_norm(Draft& d) {
  require<Unfit>(d.type() != DType::Float64, "stash_type lowers the precision");
  const Shape shape = d.subject(kShort, kSmall);
  const Shape inner = sub_shape(shape, d.axis(shape));
  d.set("epsilon", 0.125);
  d.fix_type(1, d.type());
  d.add(inner, kPositive);
  d.add(inner, kLargeBias);
}

void group_norm(Draft& d) {
  require<Unfit>(d.type() != DType::Float64, "stash_type lowers the precision");
  instance_norm(d);
}

// Each row holds different powers of 3, so none is near their mean, and the variance is large.
void mean_variance_norm(Draft& d) {
  const Shape shape{d.random.between(1, 3), d.random.between(1, 3), d.random.between(2, 3)};
  Ints values;
  for (int64_t row = 0; row < shape[0] * shape[1]; ++row) {
    for (const int64_t i : d.random.sample(4, shape[2])) values.push_back(Ints{1, 3, 9, 27}[i]);
  }
  d.parameter(shape, values);
  d.set("axes", Ints{2});
}

void lrn(Draft& d) {
  d.subject({4, 4, false, false}, kSmall);
  d.set("size", d.random.pick({1, 3, 5}));
}

// Weights and inputs are positive, so that no gate's input cancels.
auto recurrent(int64_t gates) {
  return [=](Draft& d) {
    const Ints sizes = d.random.list(4, 1, 3);
    const int64_t batch = sizes[1];
    const int64_t hidden = sizes[3];
    const std::string direction = d.random.pick({"forward", "forward", "reverse", "bidirectional"});
    const int64_t ways = direction == "bidirectional" ? 2 : 1;
    constexpr ValueRule kWeights{0.125, 0.5};
    d.set("direction", direction);
    d.set("hidden_size", hidden);
    d.add(sub_shape(sizes, 0, 3), kWeights);
    d.add({ways, gates * hidden, sizes[2]}, kWeights);
    d.add({ways, gates * hidden, hidden}, kWeights);
    d.maybe_add({ways, 2 * gates * hidden}, kWeights);
    d.skip();
    d.maybe_add({ways, batch, hidden}, kWeights);
    d.maybe_add({ways, batch, hidden}, kWeights);
    d.maybe_add({ways, 3 * hidden}, kWeights);
  };
}

void attention(Draft& d) {
  const Ints sizes = d.random.list(6, 1, 3);
  const int64_t batch = sizes[0];
  const int64_t heads = sizes[1];
  const int64_t queries = sizes[2];
  const int64_t keys = sizes[3];
  const int64_t query_heads = heads * d.random.between(1, 2);
  const bool is_packed = d.maybe_set("q_num_heads", query_heads);
  if (is_packed) d.set("kv_num_heads", heads);
  const auto shape = [&](int64_t own_heads, int64_t length, int64_t width) {
    return is_packed ? Shape{batch, length, own_heads * width}
                     : Shape{batch, own_heads, length, width};
  };
  for (const int input : {2, 3}) d.fix_type(input, d.type());
  d.add(shape(query_heads, queries, sizes[4]), kUnit);
  d.add(shape(heads, keys, sizes[4]), kUnit);
  d.add(shape(heads, keys, sizes[5]), kPositive);
  d.maybe_add({queries, keys}, kUnit);
  d.flag("is_causal");
  d.maybe_set("scale", 0.25);
  d.set_output_count(1);
}

void rotary_embedding(Draft& d) {
  const Ints sizes = d.random.list(3, 1, 3);
  const int64_t pairs = d.maybe_set("rotary_embedding_dim", 4) ? 2 : 3;
  const bool has_positions = d.random.chance();
  d.add(d.maybe_set("num_heads", sizes[1]) ? Shape{sizes[0], sizes[2], sizes[1] * 6}
                                           : join({sizes, {6}}));
  const Shape cache = has_positions ? Shape{5, pairs} : Shape{sizes[0], sizes[2], pairs};
  d.add(cache, kUnit);
  d.add(cache, kUnit);
  if (has_positions) d.add({sizes[0], sizes[2]}, {0, 4});
}

// One target always counts, since the mean of none is not defined.
void loss(Draft& d) {
  const int64_t classes = d.random.between(2, 5);
  const Shape targets = d.random.list(d.random.between(1, 3), 1, 3);
  d.add(join({{targets[0], classes}, sub_shape(targets, 1)}), kPositive);
  Ints labels = d.random.list(element_count(targets), 0, classes - 1);
  labels[0] = 0;
  d.parameter(targets, labels);
  d.maybe_add({classes}, kPositive);
  d.maybe_set("reduction", d.random.pick({"none", "sum", "mean"}));
  d.maybe_set("ignore_index", d.random.between(1, classes - 1));
}

}  // namespace

Recipes layer_recipes() {
  return {
      {{"BatchNormalization"}, batch_norm},
      {{"InstanceNormalization"}, instance_norm},
      {{"GroupNormalization"}, group_norm},
      {{"LayerNormalization", "RMSNormalization"}, layer_norm},
      {{"MeanVarianceNormalization"}, mean_variance_norm},
      {{"LRN"}, lrn},
      {{"RNN"}, recurrent(1)},
      {{"GRU"}, recurrent(3)},
      {{"LSTM"}, recurrent(4)},
      {{"Attention"}, attention},
      {{"RotaryEmbedding"}, rotary_embedding},
      {{"NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"}, loss},
  };
}

}  // namespace parity
