#include <bit>
#include <numbers>
#include <random>

#include "ops/activations.h"
#include "ops/numeric.h"
#include "ops/operands.h"
#include "ops/registry.h"

namespace parity {
namespace {

// The standard fixes std::mt19937 but not its distributions, so those are written out here.
class Generator {
 public:
  explicit Generator(uint32_t seed) : engine_(seed) {}

  // In [0, 1), from 53 bits, as NumPy's RandomState draws it.
  double uniform() {
    const uint64_t high = engine_() >> 5;
    const uint64_t low = engine_() >> 6;
    return static_cast<double>((high << 26) | low) * 0x1p-53;
  }

  // The Box-Muller transform.
  double normal() {
    const double radius = std::sqrt(-2 * std::log1p(-uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::mt19937 engine_;
};

// Runs repeat, yet two unseeded nodes of one graph draw different numbers.
uint32_t default_seed(const Call& call) {
  std::string names;
  for (const std::string& name : call.output_names()) names += name;
  uint32_t seed = 0;
  std::seed_seq(names.begin(), names.end()).generate(&seed, &seed + 1);
  return seed;
}

Generator generator_for(Call& call) {
  if (!call.has("seed")) return Generator(default_seed(call));
  return Generator(std::bit_cast<uint32_t>(static_cast<float>(call.get<double>("seed"))));
}

template <class T, class Draw>
Tensor draw_each(Workspace& workspace, const Shape& shape, DType type, const Draw& draw) {
  HostTensor numbers(type, dtype_of<T>(), shape);
  for (T& number : numbers.elements<T>()) number = draw();
  return from_host(workspace, numbers);
}

// Multiples of 2^-24, which stay below 1 in 32-bit storage.
Tensor uniform_noise(Call& call, const Shape& shape, DType type) {
  Generator generator = generator_for(call);
  return draw_each<double>(call.workspace(), shape, type,
                           [&] { return std::floor(generator.uniform() * 0x1p24) * 0x1p-24; });
}

Tensor uniform(Call& call, const Shape& shape, DType type) {
  const auto low = call.get<double>("low");
  return low + (call.get<double>("high") - low) * uniform_noise(call, shape, type);
}

Tensor normal(Call& call, const Shape& shape, DType type) {
  Generator generator = generator_for(call);
  const Tensor noise =
      draw_each<double>(call.workspace(), shape, type, [&] { return generator.normal(); });
  return call.get<double>("mean") + call.get<double>("scale") * noise;
}

// The "Like" ops take their shape, and by default their type, from an input.
template <Tensor (*kDistribution)(Call&, const Shape&, DType)>
Tensor random_op(Call& call) {
  const bool is_like = call.has_input(0);
  const DType type = type_attribute(call, "dtype", is_like ? call.input(0).type() : DType::Float32);
  require(is_float(type), "cannot draw numbers of type ", type);
  return kDistribution(call, is_like ? call.input(0).shape() : call.get<Ints>("shape"), type);
}

Tensor bernoulli_op(Call& call) {
  const Tensor& p = call.input(0);
  return cast(uniform_noise(call, p.shape(), p.type()) < p,
              type_attribute(call, "dtype", p.type()));
}

// A sample's class is the number of cumulative probabilities that its draw has reached.
Tensor multinomial_op(Call& call) {
  const Tensor& logits = input_of_rank(call, 0, 2);
  const int64_t classes = logits.dim(1);
  require(classes > 0, "shape ", logits.shape(), " has no class to draw");
  const Tensor cumulative = unsqueeze(scan(ReduceOp::Sum, softmax(logits, {1}), 1), {1});
  const Tensors bounds = split(cumulative, 2, {classes - 1, 1});
  const Tensor draws =
      uniform_noise(call, {logits.dim(0), call.get<int64_t>("sample_size"), 1}, logits.type());
  const DType type = type_attribute(call, "dtype", DType::Int32);
  return squeeze(sum(cast(bounds[0] <= draws * bounds[1], type), {2}), {2});
}

// The share of elements to drop. From opset 7 to 11 a node cannot ask for training.
double dropout_ratio(Call& call) {
  const double ratio = call.get("ratio", 0.5);
  if (call.has("is_test")) return call.flag("is_test") ? 0 : ratio;
  if (!call.has_input(2) || read_int(call.input(2)) == 0) return 0;
  return call.has_input(1) ? read_float(call.input(1)) : ratio;
}

bool dropout_is_random(const NodeFacts& node) {
  using enum NodeFacts::Input;
  if (node.opset < 7) return node.attribute("is_test", 0) == 0 && node.attribute("ratio", 0.5) != 0;
  // A seed does not say which generator it is for.
  return node.input(2) == Unknown && node.input(1) != Zero;
}

Values dropout_op(Call& call) {
  const Tensor& x = call.input(0);
  const DType mask_type = call.version() < 10 ? x.type() : DType::Bool;
  const double ratio = dropout_ratio(call);
  require(ratio >= 0 && ratio < 1, "ratio ", ratio, " is out of range [0, 1)");
  if (ratio == 0) {
    call.ignore("seed");  // Nothing is drawn.
    return {x, full(call.workspace(), x.shape(), mask_type, 1)};
  }
  Generator generator(call.has("seed") ? call.get<int64_t>("seed") : default_seed(call));
  const Tensor keep = draw_each<uint8_t>(call.workspace(), x.shape(), DType::Bool,
                                         [&] { return generator.uniform() >= ratio; });
  return {where(keep, x / (1 - ratio), 0), convert(keep, mask_type)};
}

const OpFamily kRandom{
    {"RandomUniform", random_op<uniform>, {.is_random = always_random}},
    {"RandomUniformLike", random_op<uniform>, {.is_random = always_random}},
    {"RandomNormal", random_op<normal>, {.is_random = always_random}},
    {"RandomNormalLike", random_op<normal>, {.is_random = always_random}},
    {"Bernoulli", bernoulli_op, {.is_random = always_random}},
    {"Multinomial", multinomial_op, {.is_random = always_random}},
    {"Dropout", dropout_op, {.is_random = dropout_is_random}},
};

}  // namespace
}  // namespace parity
