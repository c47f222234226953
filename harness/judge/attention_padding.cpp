#include "judge/attention_padding.h"

#include <algorithm>

#include "core/float_format.h"
#include "judge/int_attribute.h"
#include "ops/microsoft/key_value_cache.h"

namespace parity {
namespace {

constexpr int kNoInput = std::numeric_limits<int>::max();

// The positions of an op's inputs.
struct AttentionInputs {
  int bias = kNoInput;
  int past = kNoInput;
  int last_tokens = kNoInput;
  int totals = kNoInput;
  int counts = kNoInput;
};

const std::map<std::string, AttentionInputs>& attention_inputs() {
  static const std::map<std::string, AttentionInputs> table{
      {"com.microsoft.GroupQueryAttention", {.bias = 10, .last_tokens = 5, .counts = 16}},
      {"com.microsoft.SparseAttention", {.totals = 8}},
      {"com.microsoft.MultiHeadAttention", {.bias = 5, .past = 6}},
      {"com.microsoft.Attention", {.bias = 5, .past = 4}},
  };
  return table;
}

}  // namespace

bool AttentionPadding::covers(const onnx::NodeProto& node) {
  return attention_inputs().contains(qualified_op(node));
}

AttentionPadding::AttentionPadding(const onnx::NodeProto& node, const Given& given)
    : heads_(int_attribute(node, "num_heads", 0)),
      window_(int_attribute(node, "local_window_size", -1)),
      has_windowed_cache_(int_attribute(node, "sliding_window_cache", 0) != 0) {
  const AttentionInputs& inputs = attention_inputs().at(qualified_op(node));
  const auto integers = [&](int input) {
    const std::optional<HostTensor> x = given(input);
    return x && is_integer(x->type()) ? x->values<int64_t>() : Ints();
  };
  totals_ = integers(inputs.totals);
  for (const int64_t last : integers(inputs.last_tokens)) totals_.push_back(last + 1);
  counts_ = integers(inputs.counts);
  const bool counts_tokens = inputs.past == kNoInput;
  is_causal_ = (counts_tokens ? int_attribute(node, "causal", 1)
                              : int_attribute(node, "unidirectional", 0)) != 0;
  if (const auto past = given(inputs.past); past && past->shape().size() >= 4)
    past_ = past->shape().end()[-2];
  if (const auto bias = given(inputs.bias);
      bias && is_float(bias->type()) && bias->shape().size() == 4 && bias->size() > 0)
    bias_ = bias;
}

bool AttentionPadding::is_open_query(int64_t entry, int64_t head, int64_t query,
                                     int64_t queries) const {
  int64_t position = past_ + query;
  int64_t end = std::numeric_limits<int64_t>::max();
  if (entry < std::ssize(totals_)) {
    end = totals_[entry];
    const int64_t count = entry < std::ssize(counts_) ? counts_[entry] : std::min(queries, end);
    if (query >= count) return true;
    position = end - count + query;
  }
  if (!bias_ || bias_->shape()[2] != queries) return false;
  const Shape& shape = bias_->shape();
  end = std::min(end, shape[3]);
  if (is_causal_ && (queries > 1 || !totals_.empty())) end = std::min(end, position + 1);
  const int64_t row =
      ((entry % shape[0] * shape[1] + head % shape[1]) * queries + query) * shape[3];
  // Exporters write a type's lowest number for an infinity, and adding a score may make it one.
  const double hidden = -float_format(bias_->type()).max;
  for (int64_t key = window_ > 0 ? std::max<int64_t>(position - window_ + 1, 0) : 0; key < end;
       ++key) {
    if (!(bias_->at(row + key).as<double>() <= hidden)) return false;
  }
  return true;
}

AttentionPadding::IsOpen AttentionPadding::open_cache_rows(const Shape& shape) const {
  if (shape.size() != 4 || shape[0] != std::ssize(totals_)) return nullptr;
  const int64_t window = has_windowed_cache_ && window_ > 0 && window_ <= shape[2] ? window_ : 0;
  return [this, shape, window](int64_t i) {
    const int64_t tokens = totals_[i / (shape[1] * shape[2] * shape[3])];
    return i / shape[3] % shape[2] >= microsoft::rows_holding(tokens, shape[2], window);
  };
}

AttentionPadding::IsOpen AttentionPadding::open_elements(int output, const Shape& shape) const {
  if (output == 1 || output == 2) return open_cache_rows(shape);
  // The result is [batch, queries, heads * features], and the scores [batch, heads, queries, keys].
  const bool is_result = output == 0;
  if ((!bias_ && totals_.empty()) || heads_ <= 0 || element_count(shape) == 0 ||
      (is_result ? shape.size() != 3 || shape[2] % heads_ != 0
                 : shape.size() != 4 || shape[1] != heads_))
    return nullptr;
  const int64_t queries = shape[is_result ? 1 : 2];
  const int64_t width = is_result ? shape[2] / heads_ : shape[3];
  std::vector<bool> is_open(shape[0] * queries * heads_);
  for (int64_t row = 0; row < std::ssize(is_open); ++row) {
    const int64_t head = is_result ? row % heads_ : row / queries % heads_;
    const int64_t query = is_result ? row / heads_ % queries : row % queries;
    is_open[row] = is_open_query(row / (queries * heads_), head, query, queries);
  }
  return [is_open, width](int64_t i) { return is_open[i / width]; };
}

}  // namespace parity
