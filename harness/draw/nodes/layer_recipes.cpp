#include "draw/nodes/recipes.h"

namespace parity {
namespace {

// It outweighs what it is added to, so that no output cancels to zero.
constexpr ValueRule kLargeBias{40, 48};
constexpr ShapeRule kImage{3, 4, false, false};

void batch_norm(NodeBuilder& node) {
  const Shape channels{node.subject({2, 4, false}, kSmall)[1]};
  for (const int input : {1, 3}) node.fix_type(input, node.type());
  node.add(channels, kPositive);
  node.add(channels, kLargeBias);
  node.add(channels);
  node.add(channels, kPositive);
  node.set_output_count(1);
}

void instance_norm(NodeBuilder& node) {
  const Shape channels{node.subject(kImage, kSmall)[1]};
  node.set("epsilon", 0.125);
  node.add(channels, kPositive);
  node.add(channels, kLargeBias);
  if (node.has_attribute("num_groups"))
    node.set("num_groups", node.random.pick({1L, channels[0], channels[0] == 4 ? 2L : 1L}));
}

// Float64 is left out: by default the spec has it computed in float32.
void layer_norm(NodeBuilder& node) {
  require<Unfit>(node.type() != DType::Float64, "stash_type lowers the precision");
  const Shape shape = node.subject(kShort, kSmall);
  const Shape inner = sub_shape(shape, node.axis(shape));
  node.set("epsilon", 0.125);
  node.fix_type(1, node.type());
  node.add(inner, kPositive);
  node.add(inner, kLargeBias);
}

void group_norm(NodeBuilder& node) {
  require<Unfit>(node.type() != DType::Float64, "stash_type lowers the precision");
  instance_norm(node);
}

// Each row holds different powers of 3, so none is near their mean, and the variance is large.
void mean_variance_norm(NodeBuilder& node) {
  const Shape shape{node.random.between(1, 3), node.random.between(1, 3),
                    node.random.between(2, 3)};
  Ints values;
  for (int64_t row = 0; row < shape[0] * shape[1]; ++row) {
    for (const int64_t i : node.random.sample(4, shape[2])) values.push_back(Ints{1, 3, 9, 27}[i]);
  }
  node.parameter(shape, values);
  node.set("axes", Ints{2});
}

void lrn(NodeBuilder& node) {
  node.subject({4, 4, false, false}, kSmall);
  node.set("size", node.random.pick({1, 3, 5}));
}

// Weights and inputs are positive, so that no gate's input cancels.
auto recurrent(int64_t gates) {
  return [=](NodeBuilder& node) {
    const Ints sizes = node.random.list(4, 1, 3);
    const int64_t batch = sizes[1];
    const int64_t hidden = sizes[3];
    const std::string direction =
        node.random.pick({"forward", "forward", "reverse", "bidirectional"});
    const int64_t ways = direction == "bidirectional" ? 2 : 1;
    constexpr ValueRule kWeights{0.125, 0.5};
    node.set("direction", direction);
    node.set("hidden_size", hidden);
    node.add(sub_shape(sizes, 0, 3), kWeights);
    node.add({ways, gates * hidden, sizes[2]}, kWeights);
    node.add({ways, gates * hidden, hidden}, kWeights);
    node.maybe_add({ways, 2 * gates * hidden}, kWeights);
    node.skip();
    node.maybe_add({ways, batch, hidden}, kWeights);
    node.maybe_add({ways, batch, hidden}, kWeights);
    node.maybe_add({ways, 3 * hidden}, kWeights);
  };
}

void attention(NodeBuilder& node) {
  const Ints sizes = node.random.list(6, 1, 3);
  const int64_t batch = sizes[0];
  const int64_t heads = sizes[1];
  const int64_t queries = sizes[2];
  const int64_t keys = sizes[3];
  const int64_t query_heads = heads * node.random.between(1, 2);
  const bool is_packed = node.maybe_set("q_num_heads", query_heads);
  if (is_packed) node.set("kv_num_heads", heads);
  const auto shape = [&](int64_t own_heads, int64_t length, int64_t width) {
    return is_packed ? Shape{batch, length, own_heads * width}
                     : Shape{batch, own_heads, length, width};
  };
  for (const int input : {2, 3}) node.fix_type(input, node.type());
  node.add(shape(query_heads, queries, sizes[4]), kUnit);
  node.add(shape(heads, keys, sizes[4]), kUnit);
  node.add(shape(heads, keys, sizes[5]), kPositive);
  node.maybe_add({queries, keys}, kUnit);
  node.flag("is_causal");
  node.maybe_set("scale", 0.25);
  node.set_output_count(1);
}

void rotary_embedding(NodeBuilder& node) {
  const Ints sizes = node.random.list(3, 1, 3);
  const int64_t pairs = node.maybe_set("rotary_embedding_dim", 4) ? 2 : 3;
  const bool has_positions = node.random.chance();
  node.add(node.maybe_set("num_heads", sizes[1]) ? Shape{sizes[0], sizes[2], sizes[1] * 6}
                                                 : join({sizes, {6}}));
  const Shape cache = has_positions ? Shape{5, pairs} : Shape{sizes[0], sizes[2], pairs};
  node.add(cache, kUnit);
  node.add(cache, kUnit);
  if (has_positions) node.add({sizes[0], sizes[2]}, {0, 4});
}

// One target always counts, since the mean of none is not defined.
void loss(NodeBuilder& node) {
  const int64_t classes = node.random.between(2, 5);
  const Shape targets = node.random.list(node.random.between(1, 3), 1, 3);
  node.add(join({{targets[0], classes}, sub_shape(targets, 1)}), kPositive);
  Ints labels = node.random.list(element_count(targets), 0, classes - 1);
  labels[0] = 0;
  node.parameter(targets, labels);
  node.maybe_add({classes}, kPositive);
  node.maybe_set("reduction", node.random.pick({"none", "sum", "mean"}));
  node.maybe_set("ignore_index", node.random.between(1, classes - 1));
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
