#pragma once

#include <vector>

#include "core/backend.h"

namespace onnx {
class NodeProto;
}

// What follows from the ops that a model holds.
namespace parity {

// Looks inside subgraphs and the model's own functions too.
bool holds_node(const onnx::ModelProto& model, bool (*predicate)(const onnx::NodeProto&));

// Whether the op's work is mostly matrix products.
bool is_product(const std::string& op);

bool computes_floats(const onnx::ModelProto& model, const onnx::NodeProto& node);

// Whether no float in the model is the result of arithmetic.
bool only_moves_data(const onnx::ModelProto& model);

// The main graph's ops that its outputs depend on, for a backend that cannot say what it ran.
std::vector<OpUse> ops_sure_to_run(const onnx::ModelProto& model);

int64_t node_count(const onnx::ModelProto& model);
// The node at fault in any failure of a model that has no other, Constants aside.
std::optional<NodeRef> sole_node(const onnx::ModelProto& model);

}  // namespace parity
