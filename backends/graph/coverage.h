#pragma once

#include <string>

#include "graph/proto_names.h"

// What the interpreter lacks for a model, as one line that says what to do.
namespace parity {

// Both throw Unsupported for a version that is newer than this build.
void check_ir_version(const onnx::ModelProto& model);
void check_opset(const std::string& domain, int opset);

// Whether the op of a node with this schema has a row, or else a function body.
bool is_implemented(const onnx::NodeProto& node, const onnx::OpSchema* schema);

// Names the op of `first`, and then every other one of the model that the interpreter lacks.
std::string describe_missing_ops(const onnx::ModelProto& model, const onnx::NodeProto& first,
                                 const Opsets& opsets);

}  // namespace parity
