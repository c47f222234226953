#include "graph/missing_imports.h"

#include <onnx/defs/schema.h>

#include <algorithm>

#include "graph/proto_names.h"

namespace parity {
namespace {

using OpsByDomain = std::map<std::string, std::set<std::string>>;

void find_unimported(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes,
                     const Opsets& opsets, OpsByDomain& found) {
  for (const onnx::NodeProto& node : nodes) {
    const std::string domain = domain_of(node.domain());
    if (!domain.empty() && !opsets.contains(domain)) found[domain].insert(node.op_type());
    for (const onnx::GraphProto* graph : subgraphs_of(node))
      find_unimported(graph->node(), opsets, found);
  }
}

int newest_opset_with(const std::string& domain, const std::set<std::string>& ops) {
  const auto& ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  int opset = ranges.contains(domain) ? ranges.at(domain).second : 1;
  const auto is_there = [&](const std::string& op) {
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(op, opset, domain);
    return schema != nullptr && !schema->deprecated();
  };
  while (opset > 1 && !std::ranges::all_of(ops, is_there)) --opset;
  return opset;
}

}  // namespace

std::vector<std::string> add_missing_imports(onnx::ModelProto& model) {
  const Opsets opsets = opsets_of(model);
  OpsByDomain missing;
  find_unimported(model.graph().node(), opsets, missing);
  for (const auto& function : model.functions())
    find_unimported(function.node(), opsets_of(function.opset_import(), opsets), missing);
  std::vector<std::string> warnings;
  for (const auto& [domain, ops] : missing) {
    onnx::OperatorSetIdProto& entry = *model.add_opset_import();
    entry.set_domain(domain);
    entry.set_version(newest_opset_with(domain, ops));
    warnings.push_back(str("the model does not import domain \"", domain,
                           "\", which ONNX forbids; every backend gets it with opset ",
                           entry.version()));
  }
  return warnings;
}

}  // namespace parity
