#pragma once

namespace onnx {
class ModelProto;
}

namespace parity {

// Moves each node after those whose results it reads, in every graph and function, and says whether
// any moved. Nodes in a cycle go last, for validation to refuse. An unnamed node keeps its old
// position as its name.
bool put_nodes_in_order(onnx::ModelProto& model);

}  // namespace parity
