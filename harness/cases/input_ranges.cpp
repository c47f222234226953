#include "cases/input_ranges.h"

#include <algorithm>
#include <set>

#include "core/shape.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

// What the readers of one input need of it, in subgraphs too.
class Needs {
 public:
  Needs(const onnx::GraphProto& graph, const std::string& input) : carriers_{input} {
    follow(graph);
  }

  std::optional<int64_t> rows;
  bool must_be_positive = false;

 private:
  void follow(const onnx::GraphProto& graph) {
    scopes_.push_back(&graph);
    for (const auto& node : graph.node()) {
      for (const onnx::GraphProto* inner : subgraphs_of(node)) follow(*inner);
      for (int i = 0; i < node.input_size(); ++i) {
        if (carriers_.contains(node.input(i))) note(node, i);
      }
    }
    scopes_.pop_back();
  }

  void note(const onnx::NodeProto& node, int position) {
    const OpTraits& traits = traits_of(node);
    if (position == 0 && traits.data >= DataFlow::PassedOn) carriers_.insert(node.output(0));
    must_be_positive |= traits.positive_inputs.contains(position);
    if (!traits.index_inputs.contains(position)) return;
    if (const auto size = table_size(node)) rows = std::min(rows.value_or(*size), *size);
  }

  // The size of the axis that a node indexes, where its table's shape is fixed in the file.
  std::optional<int64_t> table_size(const onnx::NodeProto& node) const {
    for (const onnx::GraphProto* graph : scopes_) {
      const auto table =
          std::ranges::find(graph->initializer(), node.input(0), &onnx::TensorProto::name);
      if (table == graph->initializer().end()) continue;
      const auto* axis = find_attribute(node, "axis");
      return table->dims(
          static_cast<int>(normalize_axis(axis != nullptr ? axis->i() : 0, table->dims_size())));
    }
    return std::nullopt;
  }

  std::set<std::string> carriers_;
  std::vector<const onnx::GraphProto*> scopes_;
};

}  // namespace

std::optional<int64_t> rows_indexed_by(const onnx::GraphProto& graph,
                                       const onnx::ValueInfoProto& input) {
  return Needs(graph, input.name()).rows;
}

std::optional<Range> range_needed_by(const onnx::GraphProto& graph,
                                     const onnx::ValueInfoProto& input) {
  const int type = input.type().tensor_type().elem_type();
  if (type == 0 || type == onnx::TensorProto::BOOL) return std::nullopt;
  const DType element = dtype_from_onnx(type);
  const Needs needs(graph, input.name());
  if (needs.rows && is_integer(element)) {
    return Range{0, std::min(static_cast<double>(*needs.rows - 1),
                             static_cast<double>(integer_max(element)))};
  }
  if (!needs.must_be_positive) return std::nullopt;
  return is_integer(element) ? Range{1, 9} : Range{0.5, 1.5};
}

std::optional<Range> usual_range(DType type) {
  if (is_float(type)) return Range{-1, 1};
  if (type == DType::String) return Range{0, 9};
  if (type == DType::Bool || bit_width(type) > 16) return std::nullopt;
  return Range{static_cast<double>(integer_min(type)), static_cast<double>(integer_max(type))};
}

}  // namespace parity
