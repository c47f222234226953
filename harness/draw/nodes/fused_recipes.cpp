// The products, gates and norms of com.microsoft.
#include "draw/nodes/recipes.h"

namespace parity {
namespace {

constexpr ValueRule kBytes{0, 255};
constexpr ValueRule kBlockScales{0.125, 0.5};
constexpr ShapeRule kTokens{3, 3, false};

// Input 0, for an op whose first output is like it.
Shape like_result(NodeBuilder& node, const ShapeRule& rule = kTokens) {
  const Shape shape = node.subject(rule, kSmall);
  node.declare_output(node.type(), std::ssize(shape));
  return shape;
}

void mat_mul_n_bits(NodeBuilder& node) {
  Random& random = node.random;
  const int64_t bits = random.pick({2, 4, 4, 8});
  if (bits != 4 || random.chance()) node.set("bits", bits);
  const int64_t block = random.pick({16, 32, 32, 64, 128});
  const int64_t columns = random.pick({1, 2, 5, 16, 33});
  // Whole blocks are what fast kernels take, and a last one that is cut short is what they miss.
  const int64_t drawn_depth =
      block * random.between(1, 3) - random.pick({0L, 0L, random.between(1, block - 1)});
  const Shape shape = node.subject_or(
      join({random.pick<Shape>({{1}, {5}, {1, 1}, {2, 3}, {1, 17}}), {drawn_depth}}), kUnit);
  const int64_t blocks = ceil_div(shape.back(), block);
  node.set("K", shape.back());
  node.set("N", columns);
  node.set("block_size", block);
  node.maybe_set("accuracy_level", random.pick({0, 1, 2, 3, 4, 4}));
  node.parameter(DType::UInt8, {columns, blocks, block * bits / 8},
                 random.list(columns * blocks * block * bits / 8, 0, 255));
  node.add({columns, blocks}, kBlockScales);
  if (random.chance(0.4)) {
    node.add(DType::UInt8, {columns, ceil_div(blocks * bits, 8)}, kBytes);
  } else if (bits == 4 && random.chance(0.2)) {
    node.add({columns, blocks}, {0, 15});
  }
  node.skip_to(5);
  node.maybe_add({columns});
  node.declare_output(node.type(), std::ssize(shape));
}

void gather_block_quantized(NodeBuilder& node) {
  Random& random = node.random;
  const int64_t bits = random.pick({2, 4, 8});
  const int64_t block = random.pick({16, 32});
  const int64_t blocks = random.between(1, 3);
  const int64_t rows = random.between(1, 9);
  const Shape indices = random.list(random.between(1, 2), 1, 4);
  node.set("bits", bits);
  node.set("block_size", block);
  node.add(DType::UInt8, {rows, blocks * block * bits / 8}, kBytes);
  node.parameter(random.pick({DType::Int32, DType::Int64}), indices,
                 random.list(element_count(indices), -rows, rows - 1));
  node.add({rows, blocks}, kBlockScales);
  if (random.chance()) node.add(DType::UInt8, {rows, ceil_div(blocks * bits, 8)}, kBytes);
  node.declare_output(node.type(), std::ssize(indices) + 1);
}

void fused_mat_mul(NodeBuilder& node) {
  const Ints sizes = node.random.list(4, 1, 5);
  node.add(node.flag("transA") ? Shape{sizes[0], sizes[2], sizes[1]}
                               : Shape{sizes[0], sizes[1], sizes[2]});
  node.add(node.flag("transB") ? Shape{sizes[3], sizes[2]} : Shape{sizes[2], sizes[3]});
  node.declare_output(node.type(), 3);
}

void skip_norm(NodeBuilder& node, int biases) {
  const Shape shape = like_result(node);
  node.set("epsilon", 0.125);
  node.add(node.random.pick({shape, with_dim(shape, 0, 1), sub_shape(shape, 1)}));
  node.add({shape.back()}, kPositive);
  for (; biases > 0; --biases) node.maybe_add({shape.back()});
}

void gated_rms_norm(NodeBuilder& node) {
  const Shape shape = like_result(node);
  node.maybe_set("activation", node.random.pick({"silu", "swish", "sigmoid"}));
  node.add({shape.back() % 2 == 0 && node.random.chance() ? shape.back() / 2 : shape.back()},
           kPositive);
  node.add(shape);
}

void gated_add(NodeBuilder& node) {
  const Shape shape = like_result(node);
  node.add(shape);
  node.add(with_dim(shape, -1, 1), kUnit);
}

void linear_attention_gate(NodeBuilder& node) {
  const Shape shape = like_result(node);
  node.add(DType::Float32, {shape.back()}, kSmall);
  node.add(DType::Float32, {shape.back()}, {-4, 0});
  if (node.maybe_add(shape)) node.declare_output(node.type(), 3);
}

}  // namespace

Recipes fused_recipes() {
  return {{{"MatMulNBits"}, mat_mul_n_bits},
          {{"GatherBlockQuantized"}, gather_block_quantized},
          {{"FusedMatMul"}, fused_mat_mul},
          {{"SkipLayerNormalization"}, [](NodeBuilder& node) { skip_norm(node, 2); }},
          {{"SkipSimplifiedLayerNormalization"}, [](NodeBuilder& node) { skip_norm(node, 1); }},
          {{"GatedRMSNorm"}, gated_rms_norm},
          {{"GatedAdd"}, gated_add},
          {{"LinearAttentionGate"}, linear_attention_gate},
          {{"Gelu", "QuickGelu"}, [](NodeBuilder& node) { like_result(node, kFilled); }},
          {{"BiasGelu", "FastGelu"},
           [](NodeBuilder& node) { node.maybe_add({like_result(node, kFilled).back()}); }}};
}

}  // namespace parity
