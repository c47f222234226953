#include "graph/type_constraints.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <unordered_map>

namespace parity {
namespace {

// The element types that each formal input allows, in a tensor, a sequence or an optional.
using AllowedTypes = std::vector<std::vector<DType>>;

std::string as_schemas_spell(DType type) {
  if (type == DType::Float32) return "tensor(float)";
  return type == DType::Float64 ? "tensor(double)" : str("tensor(", type, ")");
}

const AllowedTypes& allowed_by(const onnx::OpSchema& schema) {
  thread_local std::unordered_map<const onnx::OpSchema*, AllowedTypes> known;
  const auto [entry, is_new] = known.try_emplace(&schema);
  if (!is_new) return entry->second;
  for (const auto& formal : schema.inputs()) {
    std::string all;
    for (const std::string* name : formal.GetTypes()) all += *name;
    std::ranges::copy_if(
        all_dtypes(), std::back_inserter(entry->second.emplace_back()),
        [&](DType type) { return all.find(as_schemas_spell(type)) != std::string::npos; });
  }
  return entry->second;
}

}  // namespace

void check_input_types(const Node& node, const Values& inputs) {
  // Before its opset, an op has ONNX Runtime's own constraints.
  if (node.schema == nullptr || node.schema->inputs().empty() || node.traits().precedes_its_opset)
    return;
  const auto& formals = node.schema->inputs();
  const AllowedTypes& all_allowed = allowed_by(*node.schema);
  const auto formal_of = [&](int input) { return std::min<size_t>(input, formals.size() - 1); };
  for (int i = 0; i < node.proto->input_size(); ++i) {
    const std::vector<DType>& allowed = all_allowed[formal_of(i)];
    if (!inputs[i].is_tensor() || allowed.empty()) continue;
    const auto& formal = formals[formal_of(i)];
    const DType type = inputs[i].tensor().type();
    require<Invalid>(std::ranges::find(allowed, type) != allowed.end(), "input ", i, " is ", type,
                     ", which ", node.ref.op, " does not take in version ", node.version);
    for (int other = 0; other < i && formal.GetIsHomogeneous(); ++other) {
      if (!inputs[other].is_tensor() ||
          formals[formal_of(other)].GetTypeStr() != formal.GetTypeStr())
        continue;
      require<Invalid>(inputs[other].tensor().type() == type, "inputs ", other, " and ", i, " are ",
                       inputs[other].tensor().type(), " and ", type, ", and must have one type");
      break;
    }
  }
}

}  // namespace parity
