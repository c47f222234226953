#pragma once

#include <string>

namespace onnx {
class OpSchema;
}

namespace parity {

// The signature on an op's row, as a schema that libonnx can check nodes against. Null if the op
// has no such signature for this opset. libonnx's registry never sees it, since plugins share that.
const onnx::OpSchema* find_row_schema(const std::string& qualified_op, int opset);

}  // namespace parity
