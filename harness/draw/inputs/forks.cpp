#include "draw/inputs/forks.h"

#include <cfloat>
#include <cmath>

namespace parity {
namespace {

using Forks = std::vector<Fork>;
using Finder = Forks (*)(const Operands&, const HostValue& output);

// In float32, exp() overflows above the first, and is zero below the second.
constexpr double kLargestExpArgument = 89;
constexpr double kLeastExpArgument = -104;

// A value on the threshold itself is on neither side.
double strictly(double gap) { return gap == 0 ? DBL_MIN : gap; }

Fork below(const Extremes& x, double limit, std::string_view side) {
  return {Fork::Kind::Threshold, side, strictly(x.low - limit), limit};
}

Fork above(const Extremes& x, double limit, std::string_view side) {
  return {Fork::Kind::Threshold, side, strictly(limit - x.high), limit};
}

double number_of(const Operands& x, const char* attribute, double otherwise) {
  return x.sets(attribute) ? x.attribute(attribute).f() : otherwise;
}

Forks around(const Operands& x, double limit) {
  const Extremes span = x.span(0);
  return {below(span, limit, "a value below its bend"),
          above(span, limit, "a value above its bend")};
}

Forks clamped(const Operands& x, double least, double most) {
  const Extremes span = x.span(0);
  Forks forks;
  if (least > -FLT_MAX) forks.push_back(below(span, least, "a value below its lower limit"));
  if (most < FLT_MAX) forks.push_back(above(span, most, "a value above its upper limit"));
  return forks;
}

Forks clip_forks(const Operands& x, const HostValue& /*output*/) {
  const auto limit = [&](size_t input, const char* attribute, double none) {
    if (!x.has(input)) return number_of(x, attribute, none);
    return x.span(input).has_infinity ? none : x.span(input).low;
  };
  return clamped(x, limit(1, "min", -INFINITY), limit(2, "max", INFINITY));
}

Forks hard_sigmoid_forks(const Operands& x, const HostValue& /*output*/) {
  const double slope = x.is({"HardSwish"}) ? 1.0 / 6 : number_of(x, "alpha", 0.2);
  const double offset = number_of(x, "beta", 0.5);
  return slope > 0 ? clamped(x, -offset / slope, (1 - offset) / slope) : Forks();
}

Forks saturation_forks(const Operands& /*x*/, const HostValue& output) {
  const DType type = output.tensor().type();
  if (!is_integer(type)) return {};
  const Extremes codes = extremes_of(output);
  return {{Fork::Kind::Threshold, "its lowest code",
           codes.low - static_cast<double>(integer_min(type))},
          {Fork::Kind::Threshold, "its highest code",
           static_cast<double>(integer_max(type)) - codes.high}};
}

std::optional<double> threshold_in(const Operands& x) {
  for (const size_t input : {1, 0}) {
    if (x[input].size() == 1) return x.span(input).low;
  }
  return std::nullopt;
}

Forks larger_forks(const Operands& x, const HostValue& /*output*/) {
  if (x.inputs.size() != 2 || !x.has(1)) return {};
  const Extremes a = x.span(0);
  const Extremes b = x.span(1);
  // Such a limit only keeps an infinite mask finite.
  if (std::max(a.magnitude(), b.magnitude()) >= FLT_MAX) return {};
  return {{Fork::Kind::Threshold, "its first input as the larger", strictly(b.low - a.high),
           threshold_in(x)},
          {Fork::Kind::Threshold, "its second input as the larger", strictly(a.low - b.high),
           threshold_in(x)}};
}

Forks comparison_forks(const Operands& x, const HostValue& output) {
  if (x[0].type() == DType::String) return {};
  const Extremes a = x.span(0);
  const Extremes b = x.span(1);
  const Extremes truths = extremes_of(output);
  const double distance = strictly(std::max({a.low - b.high, b.low - a.high, 0.0}));
  return {
      {Fork::Kind::Threshold, "a true result", truths.high > 0 ? 0 : distance, threshold_in(x)},
      {Fork::Kind::Threshold, "a false result", truths.has_zero ? 0 : distance, threshold_in(x)}};
}

Forks condition_forks(const Operands& x, const HostValue& /*output*/) {
  const Extremes truths = x.span(0);
  if (x.is({"If"}))
    return {{Fork::Kind::Branch, "the then branch", 1 - truths.high},
            {Fork::Kind::Branch, "the else branch", truths.low}};
  return {{Fork::Kind::Threshold, "a true condition", 1 - truths.high},
          {Fork::Kind::Threshold, "a false condition", truths.low}};
}

Forks softmax_forks(const Operands& x, const HostValue& /*output*/) {
  const Extremes span = x.span(0);
  return {{Fork::Kind::Hazard, "a logit that overflows exp", kLargestExpArgument - span.high},
          {Fork::Kind::Hazard, "logits that all underflow exp", span.high - kLeastExpArgument}};
}

Forks exponential_forks(const Operands& x, const HostValue& /*output*/) {
  const Extremes span = x.span(0);
  return {{Fork::Kind::Hazard, "a value that overflows exp", kLargestExpArgument - span.high},
          {Fork::Kind::Hazard, "a value that underflows exp", span.low - kLeastExpArgument}};
}

Forks missing_forks(const Operands& x, const HostValue& /*output*/) {
  if (!is_float(x[0].type())) return {};
  return {{Fork::Kind::Missing, "a missing value", x.span(0).has_nan ? 0.0 : 1.0}};
}

// A band, as of a sliding window, does nothing to a matrix that is smaller than its offset.
Forks band_forks(const Operands& x, const HostValue& /*output*/) {
  const Shape& shape = x[0].shape();
  if (!x.has(1) || shape.size() < 2) return {};
  const double offset = x.span(1).low;
  const auto size = static_cast<double>(shape[shape.size() - (offset < 0 ? 2 : 1)]);
  if (std::abs(offset) <= 1) return {};
  return {{Fork::Kind::Threshold, "a matrix that its diagonal crosses",
           strictly(std::abs(offset) - size)}};
}

const std::map<std::string_view, Finder>& finders() {
  static const auto kFinders = [] {
    std::map<std::string_view, Finder> all;
    const auto add = [&](std::initializer_list<std::string_view> ops, Finder finder) {
      for (const std::string_view op : ops) all[op] = finder;
    };
    add({"Relu", "LeakyRelu", "PRelu", "Elu", "Selu", "Celu", "Abs", "Sign"},
        [](const Operands& x, const HostValue&) { return around(x, 0); });
    add({"ThresholdedRelu"},
        [](const Operands& x, const HostValue&) { return around(x, number_of(x, "alpha", 1)); });
    add({"ai.onnx.ml.Binarizer"}, [](const Operands& x, const HostValue&) {
      return around(x, number_of(x, "threshold", 0));
    });
    add({"Shrink"}, [](const Operands& x, const HostValue&) {
      return clamped(x, -number_of(x, "lambd", 0.5), number_of(x, "lambd", 0.5));
    });
    add({"Clip"}, clip_forks);
    add({"HardSigmoid", "HardSwish"}, hard_sigmoid_forks);
    add({"QuantizeLinear"}, saturation_forks);
    add({"Min", "Max"}, larger_forks);
    add({"Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"}, comparison_forks);
    add({"If", "Where"}, condition_forks);
    add({"Softmax", "LogSoftmax", "ReduceLogSumExp", "SoftmaxCrossEntropyLoss"}, softmax_forks);
    add({"Sigmoid", "Tanh", "Softplus", "Mish", "Gelu", "Swish"}, exponential_forks);
    add({"IsNaN", "ai.onnx.ml.Imputer", "ai.onnx.ml.TreeEnsemble",
         "ai.onnx.ml.TreeEnsembleRegressor", "ai.onnx.ml.TreeEnsembleClassifier"},
        missing_forks);
    add({"Trilu"}, band_forks);
    return all;
  }();
  return kFinders;
}

}  // namespace

bool has_forks(const Node& node) { return finders().contains(node.ref.op); }

std::vector<Fork> forks_of(const Operands& x, const HostValue& first_output) {
  if (!x.has(0) || x[0].size() == 0) return {};
  return finders().at(x.node.ref.op)(x, first_output);
}

}  // namespace parity
