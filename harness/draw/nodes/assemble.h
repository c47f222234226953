#pragma once

#include <memory>

#include "core/backend.h"
#include "draw/nodes/node_builder.h"

namespace onnx {
class AttributeProto;
class TypeProto;
}  // namespace onnx

namespace parity {

// The IR version that came with the opset, from the first that lets initializers not be inputs.
int64_t ir_version_for(int opset);
void encode_setting(const Setting& setting, onnx::AttributeProto& proto);

// A model with no nodes yet.
Part empty_model(int opset);

// The node as a valid model with its inputs, whose outputs are declared as ONNX's inference finds
// them. With `has_fixed_parameters` those are always initializers, which lets inference find every
// shape. Throws Unfit if inference refuses the node.
Part model_around(const DrawnNode& node, int opset, Random& random,
                  bool has_fixed_parameters = false);

// The model with its inputs as initializers, as the bytes of a file that needs no other.
std::string self_contained(const Part& drawn);

}  // namespace parity
