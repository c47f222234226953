#include "graph/row_schema.h"

#include <onnx/defs/attr_proto_util.h>
#include <onnx/defs/schema.h>

#include <map>
#include <mutex>

#include "graph/tensor_proto.h"
#include "ops/registry.h"

namespace parity {
namespace {

using Presence = OpSignature::Presence;

// A signature leaves types to the op's own code.
constexpr const char* kAnyType = "T";

onnx::OpSchema::FormalParameterOption option_for(Presence presence) {
  if (presence == Presence::Variadic) return onnx::OpSchema::Variadic;
  return presence == Presence::Optional ? onnx::OpSchema::Optional : onnx::OpSchema::Single;
}

onnx::AttributeProto to_proto(const OpSignature::AttributeRule& rule) {
  return std::visit(
      [&]<class T>(const T& content) -> onnx::AttributeProto {
        if constexpr (std::is_same_v<T, double>) {
          return onnx::MakeAttribute(rule.name, static_cast<float>(content));
        } else if constexpr (std::is_same_v<T, std::vector<double>>) {
          return onnx::MakeAttribute(rule.name, std::vector<float>(content.begin(), content.end()));
        } else if constexpr (std::is_same_v<T, HostTensor>) {
          onnx::TensorProto tensor;
          if (rule.has_default) encode_tensor(content, tensor);
          return onnx::MakeAttribute(rule.name, std::move(tensor));
        } else if constexpr (requires { onnx::MakeAttribute(rule.name, content); }) {
          return onnx::MakeAttribute(rule.name, content);
        } else {
          fail("attribute ", rule.name, " has a type that a signature cannot declare");
        }
      },
      rule.content);
}

onnx::OpSchema to_schema(const std::string& op, const OpSignature& signature) {
  onnx::OpSchema schema;
  const size_t dot = op.rfind('.');
  schema.SetName(op.substr(dot + 1)).SinceVersion(signature.first_opset);
  schema.SetDomain(dot == std::string::npos ? "" : op.substr(0, dot));
  schema.TypeConstraint(std::string(kAnyType), std::vector<std::string>(), std::string());
  for (int i = 0; const auto& [name, presence] : signature.inputs)
    schema.Input(i++, name.c_str(), "", kAnyType, option_for(presence));
  for (int i = 0; const auto& [name, presence] : signature.outputs)
    schema.Output(i++, name.c_str(), "", kAnyType, option_for(presence));
  for (const OpSignature::AttributeRule& rule : signature.attributes) {
    const onnx::AttributeProto proto = to_proto(rule);
    using Declared = onnx::OpSchema::Attribute;
    schema.Attr(rule.has_default
                    ? Declared(rule.name, "", proto)
                    : Declared(rule.name, "", proto.type(), rule.presence == Presence::Required));
  }
  schema.Finalize();
  return schema;
}

}  // namespace

const onnx::OpSchema* find_row_schema(const std::string& qualified_op, int opset) {
  const auto signature_of = traits_of(qualified_op).signature;
  if (signature_of == nullptr) return nullptr;
  const OpSignature signature = signature_of();
  if (opset < signature.first_opset || opset > signature.last_opset) return nullptr;
  static std::mutex mutex;
  static std::map<std::string, onnx::OpSchema> schemas;
  const std::scoped_lock lock(mutex);
  if (!schemas.contains(qualified_op))
    schemas.emplace(qualified_op, to_schema(qualified_op, signature));
  return &schemas.at(qualified_op);
}

}  // namespace parity
