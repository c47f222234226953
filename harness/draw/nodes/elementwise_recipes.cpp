#include "draw/nodes/recipes.h"

namespace parity {
namespace {

constexpr int kReal = ValueRule::kFine | kNonFinite;

auto unary(ValueRule values) {
  return [=](NodeBuilder& node) { node.subject(kAnyShape, values); };
}

// A shape that broadcasts with `other`, and may be the larger of the two.
Shape partner(NodeBuilder& node, const Shape& other) {
  Shape shape = draw_broadcast(node.random, other);
  if (element_count(other) > 256 || node.random.chance(0.6)) return shape;
  const size_t missing = other.size() - shape.size();
  for (size_t i = 0; i < shape.size(); ++i) {
    if (other[missing + i] == 1) shape[i] = node.random.between(1, 3);
  }
  if (missing == 0 && node.random.chance()) shape.insert(shape.begin(), 2);
  return shape;
}

void pair(NodeBuilder& node, const ValueRule& left, const ValueRule& right) {
  node.add(partner(node, node.subject(kAnyShape, left)), right);
}

auto binary(ValueRule values) {
  return [=](NodeBuilder& node) { pair(node, values, values); };
}

// No integer overflows, and none is divided by zero.
void arithmetic(NodeBuilder& node) {
  if (is_float(node.type())) return pair(node, kSmall.with(kNonFinite), kSmall.with(kNonFinite));
  const ValueRule left{is_signed_integer(node.type()) ? -15.0 : 7.0, 15};
  pair(node, left.with(node.random.chance(0.3) ? ValueRule::kWide : 0),
       {-7, 7, ValueRule::kNonZero});
}

Shape gelu(NodeBuilder& node) {
  // Below -3, 1 + erf(x) cancels.
  const Shape shape = node.subject(kAnyShape, {-3, 6, ValueRule::kNan});
  // For "tanh" the spec's function body has float32 constants, and is 1e-8 away from its formula.
  if (node.type() == DType::Float64) node.set("approximate", "none");
  return shape;
}

// The gate and the value do not broadcast.
void swiglu(NodeBuilder& node) { node.add(node.subject(kAnyShape, {-6, 6, ValueRule::kNan})); }

void geglu(NodeBuilder& node) { node.add(gelu(node)); }

// No bias takes an unsigned value below zero.
void shrink(NodeBuilder& node) {
  node.subject(kAnyShape, is_unsigned_integer(node.type()) ? ValueRule{2, 6} : kSmall);
}

void mod(NodeBuilder& node) {
  if (!is_float(node.type())) {
    node.flag("fmod");
    return arithmetic(node);
  }
  constexpr int kFirstVersionThatFloorsFloats = 28;
  node.set("fmod", node.version() >= kFirstVersionThatFloorsFloats ? node.random.between(0, 1) : 1);
  pair(node, {-30, 30}, kSmall.with(ValueRule::kNonZero));
}

void power(NodeBuilder& node) {
  if (!is_float(node.type())) {
    const Shape shape = partner(node, node.subject(kAnyShape, {-5, 5}));
    return node.parameter(shape, node.random.list(element_count(shape), 0, 4));
  }
  pair(node, kSmall.with(kNonFinite), {-3, 3});
}

auto variadic(ValueRule values) {
  return [=](NodeBuilder& node) {
    const Shape shape = node.subject(kAnyShape, values);
    for (int64_t left = node.random.between(0, 3); left > 0; --left)
      node.add(node.version() < 8 ? shape : draw_broadcast(node.random, shape), values);
  };
}

void bit_shift(NodeBuilder& node) {
  node.set("direction", node.random.pick({"LEFT", "RIGHT"}));
  const double widest = node.random.chance(0.7) ? 7 : bit_width(node.type()) - 1;
  pair(node, {is_signed_integer(node.type()) ? -200.0 : 0.0, 200, ValueRule::kEdges}, {0, widest});
}

void clip(NodeBuilder& node) {
  node.subject(kAnyShape, kSmall.with(ValueRule::kEdges));
  node.maybe_set("min", -1.5);
  node.maybe_set("max", 2.0);
  node.maybe_add({}, {-3, 1});
  node.maybe_add({}, {1, 3});
}

void where(NodeBuilder& node) {
  const Shape shape = draw_shape(node.random, kAnyShape);
  for (int i = 0; i < 3; ++i) node.add(draw_broadcast(node.random, shape), kAnything);
}

// The spec fixes neither how a number prints, nor the integer for a float that is out of range.
void cast_source(NodeBuilder& node, DType to) {
  require<Unfit>(to != DType::String && node.type() != DType::String, "a cast of text");
  if (!is_integer(to)) {
    node.subject(kAnyShape,
                 is_float(node.type()) && bit_width(to) >= 16 ? kAnything : ValueRule{-6, 6});
  } else if (is_float(node.type())) {
    node.subject(kAnyShape, {static_cast<double>(std::max<int64_t>(integer_min(to), -96)),
                             static_cast<double>(std::min<uint64_t>(integer_max(to), 96))});
  } else {
    node.subject(kAnyShape, {-300, 300, ValueRule::kEdges});
  }
}

void cast(NodeBuilder& node) {
  node.set("to", static_cast<int64_t>(node.output_type()));
  cast_source(node, node.output_type());
}

void cast_like(NodeBuilder& node) {
  cast_source(node, node.type(1));
  node.add({1});
}

void dropout(NodeBuilder& node) {
  node.subject(kAnyShape, kAnything);
  node.set_output_count(node.version() < 12 ? 1 : node.random.between(1, 2));
}

void string_split(NodeBuilder& node) {
  node.subject({1, 2, false, false}, kSmall.with(ValueRule::kNonZero));
  node.set("delimiter", node.random.pick({",", "a", ", "}));
  node.maybe_set("maxsplit", node.random.between(1, 2));
}

void regex_full_match(NodeBuilder& node) {
  node.subject(kAnyShape, {});
  node.set("pattern", node.random.pick({"a*", ".*,.*", "[aB]+ ?", "(a|é).{0,2}", "[^,]*"}));
}

// Scales are powers of two, so that a tie is a tie on every backend.
void add_scale_and_zero(NodeBuilder& node, const Shape& shape, bool has_zero) {
  Shape own;
  if (node.has_attribute("axis") && node.random.chance(0.7)) {
    const int64_t axis = node.axis(shape);
    const int64_t block = node.random.between(2, 3);
    own = node.maybe_set("block_size", block) ? with_dim(shape, axis, ceil_div(shape[axis], block))
                                              : Shape{shape[axis]};
  }
  Floats scales(element_count(own));
  for (double& scale : scales) scale = node.random.pick({0.125, 0.25, 0.5, 2.0});
  node.parameter(own, scales);
  if (has_zero) node.maybe_add(own, is_float(node.type(2)) ? ValueRule{0, 0} : ValueRule{-7, 7});
}

void quantize(NodeBuilder& node) {
  node.fix_type(0, node.random.pick({DType::Float32, DType::Float32, DType::Float16}));
  node.fix_type(1, node.type());
  add_scale_and_zero(node, node.subject(kFilled, {-40, 40}), true);
}

void dequantize(NodeBuilder& node) {
  add_scale_and_zero(node, node.subject(kFilled, {-200, 200}), node.type() != DType::Int32);
}

// The range is 255 steps of a power of two.
void dynamic_quantize(NodeBuilder& node) {
  const int64_t low = -node.random.between(0, 255);
  Floats values{static_cast<double>(low) / 4, static_cast<double>(low + 255) / 4};
  for (const int64_t step : node.random.list(draw_size(node.random), 2 * low, 2 * (low + 255)))
    values.push_back(static_cast<double>(step) / 8);
  node.parameter({std::ssize(values)}, values);
}

}  // namespace

Recipes elementwise_recipes() {
  return {
      {{"Identity", "IsInf", "IsNaN", "Not", "BitwiseNot"}, unary(kAnything)},
      {{"Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "Relu", "LeakyRelu", "ThresholdedRelu",
        "Reciprocal"},
       unary({-6, 6, kReal})},
      {{"Sin", "Cos", "Tan", "Atan", "Asinh", "Sinh", "Cosh"}, unary({-8, 8, kNonFinite})},
      {{"Exp", "Tanh", "Sigmoid", "Erf", "Softplus", "Elu", "Selu", "Celu", "HardSigmoid"},
       unary({-6, 6, kNonFinite | ValueRule::kFar})},
      {{"Softsign", "HardSwish", "Mish", "Swish"},
       unary({-6, 6, ValueRule::kNan | ValueRule::kFar})},
      {{"Expm1"}, unary({-6, 6, kReal})},
      {{"Log1p"}, unary({-1.125, 6, kReal})},
      {{"Gelu"}, gelu},
      {{"GeGLU"}, geglu},
      {{"SwiGLU"}, swiglu},
      {{"Shrink"}, shrink},
      {{"Sqrt", "Log", "Acosh"}, unary({-1, 30, kReal})},
      {{"Asin", "Acos", "Atanh"}, unary({-1.125, 1.125, kNonFinite})},
      {{"Add", "Sub", "Mul", "Div"}, arithmetic},
      {{"Mod"}, mod},
      {{"Pow"}, power},
      {{"And", "Or", "Xor", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "StringConcat"},
       binary(kAnything)},
      {{"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"},
       binary({-1, 1, kNonFinite | ValueRule::kEdges})},
      {{"Max", "Min"}, variadic(kOrdered.with(ValueRule::kNan))},
      {{"Sum", "Mean"}, variadic(kSmall.with(kNonFinite))},
      {{"PRelu"},
       [](NodeBuilder& node) {
         node.add(draw_broadcast(node.random, node.subject(kAnyShape, kSmall)));
       }},
      {{"BitShift"}, bit_shift},
      {{"Clip"}, clip},
      {{"Where"}, where},
      {{"Cast"}, cast},
      {{"CastLike"}, cast_like},
      {{"Dropout"}, dropout},
      {{"StringSplit"}, string_split},
      {{"RegexFullMatch"}, regex_full_match},
      {{"QuantizeLinear"}, quantize},
      {{"DequantizeLinear"}, dequantize},
      {{"DynamicQuantizeLinear"}, dynamic_quantize},
  };
}

}  // namespace parity
