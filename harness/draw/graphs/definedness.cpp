#include "draw/graphs/definedness.h"

#include <cmath>
#include <numeric>

#include "draw/graphs/conditioning.h"

namespace parity {
namespace {

constexpr int64_t kMostElementsOfAValue = int64_t{1} << 18;
constexpr int64_t kMostGrowth = int64_t{1} << 15;

// All that an op on integers may compute, partial results too.
std::optional<Extremes> reach_of_arithmetic(const Operands& x) {
  const Extremes a = x.span(0);
  const Extremes b = x.span(1);
  const auto count = static_cast<double>(x[0].size());
  const auto up_to = [&](double most) {
    return Extremes{a.low < 0 || b.low < 0 ? -most : 0, most};
  };
  if (x.is({"Add"})) return Extremes{a.low + b.low, a.high + b.high};
  if (x.is({"Sub"})) return Extremes{a.low - b.high, a.high - b.low};
  if (x.is({"Neg", "Abs", "Div", "Mod"})) return up_to(a.magnitude());
  if (x.is({"Mul", "PRelu"})) return up_to(a.magnitude() * b.magnitude());
  if (x.is({"Pow"})) return up_to(std::pow(a.magnitude(), b.high));
  if (x.is({"ReduceSum", "ReduceL1", "CumSum"})) return Extremes{count * a.low, count * a.high};
  if (x.is({"ReduceSumSquare"})) return Extremes{0, count * a.magnitude() * a.magnitude()};
  if (x.is({"ReduceProd", "CumProd"})) return up_to(std::pow(a.magnitude(), count));
  if (x.is({"MatMul", "Gemm", "Einsum"}))
    return up_to(count * (a.magnitude() + 1) * (b.magnitude() + 1) * (x.span(2).magnitude() + 1));
  if (x.node.traits().needs_distinct_indices && x.sets("reduction"))
    return up_to(std::pow(a.magnitude() + x.span(2).magnitude() + 1, x[2].size() + 1));
  return std::nullopt;
}

bool holds_all_of(DType type, const Extremes& span) {
  constexpr double kLargestExact = 0x1p53;
  return span.magnitude() < kLargestExact && span.low >= static_cast<double>(integer_min(type)) &&
         span.high <= static_cast<double>(integer_max(type));
}

void check_integers(const Operands& x) {
  if (const auto reach = reach_of_arithmetic(x))
    x.require_that(holds_all_of(x[0].type(), *reach), "an integer may overflow");
  const bool interpolates =
      x.is({"Resize", "Upsample"}) && x.sets("mode") && x.attribute("mode").s() != "nearest";
  const bool has_fractions = x.is({"ReduceMean", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp",
                                   "Erf", "Shrink", "GridSample"}) ||
                             (x.is({"Gemm"}) && (x.sets("alpha") || x.sets("beta"))) ||
                             (x.is({"Pow"}) && (is_float(x[1].type()) || x.span(1).low < 0));
  x.require_that(!interpolates && !has_fractions, "the spec does not say how an integer rounds");
  if (x.is({"BitShift"}))
    x.require_that(x.span(1).low >= 0 && x.span(1).high < bit_width(x[0].type()), "a long shift");
}

void check_indices_are_distinct(const Operands& x) {
  const Shape& shape = x[1].shape();
  const Ints indices = x[1].values<int64_t>();
  const bool has_tuples = x.is({"ScatterND"});
  std::set<Ints> targets;
  const int64_t width = has_tuples && !shape.empty() ? std::max<int64_t>(shape.back(), 1) : 1;
  const auto from_front = [&](int64_t index, int64_t axis) {
    return index < 0 ? index + x[0].shape().at(axis) : index;
  };
  for (int64_t first = 0; first < std::ssize(indices); first += width) {
    Ints target{indices[first]};
    if (has_tuples) {
      target.clear();
      for (int64_t axis = 0; axis < width; ++axis)
        target.push_back(from_front(indices[first + axis], axis));
    } else if (x.is({"Scatter", "ScatterElements"})) {
      const int64_t axis = normalize_axis(x.attribute("axis").i(), std::ssize(shape));
      target = with_dim(unravel(first, shape), axis, from_front(indices[first], axis));
    }
    x.require_that(targets.insert(target).second, "an index repeats");
  }
}

void check_windows(const Operands& x) {
  x.require_that(x[0].size() > 0 && x[0].shape().size() > 2, "a window over nothing");
  const bool pads_itself = x.sets("auto_pad") && x.attribute("auto_pad").s() != "NOTSET";
  x.require_that(!pads_itself || (!x.sets("pads") && x.attribute("ceil_mode").i() == 0),
                 "auto_pad beside explicit padding");
  const Ints kernel = x.ints("kernel_shape");
  const Ints pads = x.ints("pads");
  if (pads_itself && x.attribute("auto_pad").s() != "VALID") {
    const bool is_pool = x.node.ref.op.ends_with("Pool");
    const Shape window = is_pool ? kernel : sub_shape(x[x.is({"QLinearConv"}) ? 3 : 1].shape(), 2);
    const Ints strides = x.ints("strides");
    for (size_t i = 0; i < std::min(strides.size(), window.size()); ++i)
      x.require_that(strides[i] <= window[i], "SAME may need negative padding");
  }
  if (!x.is({"MaxPool", "AveragePool", "LpPool"}) || kernel.empty()) return;
  for (size_t i = 0; i < pads.size(); ++i)
    x.require_that(pads[i] < kernel[i % kernel.size()], "a window may hold padding alone");
  const Ints dilations = x.sets("dilations") ? x.ints("dilations") : Ints(kernel.size(), 1);
  // The spec defines this one. But ONNX Runtime and ONNX's evaluator are both wrong, at times in
  // the same way, and would then convict a right backend.
  const bool pads_start = pads_itself && x.attribute("auto_pad").s() == "SAME_LOWER";
  x.require_that(!x.is({"MaxPool"}) || !pads_start ||
                     std::ranges::count(dilations, 1) == std::ssize(dilations),
                 "no witness is right on a dilated MaxPool with SAME_LOWER");
  for (size_t i = 0; i < kernel.size() && !pads_itself; ++i) {
    const int64_t padding = pads.empty() ? 0 : pads.at(i) + pads.at(i + kernel.size());
    x.require_that((kernel[i] - 1) * dilations.at(i) < x[0].shape().at(i + 2) + padding,
                   "the window is larger than the input");
  }
  if (x.node.outputs.size() < 2) return;
  const Floats values = x[0].values<double>();
  x.require_that(std::set(values.begin(), values.end()).size() == values.size(),
                 "the spec does not say which of two equal maxima has its index given");
}

void check_padding(const Operands& x) {
  if (!x.sets("mode") || x.attribute("mode").s() == "constant" || x[0].shape().empty()) return;
  const Ints pads = x.has(1) ? x[1].values<int64_t>() : x.ints("pads");
  const Axes axes = x.has(3) ? x[3].values<int64_t>() : axis_range(0, std::ssize(x[0].shape()));
  for (size_t i = 0; i < pads.size() && !axes.empty(); ++i) {
    const int64_t size =
        x[0].shape()[normalize_axis(axes[i % axes.size()], std::ssize(x[0].shape()))];
    x.require_that(pads[i] >= 0 && pads[i] < size, "copied padding that crops, or is too long");
  }
}

void check_growth(const Operands& x) {
  double growth = 1;
  for (size_t i = 0; i < x.inputs.size(); ++i) {
    if (!x.has(i) || !x.node.traits().shaping_inputs.contains(static_cast<int>(i))) continue;
    for (const double size : x[i].values<double>()) growth *= std::max(1.0, std::abs(size));
  }
  x.require_that(growth <= kMostGrowth, "the result may be too large");
}

void check_single_ops(const Operands& x) {
  constexpr int kFirstClipWithCrossedLimits = 13;
  constexpr int kFirstDropoutWithAMaskAtInference = 12;
  const auto number = [&](size_t input) { return x.span(input).high; };
  if (x.is({"Range"})) {
    x.require_that(std::abs(number(1) - number(0)) < kMostGrowth * std::abs(number(2)),
                   "the result may be too large");
  } else if (x.is({"MelWeightMatrix"})) {
    x.require_that(0 <= number(3) && number(3) < number(4) && number(4) <= number(2) / 2,
                   "its edges are out of order");
  } else if (x.is({"Dropout"}) && x.node.version < kFirstDropoutWithAMaskAtInference) {
    x.require_that(x.node.outputs.size() == 1, "the spec does not say what the mask holds");
  } else if (x.is({"StringSplit"})) {
    x.require_that(std::ranges::count(x[0].strings(), "") == 0,
                   "the spec does not say what parts nothing has");
  } else if (x.is({"Loop"})) {
    x.require_that(x.span(0).low >= 0, "a negative count of trips");
  } else if (x.is({"Clip"}) && x.node.version < kFirstClipWithCrossedLimits) {
    const auto limit = [&](size_t input, const char* name, double otherwise) {
      return x.has(input) ? number(input) : x.sets(name) ? x.attribute(name).f() : otherwise;
    };
    x.require_that(limit(1, "min", -INFINITY) <= limit(2, "max", INFINITY), "its limits cross");
  } else if (x.is({"GroupQueryAttention"})) {
    x.require_that(x.span(5).low + 1 == number(6),
                   "its definition does not say what padding holds");
  } else if (x.is({"Squeeze"}) && x.has(1)) {
    x.require_that(x[1].size() > 0, "the spec does not say what no axes mean");
  } else if (x.is({"Gelu"}) && x[0].type() == DType::Float64) {
    x.require_that(x.attribute("approximate").s() != "tanh",
                   "the spec's formula and its function body differ in the ninth place");
  }
}

void check_cast(const Operands& x, const HostTensor& result) {
  const DType from = x[0].type();
  const DType to = result.type();
  x.require_that((from == DType::String) == (to == DType::String), "a cast of text");
  if (!is_float(from) || !is_integer(to)) return;
  const Extremes span = x.span(0);
  x.require_that(bit_width(to) >= 8 && !span.has_infinity && holds_all_of(to, span),
                 "a float is out of the integer's range");
}

// IEEE 754 says what these make of NaN and infinities, in any order of work.
bool follows_ieee(const Operands& x) {
  const bool casts_to_float = x.is({"Cast"}) && x.attribute("to").i() == onnx::TensorProto::DOUBLE;
  return casts_to_float || x.node.traits().reads_shape_alone ||
         x.is({"Abs",         "Add",
               "Ceil",        "Concat",
               "Cos",         "Div",
               "Equal",       "Exp",
               "Expand",      "Flatten",
               "Floor",       "Gather",
               "Greater",     "GreaterOrEqual",
               "Identity",    "IsInf",
               "IsNaN",       "Less",
               "LessOrEqual", "Log",
               "Mul",         "Neg",
               "Reciprocal",  "ReduceMean",
               "ReduceSum",   "Reshape",
               "Round",       "Sigmoid",
               "Sin",         "Slice",
               "Split",       "Sqrt",
               "Squeeze",     "Sub",
               "Sum",         "Tanh",
               "Tile",        "Transpose",
               "Unsqueeze",   "Where"});
}

void check_operands(const Operands& x) {
  if (is_integer(x[0].type())) check_integers(x);
  if (x.is({"Div", "Mod", "QuantizeLinear"}))
    x.require_that(!x.span(1).has_zero, "a divisor is zero");
  const bool is_reduced = x.sets("reduction") && x.attribute("reduction").s() != "none";
  if (x.node.traits().needs_distinct_indices && x.has(1) && !is_reduced)
    check_indices_are_distinct(x);
  if (x.has_windows()) check_windows(x);
  if (x.is({"Pad"})) check_padding(x);
}

}  // namespace

bool may_be_open(const Node& node, DType first_input) {
  const std::vector<HostValue> none;
  const Operands x{node, none};
  if (x.is({"Cast", "CastLike"})) return is_float(first_input);
  return (is_integer(first_input) && node.traits().data == DataFlow::Computed &&
          bit_width(first_input) > 8) ||
         node.traits().needs_distinct_indices || x.is({"Mod", "Pad", "QuantizeLinear"}) ||
         (x.has_windows() && node.ref.op.ends_with("Pool"));
}

void require_one_right_answer(const Node& node, const std::vector<HostValue>& inputs,
                              const HostValue& first_output) {
  const Operands x{node, inputs};
  check_operands(x);
  if (x.is({"Cast", "CastLike"})) check_cast(x, first_output.tensor());
}

void require_defined_inputs(const Node& node, const std::vector<HostValue>& inputs) {
  const Operands x{node, inputs};
  x.require_that(follows_ieee(x) || !extremes_of(HostValue::of_sequence(inputs)).has_nan,
                 "an input holds NaN");
  if (!x.has(0)) return;
  require_proper_forms(x);
  check_operands(x);
  if (is_float(x[0].type())) require_well_conditioned(x);
  if (x.is({"DynamicQuantizeLinear"}))
    x.require_that(!x.span(0).has_infinity, "an infinite range has no zero point");
  if (x.is({"TopK"}) && x.sets("sorted"))
    x.require_that(x.attribute("sorted").i() == 1, "any order is right");
  if (!x.is({"Slice", "Reshape", "Split", "NonZero", "Unique", "NonMaxSuppression", "Range"}))
    check_growth(x);
  check_single_ops(x);
}

void require_defined_outputs(const Node& node, const std::vector<HostValue>& inputs,
                             const std::vector<HostValue>& outputs) {
  const Operands x{node, inputs};
  const HostValue results = HostValue::of_sequence(outputs);
  results.for_each_tensor([&](const HostTensor& result) {
    x.require_that(result.size() <= kMostElementsOfAValue, "the result is too large");
  });
  const Extremes made = extremes_of(results);
  if ((made.has_nan || made.has_infinity) && follows_ieee(x) &&
      made.magnitude() <= kLargestComputedFloat) {
    const Extremes given = extremes_of(HostValue::of_sequence(inputs));
    if (given.has_nan || given.has_infinity) return;
  }
  x.require_that(!made.has_nan, "the result holds NaN");
  if (!x.has(0) || !outputs[0].is_tensor() || !subgraphs_of(*node.proto).empty()) return;
  const HostTensor& result = outputs[0].tensor();
  if (x.has_windows()) x.require_that(result.size() > 0, "the window is larger than the input");
  if (x.is({"Cast", "CastLike"})) check_cast(x, result);
  if (is_float(result.type()) && (made.has_infinity || made.magnitude() > kLargestComputedFloat)) {
    const Extremes given = extremes_of(HostValue::of_sequence(inputs));
    const bool is_a_mask = node.traits().data != DataFlow::Computed || x.is({"Add", "Mul"});
    x.require_that(is_a_mask && (given.has_infinity || !made.has_infinity) &&
                       made.magnitude() <= std::max(given.magnitude(), kLargestComputedFloat),
                   "the result is too far from zero");
  }
  if (x.is({"MeanVarianceNormalization"})) {
    const Floats y = result.values<double>();
    x.require_that(std::inner_product(y.begin(), y.end(), y.begin(), 0.0) >=
                       0.999 * static_cast<double>(y.size()),
                   "a variance is zero");
  }
  const bool fills_from_nothing = x[0].size() == 0 && result.size() > 0;
  x.require_that(!fills_from_nothing || node.traits().reads_shape_alone ||
                     x.is({"ReduceSum", "MatMul", "Gemm", "Concat", "Pad", "ConstantOfShape"}),
                 "the spec does not say what it makes of no elements");
}

}  // namespace parity
