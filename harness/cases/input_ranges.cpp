#include "cases/input_ranges.h"

#include <algorithm>
#include <set>

#include "core/shape.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

// The size of the axis that a node indexes, where its table's shape is fixed in the file.
std::optional<int64_t> table_size(const onnx::GraphProto& graph, const onnx::NodeProto& node) {
  const auto table =
      std::ranges::find(graph.initializer(), node.input(0), &onnx::TensorProto::name);
  if (table == graph.initializer().end()) return std::nullopt;
  const auto* axis = find_attribute(node, "axis");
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
    const OpTraits& traits = traits_of(node);
    for (int i = 0; i < node.input_size(); ++i) {
      if (!carriers.contains(node.input(i))) continue;
      if (i == 0 && traits.data >= DataFlow::PassedOn) carriers.insert(node.output(0));
      must_be_positive |= traits.positive_inputs.contains(i);
      if (!traits.index_inputs.contains(i)) continue;
      if (const auto size = table_size(graph, node)) rows = std::min(rows.value_or(*size), *size);
    }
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
