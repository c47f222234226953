#include "hunt/gross_error.h"

#include <cmath>

#include "bounds/bounds.h"
#include "cases/facts.h"
#include "cases/traits.h"
#include "core/float_format.h"
#include "graph/proto_names.h"
#include "hunt/near_ties.h"
#include "triage/rounding.h"

namespace parity {
namespace {

constexpr double kGrossMultipleOfBounds = 16;
// A fused integer kernel may round once where the model rounds twice, and looks functions up in
// tables.
constexpr double kGrossQuantizationSteps = 2.5;
constexpr double kGrossShareOfQuantizedRange = 0.05;

double largest_magnitude(const HostTensor& x) {
  double largest = 0;
  for (const double value : x.values<double>()) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

bool requantizes(const Draft& draft) {
  return std::ranges::any_of(facts_of(draft.model).ops, [](const std::string& op) {
    return op.find("uantize") != std::string::npos || op.find("QLinear") != std::string::npos ||
           op.ends_with("NBits");
  });
}

// The coarsest step by which the value was last quantised, or may be by a runtime, as a float.
double step_before(const Draft& draft, const std::string& name) {
  constexpr double kStepOfAByte = 1.0 / 127;
  const int position = draft.maker_of(name);
  if (position < 0) return 0;
  const onnx::NodeProto& maker = draft.graph().node(position);
  const auto size_of = [&](int input) {
    return largest_magnitude(draft.tensor(maker.input(input)));
  };
  if (maker.op_type() == "DequantizeLinear" || maker.op_type() == "QuantizeLinear")
    return std::max(size_of(1), step_before(draft, maker.input(0)));
  // Beside one quantised factor, a runtime may quantise the other too.
  if (std::ranges::count(Names{"MatMul", "Gemm", "Conv", "ConvTranspose"}, maker.op_type()) > 0)
    return kStepOfAByte * size_of(0) * size_of(1);
  const bool hands_on = maker.input_size() > 0 && traits_of(maker).data != DataFlow::Computed;
  return hands_on ? step_before(draft, maker.input(0)) : 0;
}

// The same in the output's own units.
double step_of(const Draft& draft, const std::string& output) {
  const double step = step_before(draft, output);
  if (is_float(draft.tensor(output).type())) return step;
  const onnx::NodeProto& maker = draft.graph().node(draft.maker_of(output));
  return maker.op_type() == "QuantizeLinear"
             ? step / largest_magnitude(draft.tensor(maker.input(1)))
             : 1;
}

// A runtime may keep a 16-bit value in f32 on one path and round it on another, and the last node
// may cancel all but that difference.
double rounding_of_narrow_operands(const Draft& draft, const std::string& output) {
  constexpr double kPlaces = 4;
  double largest = 0;
  for (const std::string& name : draft.graph().node(draft.maker_of(output)).input()) {
    if (name.empty() || !draft.values.at(name).is_tensor()) continue;
    const HostTensor& x = draft.tensor(name);
    if (is_narrow_float(x.type()) && bit_width(x.type()) == 16)
      largest = std::max(largest, kPlaces * unit_in_last_place(largest_magnitude(x), x.type()));
  }
  return largest;
}

}  // namespace

bool is_gross_error(const Draft& draft, const std::vector<HostValue>& got, const Cut& cut) {
  const std::set<std::string> open = decided_by_near_ties(draft);
  Rules all = cut.rules;
  // Many runtimes work out float64 in f32, or hold its constants so.
  if (facts_of(draft.model).has_type("float64") && needs_bounds(all))
    all = with_bounds(all, compute_bounds(cut.model, cut.feeds, {all.precision, true}));
  for (size_t i = 0; i < got.size(); ++i) {
    if (open.contains(all.outputs[i].name)) continue;
    Rules rules = all;
    rules.outputs = {all.outputs[i]};
    const Comparison bounded = compare_outputs({got[i]}, {cut.want[i]}, rules);
    if (bounded.matches()) continue;
    const Difference& difference = bounded.differences.front();
    if (!difference.elements || difference.type == DType::String) return true;
    const HostTensor& want = cut.want[i].tensor();
    if (requantizes(draft)) {
      const double least = std::max(kGrossQuantizationSteps * step_of(draft, rules.outputs[0].name),
                                    kGrossShareOfQuantizedRange * largest_magnitude(want));
      if (largest_gap(got[i], want) <= least) continue;
    }
    if (!is_float(want.type())) return true;
    if (largest_gap(got[i], want) <= rounding_of_narrow_operands(draft, rules.outputs[0].name))
      continue;
    rules.outputs[0].bounds.reset();
    rules.accuracy = {.share_of_size = share_of_size_for(draft.model, rules.precision)};
    if (bounded.worst_ratio >= kGrossMultipleOfBounds &&
        !compare_outputs({got[i]}, {cut.want[i]}, rules).values_match())
      return true;
  }
  return false;
}

}  // namespace parity
