#pragma once

#include <string>
#include <vector>

namespace onnx {
class ModelProto;
}

namespace parity {

// Imports each domain that a node uses and the model forgot, at the newest opset that has all those
// nodes' ops. The default domain is left out, since its ops change their meaning from opset to
// opset. Returns a warning for each.
std::vector<std::string> add_missing_imports(onnx::ModelProto& model);

}  // namespace parity
