#include "graph/coverage.h"

#include <onnx/defs/schema.h>

#include "graph/function_body.h"
#include "ops/registry.h"

namespace parity {
namespace {

constexpr const char* kWhatToDo = ", or use a newer onnx-parity";

class MissingOps {
 public:
  explicit MissingOps(const onnx::ModelProto& model) : model_(model) {
    search(model.graph().node(), opsets_of(model));
  }

  std::set<std::string> names;

 private:
  void search(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes,
              const Opsets& opsets) {
    for (const onnx::NodeProto& node : nodes) {
      for (const onnx::GraphProto* graph : subgraphs_of(node)) search(graph->node(), opsets);
      const onnx::FunctionProto* function = find_function(model_, node);
      if (function == nullptr) {
        if (!is_implemented(node, find_schema(node, opsets))) names.insert(qualified_op(node));
      } else if (seen_.insert(function).second) {
        search(function->node(), opsets_of(function->opset_import(), opsets));
      }
    }
  }

  const onnx::ModelProto& model_;
  std::set<const onnx::FunctionProto*> seen_;
};

}  // namespace

void check_ir_version(const onnx::ModelProto& model) {
  constexpr int64_t kNewest = onnx::IR_VERSION;
  require<Unsupported>(model.ir_version() <= kNewest, "IR version ", model.ir_version(),
                       " is newer than this build knows: save the model with ir_version ", kNewest,
                       " or lower", kWhatToDo);
}

void check_opset(const std::string& domain, int opset) {
  if (!is_future_opset(domain, opset)) return;
  const int newest =
      onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at(domain).second;
  fail<Unsupported>("opset ", opset, domain.empty() ? "" : " of ", domain,
                    " is newer than this build knows: export the model for opset ", newest,
                    " or lower", kWhatToDo);
}

bool is_implemented(const onnx::NodeProto& node, const onnx::OpSchema* schema) {
  const std::string op = qualified_op(node);
  return schema != nullptr &&
         (find_op(op) != nullptr || find_control_flow(op) != nullptr || has_function_body(*schema));
}

std::string describe_missing_ops(const onnx::ModelProto& model, const onnx::NodeProto& first,
                                 const Opsets& opsets) {
  const std::string op = qualified_op(first);
  const auto opset = opsets.find(domain_of(first.domain()));
  std::string text =
      find_schema(first, opsets) != nullptr
          ? str("op ", op, " is not implemented")
          : str("op ", op, " is not known in opset ", opset == opsets.end() ? 0 : opset->second);
  const char* separator = "; also missing: ";
  for (const std::string& other : MissingOps(model).names) {
    if (other != op) text += std::exchange(separator, ", ") + other;
  }
  return text;
}

}  // namespace parity
