#include "cases/input_advice.h"

#include <algorithm>

#include "cases/signature.h"
#include "graph/proto_names.h"

namespace parity {
namespace {

// A decoder has dozens of inputs, and the first few are the ones to set.
constexpr int kMostNamedInputs = 4;

std::optional<std::set<std::string>> sources_of(const onnx::GraphProto& graph,
                                                const NodeRef& node) {
  for (int i = 0; i < graph.node_size(); ++i) {
    const std::string name = node_ref(graph.node(i), i).name;
    if (node.name != name && !node.name.starts_with(name + "/")) continue;
    std::set<std::string> needed = names_read_by(graph.node(i));
    ancestors(graph, {}, needed);
    return needed;
  }
  return std::nullopt;
}

}  // namespace

std::string advice_on_inputs(const Model& model, const DataSet& data,
                             const std::optional<NodeRef>& node) {
  const onnx::GraphProto& graph = model.proto->graph();
  const auto sources = node ? sources_of(graph, *node) : std::nullopt;
  std::string inputs;
  std::set<std::string> dims;
  int count = 0;
  for (const auto& input : graph.input()) {
    const std::string& name = input.name();
    if (std::ranges::count(data.seeded_inputs, name) == 0 || (sources && !sources->contains(name)))
      continue;
    for (const auto& dim : input.type().tensor_type().shape().dim()) dims.insert(dim.dim_param());
    if (++count > kMostNamedInputs) continue;
    const HostValue& value = std::ranges::find(data.inputs, name, &Feed::name)->value;
    inputs +=
        str(count > 1 ? ", " : "", name, value.is_tensor() ? str(' ', value.tensor().shape()) : "");
  }
  if (count == 0) return "";
  if (count > kMostNamedInputs) inputs += str(" and ", count - kMostNamedInputs, " more");
  dims.erase("");
  return str("the seeded inputs may not suit the model: set ", inputs, " with --input",
             dims.empty() ? "" : ", or use --dim for ", comma_separated(dims));
}

}  // namespace parity
