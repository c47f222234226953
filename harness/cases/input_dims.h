#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/shape.h"

namespace onnx {
class GraphProto;
class ValueInfoProto;
}  // namespace onnx

// The sizes of a bare model's symbolic dimensions.
namespace parity {

using Dims = std::map<std::string, int64_t>;

// Many exports work only with a batch of 1, and an attention layer or a window needs more than that
// to do anything.
inline constexpr int64_t kDefaultBatch = 1;
inline constexpr int64_t kDefaultSize = 16;

// A decoder that takes the keys and values of earlier tokens.
struct KvCache {
  std::string past;                              // The dimension that counts those tokens.
  std::string total;                             // That of the mask, which counts the new ones too.
  const onnx::ValueInfoProto* tokens = nullptr;  // The new ones lie along its axis 1.
};
std::optional<KvCache> find_kv_cache(const onnx::GraphProto& graph);

// `given`, and a size for each other dimension that a tensor input names.
Dims settle_dims(const onnx::GraphProto& graph, Dims given);

// The shape of a tensor input, once its dimensions are settled.
Shape input_shape(const onnx::ValueInfoProto& input, const Dims& dims);

}  // namespace parity
