#include "hunt/near_ties.h"

#include <cmath>

#include "cases/traits.h"
#include "core/float_format.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

constexpr double kNearPlaces = 8;

bool is_computed_float(const Draft& draft, const std::string& name) {
  const int position = name.empty() ? -1 : draft.maker_of(name);
  if (position < 0 || !draft.values.at(name).is_tensor() || !is_float(draft.tensor(name).type()))
    return false;
  const onnx::NodeProto& maker = draft.graph().node(position);
  return traits_of(maker).data == DataFlow::Computed ||
         std::ranges::any_of(maker.input(),
                             [&](const auto& input) { return is_computed_float(draft, input); });
}

bool tests_for_zero(const Draft& draft, const onnx::NodeProto& node) {
  const std::string& op = node.op_type();
  return op == "NonZero" || op == "Sign" ||
         ((op == "Cast" || op == "CastLike") && draft.tensor(node.output(0)).type() == DType::Bool);
}

bool orders_values(const onnx::NodeProto& node) {
  static const std::set<std::string> ops{"ArgMax",         "ArgMin",  "Equal", "Greater",
                                         "GreaterOrEqual", "Hardmax", "Less",  "LessOrEqual",
                                         "TopK",           "Unique"};
  return ops.contains(node.op_type()) || (node.op_type() == "MaxPool" && node.output_size() > 1);
}

bool meets_a_near_tie(const Draft& draft, const onnx::NodeProto& node) {
  const bool is_against_zero = tests_for_zero(draft, node);
  if (!is_against_zero && !orders_values(node)) return false;
  std::vector<double> values;
  double gap = 0;
  for (const std::string& name : node.input()) {
    if (name.empty() || !is_float(draft.tensor(name).type())) continue;
    const HostTensor& x = draft.tensor(name);
    // What cancels to nothing came from terms of about this size.
    double size = 1;
    for (const double value : x.values<double>()) {
      if (!std::isfinite(value)) continue;
      values.push_back(value);
      size = std::max(size, std::abs(value));
    }
    const DType worked_in = x.type() == DType::Float64 ? DType::Float32 : x.type();
    if (is_computed_float(draft, name))
      gap = std::max(gap, kNearPlaces * unit_in_last_place(size, worked_in));
  }
  if (is_against_zero)
    return std::ranges::any_of(values, [&](double value) { return std::abs(value) < gap; });
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values, [&](double a, double b) { return b - a < gap; }) !=
         values.end();
}

}  // namespace

std::set<std::string> decided_by_near_ties(const Draft& draft) {
  std::set<std::string> decided;
  const auto is_decided = [&](const std::string& name) { return decided.contains(name); };
  for (const onnx::NodeProto& node : draft.graph().node()) {
    if (std::ranges::any_of(names_read_by(node), is_decided) || meets_a_near_tie(draft, node))
      decided.insert(node.output().begin(), node.output().end());
    decided.erase("");
  }
  return decided;
}

}  // namespace parity
