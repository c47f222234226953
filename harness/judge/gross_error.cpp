#include "judge/gross_error.h"

#include <cmath>

#include "core/float_format.h"
#include "graph/proto_names.h"
#include "judge/judge.h"
#include "judge/numbers.h"
#include "judge/rough_rule.h"
#include "model/facts.h"
#include "model/traits.h"

namespace parity {
namespace {

double largest_magnitude(const HostTensor& x) {
  double largest = 0;
  for (const double value : x.values<double>()) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

bool requantizes(const Part& part) {
  return std::ranges::any_of(facts_of(part.proto()).ops, [](const std::string& op) {
    return op.find("uantize") != std::string::npos || op.find("QLinear") != std::string::npos ||
           op.ends_with("NBits");
  });
}

// The coarsest step by which the value was last quantised, or may be by a runtime, as a float.
double step_before(const Part& part, const std::string& name) {
  constexpr double kStepOfAByte = 1.0 / 127;
  const int position = part.maker_of(name);
  if (position < 0) return 0;
  const onnx::NodeProto& maker = part.graph().node(position);
  const auto size_of = [&](int input) {
    return largest_magnitude(part.tensor(maker.input(input)));
  };
  if (maker.op_type() == "DequantizeLinear" || maker.op_type() == "QuantizeLinear")
    return std::max(size_of(1), step_before(part, maker.input(0)));
  // Beside one quantised factor, a runtime may quantise the other too.
  if (std::ranges::count(Names{"MatMul", "Gemm", "Conv", "ConvTranspose"}, maker.op_type()) > 0)
    return kStepOfAByte * size_of(0) * size_of(1);
  const bool hands_on = maker.input_size() > 0 && traits_of(maker).data != DataFlow::Computed;
  return hands_on ? step_before(part, maker.input(0)) : 0;
}

// The same in the output's own units.
double step_of(const Part& part, const std::string& output) {
  const double step = step_before(part, output);
  if (is_float(part.tensor(output).type())) return step;
  const onnx::NodeProto& maker = part.graph().node(part.maker_of(output));
  return maker.op_type() == "QuantizeLinear" ? step / largest_magnitude(part.tensor(maker.input(1)))
                                             : 1;
}

// A runtime may keep a 16-bit value in f32 on one path and round it on another, and the last node
// may cancel all but that difference.
double rounding_of_narrow_operands(const Part& part, const std::string& output) {
  double largest = 0;
  for (const std::string& name : part.graph().node(part.maker_of(output)).input()) {
    if (name.empty() || !part.values.at(name).is_tensor()) continue;
    const HostTensor& x = part.tensor(name);
    if (is_narrow_float(x.type()) && bit_width(x.type()) == 16)
      largest = std::max(largest,
                         kGrossNarrowPlaces * unit_in_last_place(largest_magnitude(x), x.type()));
  }
  return largest;
}

}  // namespace

Margin margin_of_error(const Part& part, const HostValues& got, const HostValues& wants,
                       const Rules& all) {
  Margin margin = Margin::Doubtful;
  for (size_t i = 0; i < got.size(); ++i) {
    Rules rules = all;
    rules.outputs = {all.outputs[i]};
    const Judgement bounded = compare_outputs({got[i]}, {wants[i]}, rules);
    if (bounded.matches()) continue;
    const Difference& difference = bounded.differences.front();
    if (difference.drift) continue;
    if (!difference.elements || difference.type == DType::String) return Margin::Gross;
    const HostTensor& want = wants[i].tensor();
    if (requantizes(part)) {
      const double least = std::max(kGrossQuantizationSteps * step_of(part, rules.outputs[0].name),
                                    kGrossShareOfQuantizedRange * largest_magnitude(want));
      if (largest_gap(got[i], want) <= least) continue;
    }
    if (!is_float(want.type())) return Margin::Gross;
    if (largest_gap(got[i], want) <= rounding_of_narrow_operands(part, rules.outputs[0].name))
      continue;
    rules.outputs[0].bounds.reset();
    rules.accuracy = {.share_of_size = share_of_size_for(part.proto(), rules.precision)};
    if (bounded.error_ratio < kGrossMultipleOfBounds) continue;
    if (!compare_outputs({got[i]}, {wants[i]}, rules).values_match()) return Margin::Gross;
    margin = Margin::Inexact;
  }
  return margin;
}

}  // namespace parity
