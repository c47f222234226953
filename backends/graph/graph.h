#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/backend.h"
#include "ops/attribute.h"
#include "ops/registry.h"

namespace onnx {
class NodeProto;
class OpSchema;
}  // namespace onnx

namespace parity {

struct Node {
  NodeRef ref;  // Outside the default domain the op's name is qualified.
  int version = 0;
  std::vector<std::string> inputs;  // An omitted input or output has an empty name.
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes;

  // With neither of these, the node is control flow.
  const Op* op = nullptr;
  // The function body that stands for the node, given its inputs.
  std::function<const Graph&(const Values&)> body;

  // The values that no later node needs.
  std::vector<std::string> last_uses;
  bool reaches_output = false;
  // False inside the function bodies that libonnx supplies.
  bool is_in_model = true;
  const onnx::NodeProto* proto = nullptr;
  const onnx::OpSchema* schema = nullptr;  // Null for a call to the model's own function.
  std::string lack;  // Why the interpreter cannot run the node, under OnMissingOp::Mark.

  const OpTraits& traits() const { return op != nullptr ? op->traits : traits_of(ref.op); }
};

// A graph's input or output, with as much of its tensor type as it declares.
struct Port {
  std::string name;
  std::optional<DType> type;
  Shape shape;  // A dimension that is not fixed is -1.
};

struct Graph {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::pair<std::string, HostTensor>> initializers;
  std::vector<Node> nodes;
  std::shared_ptr<const void> source;  // Keeps the nodes' protobuf messages alive.
  // What ONNX's inference says of the outputs, given the inputs and the outer values that it reads.
  std::function<std::vector<Port>(const std::vector<Port>&)> infer_outputs;
};

enum class OnMissingOp : uint8_t { Throw, Mark };

// Throws Unsupported for an op, opset or type that the interpreter does not have.
// The model must have passed validate_model().
std::shared_ptr<const Graph> lower_model(const Model& model);
std::shared_ptr<const Graph> lower_model(const Model& model, OnMissingOp on_missing_op);

}  // namespace parity
