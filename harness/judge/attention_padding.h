#pragma once

#include <functional>
#include <optional>

#include "model/part.h"

namespace parity {

// What the attention ops of com.microsoft leave open: the queries past a row's last token, those
// whose every key the bias hides, as it does for left padding, and the unused rows of the cache.
class AttentionPadding {
 public:
  // The value of one of the node's inputs, where that is known.
  using Given = std::function<std::optional<HostTensor>(int input)>;
  using IsOpen = std::function<bool(int64_t element)>;

  static bool covers(const onnx::NodeProto& node);
  AttentionPadding(const onnx::NodeProto& node, const Given& given);

  // Null where nothing is open. It must not outlive this object.
  IsOpen open_elements(int output, const Shape& shape) const;

 private:
  bool is_open_query(int64_t entry, int64_t head, int64_t query, int64_t queries) const;
  IsOpen open_cache_rows(const Shape& shape) const;

  int64_t heads_;
  bool is_causal_ = true;
  int64_t window_ = -1;
  bool has_windowed_cache_ = false;
  // For each batch entry, where the op counts them: all its tokens, and the new ones.
  Ints totals_;
  Ints counts_;
  int64_t past_ = 0;  // Where it does not count them, the keys before the first query.
  std::optional<HostTensor> bias_;
};

}  // namespace parity
