#include "cases/input_ranges.h"

#include <algorithm>
#include <set>

#include "core/shape.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

bool passes_values_on(const onnx::NodeProto& node) {
  static const std::set<std::string> ops{"Cast",  "Expand",  "Flatten",   "Identity", "Reshape",
                                         "Slice", "Squeeze", "Transpose", "Unsqueeze"};
  return ops.contains(node.op_type());
}

// The size of the axis that a Gather indexes, where its table's shape is fixed in the file.
std::optional<int64_t> table_size(const onnx::GraphProto& graph, const onnx::NodeProto& gather) {
  const auto table =
      std::ranges::find(graph.initializer(), gather.input(0), &onnx::TensorProto::name);
  if (table == graph.initializer().end()) return std::nullopt;
  const auto* axis = find_attribute(gather, "axis");
  return table->dims(
      static_cast<int>(normalize_axis(axis != nullptr ? axis->i() : 0, table->dims_size())));
}

}  // namespace

std::optional<Range> range_needed_by(const onnx::GraphProto& graph,
                                     const onnx::ValueInfoProto& input) {
  const int type = input.type().tensor_type().elem_type();
  if (type == 0 || type == onnx::TensorProto::BOOL) return std::nullopt;
  const DType element = dtype_from_onnx(type);
  std::set<std::string> carriers{input.name()};
  std::optional<int64_t> rows;
  bool must_be_positive = false;
  for (const auto& node : graph.node()) {
    const auto reads = [&](int i) {
      return i < node.input_size() && carriers.contains(node.input(i));
    };
    const std::string& op = node.op_type();
    if (reads(0) && passes_values_on(node)) carriers.insert(node.output(0));
    must_be_positive |=
        (reads(1) && (op == "Div" || op == "Mod")) ||
        (reads(0) && (op == "Log" || op == "Sqrt" || op == "Pow" || op == "Reciprocal"));
    if (!reads(1) || op != "Gather") continue;
    if (const auto size = table_size(graph, node)) rows = std::min(rows.value_or(*size), *size);
  }
  if (rows && is_integer(element)) {
    return Range{
        0, std::min(static_cast<double>(*rows - 1), static_cast<double>(integer_max(element)))};
  }
  if (!must_be_positive) return std::nullopt;
  return is_integer(element) ? Range{1, 9} : Range{0.5, 1.5};
}

std::optional<Range> usual_range(DType type) {
  if (is_float(type)) return Range{-1, 1};
  if (type == DType::String) return Range{0, 9};
  if (type == DType::Bool || bit_width(type) > 16) return std::nullopt;
  return Range{static_cast<double>(integer_min(type)), static_cast<double>(integer_max(type))};
}

}  // namespace parity
