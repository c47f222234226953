#include "generate/recipes.h"

namespace parity {
namespace {

constexpr int kReal = ValueRule::kFine | kNonFinite;

auto unary(ValueRule values) {
  return [=](Draft& d) { d.subject(kAnyShape, values); };
}

// A shape that broadcasts with `other`, and may be the larger of the two.
Shape partner(Draft& d, const Shape& other) {
  Shape shape = draw_broadcast(d.random, other);
  if (element_count(other) > 256 || d.random.chance(0.6)) return shape;
  const size_t missing = other.size() - shape.size();
  for (size_t i = 0; i < shape.size(); ++i) {
    if (other[missing + i] == 1) shape[i] = d.random.between(1, 3);
  }
  if (missing == 0 && d.random.chance()) shape.insert(shape.begin(), 2);
  return shape;
}

void pair(Draft& d, const ValueRule& left, const ValueRule& right) {
  d.add(partner(d, d.subject(kAnyShape, left)), right);
}

auto binary(ValueRule values) {
  return [=](Draft& d) { pair(d, values, values); };
}

// No integer overflows, and none is divided by zero.
void arithmetic(Draft& d) {
  if (is_float(d.type())) return pair(d, kSmall.with(kNonFinite), kSmall.with(kNonFinite));
  const ValueRule left{is_signed_integer(d.type()) ? -15.0 : 7.0, 15};
  pair(d, left.with(d.random.chance(0.3) ? ValueRule::kWide : 0), {-7, 7, ValueRule::kNonZero});
}

void gelu(Draft& d) {
  // Below -3, 1 + erf(x) cancels.
  d.subject(kAnyShape, {-3, 6, ValueRule::kNan});
  // For "tanh" the spec's function body has float32 constants, and is 1e-8 away from its formula.
  if (d.type() == DType::Float64) d.set("approximate", "none");
}

// No bias takes an unsigned value below zero.
void shrink(Draft& d) {
  d.subject(kAnyShape, is_unsigned_integer(d.type()) ? ValueRule{2, 6} : kSmall);
}

void mod(Draft& d) {
  if (!is_float(d.type())) {
    d.flag("fmod");
    return arithmetic(d);
  }
  d.set("fmod", 1);
  pair(d, {-30, 30}, kSmall.with(ValueRule::kNonZero));
}

void power(Draft& d) {
  if (!is_float(d.type())) {
    const Shape shape = partner(d, d.subject(kAnyShape, {-5, 5}));
    return d.parameter(shape, d.random.list(element_count(shape), 0, 4));
  }
  pair(d, kSmall.with(kNonFinite), {-3, 3});
}

auto variadic(ValueRule values) {
  return [=](Draft& d) {
    const Shape shape = d.subject(kAnyShape, values);
    for (int64_t left = d.random.between(0, 3); left > 0; --left)
      d.add(d.version() < 8 ? shape : draw_broadcast(d.random, shape), values);
  };
}

void bit_shift(Draft& d) {
  d.set("direction", d.random.pick({"LEFT", "RIGHT"}));
  const double widest = d.random.chance(0.7) ? 7 : bit_width(d.type()) - 1;
  pair(d, {0, 200, ValueRule::kEdges}, {0, widest});
}

void clip(Draft& d) {
  d.subject(kAnyShape, kSmall.with(ValueRule::kEdges));
  d.maybe_set("min", -1.5);
  d.maybe_set("max", 2.0);
  d.maybe_add({}, {-3, 1});
  d.maybe_add({}, {1, 3});
}

void where(Draft& d) {
  const Shape shape = draw_shape(d.random, kAnyShape);
  for (int i = 0; i < 3; ++i) d.add(draw_broadcast(d.random, shape), kAnything);
}

// The spec fixes neither how a number prints, nor the integer for a float that is out of range.
void cast_source(Draft& d, DType to) {
  require<Unfit>(to != DType::String && d.type() != DType::String, "a cast of text");
  if (!is_integer(to)) {
    d.subject(kAnyShape, is_float(d.type()) && bit_width(to) >= 16 ? kAnything : ValueRule{-6, 6});
  } else if (is_float(d.type())) {
    d.subject(kAnyShape, {static_cast<double>(std::max<int64_t>(integer_min(to), -96)),
                          static_cast<double>(std::min<uint64_t>(integer_max(to), 96))});
  } else {
    d.subject(kAnyShape, {-300, 300, ValueRule::kEdges});
  }
}

void cast(Draft& d) {
  d.set("to", static_cast<int64_t>(d.output_type()));
  cast_source(d, d.output_type());
}

void cast_like(Draft& d) {
  cast_source(d, d.type(1));
  d.add({1});
}

void dropout(Draft& d) {
  d.subject(kAnyShape, kAnything);
  d.set_output_count(d.version() < 12 ? 1 : d.random.between(1, 2));
}

void string_split(Draft& d) {
  d.subject({1, 2, false, false}, kSmall.with(ValueRule::kNonZero));
  d.set("delimiter", d.random.pick({",", "a", ", "}));
  d.maybe_set("maxsplit", d.random.between(1, 2));
}

void regex_full_match(Draft& d) {
  d.subject(kAnyShape, {});
  d.set("pattern", d.random.pick({"a*", ".*,.*", "[aB]+ ?", "(a|é).{0,2}", "[^,]*"}));
}

// Scales are powers of two, so that a tie is a tie on every backend.
void add_scale_and_zero(Draft& d, const Shape& shape, bool has_zero) {
  Shape own;
  if (d.has_attribute("axis") && d.random.chance(0.7)) {
    const int64_t axis = d.axis(shape);
    const int64_t block = d.random.between(2, 3);
    own = d.maybe_set("block_size", block) ? with_dim(shape, axis, ceil_div(shape[axis], block))
                                           : Shape{shape[axis]};
  }
  Floats scales(element_count(own));
  for (double& scale : scales) scale = d.random.pick({0.125, 0.25, 0.5, 2.0});
  d.parameter(own, scales);
  if (has_zero) d.maybe_add(own, is_float(d.type(2)) ? ValueRule{0, 0} : ValueRule{-7, 7});
}

void quantize(Draft& d) {
  d.fix_type(0, d.random.pick({DType::Float32, DType::Float32, DType::Float16}));
  d.fix_type(1, d.type());
  add_scale_and_zero(d, d.subject(kFilled, {-40, 40}), true);
}

void dequantize(Draft& d) {
  add_scale_and_zero(d, d.subject(kFilled, {-200, 200}), d.type() != DType::Int32);
}

// The range is 255 steps of a power of two.
void dynamic_quantize(Draft& d) {
  const int64_t low = -d.random.between(0, 255);
  Floats values{static_cast<double>(low) / 4, static_cast<double>(low + 255) / 4};
  for (const int64_t step : d.random.list(draw_size(d.random), 2 * low, 2 * (low + 255)))
    values.push_back(static_cast<double>(step) / 8);
  d.parameter({std::ssize(values)}, values);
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
      {{"Gelu"}, gelu},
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
      {{"PRelu"}, [](Draft& d) { d.add(draw_broadcast(d.random, d.subject(kAnyShape, kSmall))); }},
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
