#pragma once

#include "cases/case.h"
#include "cases/input_dims.h"
#include "cases/input_ranges.h"

namespace parity {

enum class PaddingSide : uint8_t { None, Right, Left };

// The inputs of a model whose values must agree with the shapes of the others.
class InputRoles {
 public:
  InputRoles(const onnx::GraphProto& graph, const Dims& dims, const InputUses& uses)
      : graph_(graph), dims_(dims), uses_(uses), cache_(find_kv_cache(graph)) {}

  // A mask, a list of lengths, the positions of a decoder's new tokens, or whether its cache is
  // filled. Padded rows have unequal lengths, and the first of several is full.
  std::optional<HostTensor> value_for(const onnx::ValueInfoProto& input, PaddingSide side) const;
  bool is_mask(const onnx::ValueInfoProto& input) const;
  bool counts_steps(const onnx::ValueInfoProto& input) const {
    return length_counted_by(input).has_value();
  }
  // Whether it is a factor on the length of an output.
  bool is_scale(const onnx::ValueInfoProto& input) const;
  // Whether it is one bool that may have either value.
  bool is_switch(const onnx::ValueInfoProto& input) const;
  // What the longest attention mask among the feeds hides. Null if that is nothing.
  std::shared_ptr<const Padding> padding_of(const Feeds& feeds) const;

 private:
  InputUse use_of(const onnx::ValueInfoProto& input) const;
  bool is_mask_of_cache(const onnx::ValueInfoProto& input) const;
  std::optional<int64_t> length_counted_by(const onnx::ValueInfoProto& input) const;
  std::optional<HostTensor> positions_for(const onnx::ValueInfoProto& input) const;

  const onnx::GraphProto& graph_;
  const Dims& dims_;
  const InputUses& uses_;
  std::optional<KvCache> cache_;
};

}  // namespace parity
