#pragma once

#include <map>
#include <optional>
#include <string>

#include <set>
#include "core/shape.h"

namespace onnx {
class GraphProto;
class TensorShapeProto;
class ValueInfoProto;
}  // namespace onnx

// The sizes of a bare model's symbolic dimensions.
namespace parity {

using Dims = std::map<std::string, int64_t>;

// Many exports work only with a batch of 1, and an attention layer or a window needs more than that
// to do anything.
inline constexpr int64_t kDefaultBatch = 1;
inline constexpr int64_t kDefaultSize = 16;

// Among the dimensions, it stands for each batch dimension that has no name.
inline constexpr const char* kUnnamedBatch = "(batch)";

// Empty for a fixed axis. Free axes with no name share one for each position.
std::string dim_name(const onnx::TensorShapeProto& shape, int axis);

// A decoder that takes the keys and values of earlier tokens.
struct KvCache {
  std::string past;                              // The dimension that counts those tokens.
  std::string total;                             // That of the mask, which counts the new ones too.
  const onnx::ValueInfoProto* tokens = nullptr;  // The new ones lie along its axis 1.
};
std::optional<KvCache> find_kv_cache(const onnx::GraphProto& graph);

// `given`, and a size for each other dimension that a tensor input names.
Dims settle_dims(const onnx::GraphProto& graph, Dims given);

// Those that only one size can suit, such as the channels of a convolution's input.
Dims dims_set_by_weights(const onnx::GraphProto& graph);
// Those that are sums of others.
std::set<std::string> dependent_dims(const onnx::GraphProto& graph);

// The shape of a tensor input, once its dimensions are settled.
Shape input_shape(const onnx::TensorShapeProto& declared, const Dims& dims);
Shape input_shape(const onnx::ValueInfoProto& input, const Dims& dims);

}  // namespace parity
