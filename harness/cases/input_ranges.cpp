#include "cases/input_ranges.h"

#include <algorithm>
#include <set>

#include "graph/proto_names.h"

namespace parity {
namespace {

// Whether one of the `carriers` is passed on as it is to one of a node's `targets`, in subgraphs
// too.
bool is_passed_to(const onnx::GraphProto& graph, InputSet OpTraits::* targets,
                  std::set<std::string>& carriers) {
  for (const auto& node : graph.node()) {
    for (const onnx::GraphProto* inner : subgraphs_of(node)) {
      if (is_passed_to(*inner, targets, carriers)) return true;
    }
    for (int i = 0; i < node.input_size(); ++i) {
      if (!carriers.contains(node.input(i))) continue;
      const OpTraits& traits = traits_of(node);
      if ((traits.*targets).contains(i)) return true;
      if (i == 0 && traits.data >= DataFlow::PassedOn) carriers.insert(node.output(0));
    }
  }
  return false;
}

}  // namespace

bool must_be_positive(const onnx::GraphProto& graph, const onnx::ValueInfoProto& input) {
  std::set<std::string> carriers{input.name()};
  return is_passed_to(graph, &OpTraits::positive_inputs, carriers);
}

bool is_index(const onnx::GraphProto& graph, const onnx::ValueInfoProto& input) {
  std::set<std::string> carriers{input.name()};
  return is_passed_to(graph, &OpTraits::index_inputs, carriers);
}

std::optional<Range> usual_range(DType type, bool is_positive) {
  if (is_float(type)) return is_positive ? Range{0.5, 1.5} : Range{-1, 1};
  if (type == DType::String) return Range{0, 9};
  if (type == DType::Bool) return std::nullopt;
  if (is_positive) return Range{1, 9};
  if (bit_width(type) > 16) return std::nullopt;
  return Range{static_cast<double>(integer_min(type)), static_cast<double>(integer_max(type))};
}

}  // namespace parity
