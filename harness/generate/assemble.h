#pragma once

#include <memory>

#include "core/backend.h"
#include "generate/node_builder.h"

namespace onnx {
class AttributeProto;
class TypeProto;
}  // namespace onnx

namespace parity {

// A valid model and its inputs. The outputs are declared as ONNX's inference finds them.
struct Drawn {
  std::shared_ptr<onnx::ModelProto> model;
  Feeds feeds;
};

// The IR version that came with the opset, from the first that lets initializers not be inputs.
int64_t ir_version_for(int opset);
void encode_setting(const Setting& setting, onnx::AttributeProto& proto);
void declare_input(const HostValue& value, onnx::TypeProto& type);

// Puts drawn nodes together into a model.
class Assembler {
 public:
  Assembler(Random& random, int opset);

  // `sources` name the earlier values that stand for some of the node's inputs, by position.
  // Throws Unfit, and adds nothing, if ONNX's inference refuses the node.
  void append(const DrawnNode& node, const std::map<size_t, std::string>& sources = {});
  // The last node's first output. Throws Unfit unless its whole shape is known.
  Link last_value() const;
  // The outputs are the last node's, and the first of some other nodes.
  Drawn finish();

  // Whether parameters are always initializers, which lets inference find every shape.
  bool has_fixed_parameters = false;

 private:
  std::string add_input(Drawn& drawn, const DrawnInput& input);

  Random& random_;
  Drawn drawn_;
};

// The model with its inputs as initializers, as the bytes of a file that needs no other.
std::string self_contained(const Drawn& drawn);

}  // namespace parity
