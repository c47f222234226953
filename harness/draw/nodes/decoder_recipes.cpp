// The ops of com.microsoft that attend, or carry a state from token to token.
#include "draw/nodes/recipes.h"

namespace parity {
namespace {

constexpr ValueRule kLogDecay{-2, 0};
constexpr ValueRule kRate{0, 1};
// A longer key would make the delta rule diverge.
constexpr ValueRule kShortKey{-0.375, 0.375};

void add_rotary_tables(NodeBuilder& node, int64_t positions, int64_t pairs) {
  node.add({positions, pairs}, kUnit);
  node.add({positions, pairs}, kUnit);
}

Shape bias_shape(Random& random, int64_t batch, int64_t heads, int64_t queries, int64_t keys) {
  return {random.pick({1L, batch}), random.pick({1L, heads}), queries, keys};
}

struct GroupedStep {
  int64_t queries;
  Ints totals;
  int64_t length;
  int64_t capacity;
  Ints counts;  // Empty unless it is a padded chunk.
};

// A first prompt, one more token, or a later chunk, in a cache that grows or has room to spare.
GroupedStep draw_grouped_step(Random& random) {
  enum class Kind : uint8_t { Prompt, Token, Chunk, PaddedChunk };
  const Kind kind = random.pick(
      {Kind::Prompt, Kind::Prompt, Kind::Token, Kind::Token, Kind::Chunk, Kind::PaddedChunk});
  const int64_t batch = kind == Kind::Chunk ? 1 : random.between(1, 3);
  const int64_t queries = kind == Kind::Token ? 1 : random.pick({2, 3, 5, 17});
  const int64_t past = kind == Kind::Prompt ? 0 : random.pick({1, 2, 7, 33, 70});
  GroupedStep step{.queries = queries, .length = past + queries};
  step.totals = kind == Kind::Prompt ? random.list(batch, 1, queries)
                                     : random.list(batch, queries, step.length);
  step.totals.front() = step.length;
  step.capacity =
      kind == Kind::PaddedChunk || random.chance(0.3) ? step.length + random.between(0, 3) : past;
  for (int64_t entry = 0; kind == Kind::PaddedChunk && entry < batch; ++entry) {
    step.counts.push_back(random.between(1, queries));
    step.totals[entry] -= queries - step.counts.back();
  }
  return step;
}

void group_query_attention(NodeBuilder& node) {
  Random& random = node.random;
  const DType real = node.type();
  const GroupedStep step = draw_grouped_step(random);
  const int64_t batch = std::ssize(step.totals);
  const int64_t shared = random.between(1, 2);
  const int64_t heads = shared * random.between(1, 3);
  const int64_t size = random.pick({16, 32});
  const int64_t bits = random.pick({0, 0, 0, 0, 8, 4});
  const DType stored = bits == 0 ? real : (bits == 8 ? DType::Int8 : DType::UInt8);
  node.set("num_heads", heads);
  node.set("kv_num_heads", shared);

  const bool is_packed = random.chance(0.3);
  node.add({batch, step.queries, (is_packed ? heads + 2 * shared : heads) * size}, kUnit);
  for (int left = is_packed ? 0 : 2; left > 0; --left)
    node.add({batch, step.queries, shared * size}, kUnit);
  node.skip_to(3);
  for (int left = step.capacity > 0 || bits > 0 || random.chance() ? 2 : 0; left > 0; --left)
    node.add(stored, {batch, shared, step.capacity, bits == 4 ? size / 2 : size},
             bits > 0 ? ValueRule{-128, 255} : kUnit);
  node.skip_to(5);
  Ints last = step.totals;
  for (int64_t& position : last) --position;
  node.parameter(DType::Int32, {batch}, last);
  node.parameter(DType::Int32, {}, {step.length});
  if (node.flag("do_rotary")) {
    node.flag("rotary_interleaved");
    add_rotary_tables(node, step.length + 2, random.pick({8L, size / 2}));
    if (step.length > step.queries && random.chance(0.3))
      node.parameter(DType::Int64, {batch, step.queries},
                     random.list(batch * step.queries, 0, step.length));
  }
  node.skip_to(10);
  if (random.chance(0.3)) node.add(bias_shape(random, batch, heads, step.queries, step.length));
  node.skip_to(11);
  if (random.chance(0.3)) node.add({heads});
  node.skip_to(12);
  if (bits > 0) {
    const bool is_per_channel = random.chance();
    for (const char* name : {"k_quant_type", "v_quant_type"}) {
      node.set(name, is_per_channel ? "PER_CHANNEL" : "PER_TENSOR");
      node.add(DType::Float32, is_per_channel ? Shape{1, shared, 1, size} : Shape{1},
               {1.0 / (1 << bits), 3.0 / (1 << bits), ValueRule::kFine | ValueRule::kNonZero});
    }
    node.set("kv_cache_bit_width", bits);
  }
  node.skip_to(16);
  if (!step.counts.empty()) node.parameter(DType::Int32, {batch}, step.counts);

  node.maybe_set("scale", random.pick({0.125, 0.5}));
  if (random.chance(0.3)) node.set("softcap", random.pick({0.5, 30.0}));
  if (random.chance(0.3)) node.set("smooth_softmax", 1);
  if (step.counts.empty() && random.chance(0.15)) {
    node.set("causal", 0);
  } else {
    node.maybe_set("local_window_size", random.between(1, step.length + 1));
  }
  node.declare_output(real, 3);
  node.declare_output(stored, 4);
  node.declare_output(stored, 4);
}

void multi_head_attention(NodeBuilder& node) {
  Random& random = node.random;
  const int64_t batch = random.between(1, 3);
  const int64_t heads = random.between(1, 3);
  const int64_t size = random.pick({4, 8, 16});
  const int64_t queries = random.pick({1, 2, 5, 17});
  const int64_t past = random.pick({0, 0, 1, 7});
  const int64_t fresh = node.flag("unidirectional") || past > 0 ? queries : random.between(1, 9);
  node.set("num_heads", heads);
  node.maybe_set("scale", 0.25);
  for (const int64_t tokens : {queries, fresh, fresh})
    node.add({batch, tokens, heads * size}, kUnit);
  node.maybe_add({3 * heads * size}, kUnit);
  if (random.chance(0.4))
    node.parameter(DType::Int32, {batch}, random.list(batch, 1, past + fresh));
  node.skip_to(5);
  node.maybe_add(bias_shape(random, batch, heads, queries, past + fresh));
  node.declare_output(node.type(), 3);
  for (int left = past > 0 ? 2 : 0; left > 0; --left) {
    node.add({batch, heads, past, size}, kUnit);
    node.declare_output(node.type(), 4);
  }
}

void rotary_by_position(NodeBuilder& node) {
  Random& random = node.random;
  const int64_t batch = random.between(1, 3);
  const int64_t heads = random.between(1, 3);
  const int64_t tokens = random.between(1, 5);
  const int64_t size = random.pick({6, 8, 34});
  const int64_t pairs = random.pick({2L, size / 2});
  const Shape shape =
      random.chance() ? Shape{batch, tokens, heads * size} : Shape{batch, heads, tokens, size};
  node.add(shape);
  if (2 * pairs < size) node.set("rotary_embedding_dim", 2 * pairs);
  if (2 * pairs < size || random.chance()) node.set("num_heads", heads);
  Shape positions = random.chance(0.7) ? Shape{batch, tokens} : Shape{1};
  if (node.has_attribute("mrope_section")) {
    const int64_t height = random.between(0, pairs / 2);
    const int64_t width = random.between(0, pairs / 2);
    node.set("mrope_section", Ints{pairs - height - width, height, width});
    node.flag("mrope_layout");
    positions = {3, batch, tokens};
  }
  node.parameter(DType::Int64, positions, random.list(element_count(positions), 0, 6));
  add_rotary_tables(node, 6 + tokens, pairs);
  node.declare_output(node.type(), std::ssize(shape));
}

// Whether the rule has a decay, and whether it has a rate.
std::pair<bool, bool> draw_update_rule(NodeBuilder& node) {
  const std::string rule = node.random.pick({"linear", "gated", "delta", "gated_delta"});
  node.set("update_rule", rule);
  node.maybe_set("scale", 0.5);
  node.maybe_set("chunk_size", node.random.pick({2, 16}));
  return {rule.starts_with("gated"), rule.ends_with("delta")};
}

void linear_attention(NodeBuilder& node) {
  Random& random = node.random;
  const int64_t batch = random.between(1, 2);
  const int64_t tokens = random.pick({1, 2, 5, 9});
  const int64_t heads = random.pick({1, 2, 4});
  const int64_t shared = random.pick({1, 2});
  const int64_t key_size = random.pick({3, 4, 8});
  const int64_t value_size = random.pick({2, 8, 17});
  node.set("q_num_heads", heads);
  node.set("kv_num_heads", shared);
  node.add({batch, tokens, heads * key_size}, kUnit);
  node.add({batch, tokens, shared * key_size}, kShortKey);
  node.add({batch, tokens, shared * value_size}, kUnit);
  node.maybe_add({batch, shared, key_size, value_size}, kUnit);
  const auto [has_decay, has_rate] = draw_update_rule(node);
  if (has_decay) node.add({batch, tokens, random.pick({shared, shared * key_size})}, kLogDecay);
  node.skip_to(5);
  if (has_rate) node.add({batch, tokens, random.pick({1L, shared})}, kRate);
  node.declare_output(node.type(), 3);
  node.declare_output(node.type(), 4);
}

void gated_delta_net(NodeBuilder& node) {
  Random& random = node.random;
  const int64_t batch = random.between(1, 3);
  const int64_t shared = random.between(1, 2);
  const int64_t heads = shared * random.between(1, 2);
  const int64_t key_size = random.pick({4, 8});
  const int64_t value_size = random.pick({2, 8, 17});
  Ints ends{0};
  for (const int64_t length : random.list(batch, 1, 5)) ends.push_back(ends.back() + length);
  const Shape tokens = random.chance() ? Shape{ends.back()} : Shape{batch, ends[1]};
  node.add(join({tokens, {shared, key_size}}), kUnit);
  node.add(join({tokens, {shared, key_size}}), node.flag("qk_l2_norm") ? kUnit : kShortKey);
  node.add(join({tokens, {heads, value_size}}), kUnit);
  if (tokens.size() == 1) node.parameter(DType::Int32, {batch + 1}, ends);
  node.skip_to(4);
  const auto [has_decay, has_rate] = draw_update_rule(node);
  if (has_decay) node.add(DType::Float32, join({tokens, {heads}}), kLogDecay);
  node.skip_to(5);
  if (has_rate) {
    node.add(DType::Float32, join({tokens, {heads}}), kRate);
    node.maybe_set("beta_activation", "sigmoid");
  }
  node.skip_to(6);
  node.add(DType::Float32, {batch, heads, value_size, key_size}, kUnit);
  if (has_decay && node.maybe_set("gate_activation", random.pick({"softplus", "sigmoid"}))) {
    node.add(DType::Float32, {heads}, kUnit);
    node.add(DType::Float32, {heads}, kUnit);
  }
  node.declare_output(node.type(), std::ssize(tokens) + 2);
  node.declare_output(DType::Float32, 4);
}

void causal_conv(NodeBuilder& node) {
  Random& random = node.random;
  const int64_t batch = random.between(1, 3);
  const int64_t channels = random.pick({1, 3, 17});
  const int64_t taps = random.between(2, 4);
  const int64_t dilation = node.maybe_set("dilation", 2) ? 2 : 1;
  const bool is_last = node.flag("channels_last");
  const auto in_layout = [&](int64_t steps) {
    return is_last ? Shape{batch, steps, channels} : Shape{batch, channels, steps};
  };
  node.maybe_set("activation", random.pick({"none", "silu", "swish"}));
  node.add(in_layout(random.pick({1, 2, 9, 33})));
  node.add({channels, 1, taps}, kUnit);
  node.maybe_add({channels});
  node.maybe_add(in_layout((taps - 1) * dilation));
  node.declare_output(node.type(), 3);
  node.declare_output(node.type(), 3);
}

}  // namespace

Recipes decoder_recipes() {
  return {{{"GroupQueryAttention"}, group_query_attention},
          {{"MultiHeadAttention"}, multi_head_attention},
          {{"RotaryEmbedding", "MRotaryEmbedding"}, rotary_by_position},
          {{"LinearAttention"}, linear_attention},
          {{"GatedDeltaNet"}, gated_delta_net},
          {{"CausalConvWithState"}, causal_conv}};
}

}  // namespace parity
