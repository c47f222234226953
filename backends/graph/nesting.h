#pragma once

#include <cstdint>

namespace onnx {
class ModelProto;
}

namespace parity {

// Protobuf reads 100 levels of messages, and a subgraph takes three.
inline constexpr int kMaxSubgraphDepth = 30;
// Subgraphs and function calls together.
inline constexpr int kMaxGraphDepth = 64;
// With each function call replaced by its body. A few functions that call each other twice could
// otherwise stand for more nodes than any memory holds.
inline constexpr int64_t kMaxNodes = int64_t{1} << 22;

// Throws Invalid for a recursive function, and past the limits above.
void check_nesting(const onnx::ModelProto& model);

}  // namespace parity
