#pragma once

#include "cases/input_dims.h"
#include "cases/input_ranges.h"
#include "core/host_tensor.h"

namespace parity {

// The inputs of a bare model whose values must agree with the shapes of the others.
class InputRoles {
 public:
  InputRoles(const onnx::GraphProto& graph, const Dims& dims)
      : graph_(graph), dims_(dims), cache_(find_kv_cache(graph)) {}

  // For a decoder's mask, a list of lengths, or a factor on the length of an output.
  std::optional<Range> range_of(const onnx::ValueInfoProto& input) const;
  // Whether it is one bool that may have either value. A decoder's says whether its cache is
  // filled.
  bool is_switch(const onnx::ValueInfoProto& input) const;
  // For the positions of a decoder's new tokens, which follow those in its cache.
  std::optional<HostTensor> positions_for(const onnx::ValueInfoProto& input) const;

 private:
  std::optional<int64_t> length_counted_by(const onnx::ValueInfoProto& input) const;

  const onnx::GraphProto& graph_;
  const Dims& dims_;
  std::optional<KvCache> cache_;
};

}  // namespace parity
