#include <algorithm>

#include "ops/activations.h"
#include "ops/microsoft/attention.h"

namespace parity::microsoft {
namespace {

// The tokens of one batch entry, counted from the start of its sequence.
struct Tokens {
  int64_t cached;       // The new keys start here.
  int64_t first_query;  // It differs from `cached` where there are no new keys.
  int64_t total;        // Later ones are padding.
};

// Where each token's key or value lies, before and after the step.
class KeyValueCache {
 public:
  KeyValueCache(Call& call, const Tensor& query, const Tensor& key)
      : workspace_(&call.workspace()),
        fresh_(key.dim(2)),
        capacity_(call.has_input(3) ? input_of_rank(call, 3, 4).dim(2) : 0),
        length_(read_int(call.input(6))),
        window_(call.flag("sliding_window_cache") ? positive_attribute(call, "local_window_size")
                                                  : 0) {
    require(window_ <= capacity_, "a cache of ", capacity_, " rows cannot hold a window of ",
            window_);
    require(length_ > 0 && (window_ > 0 || length_ <= capacity_ + fresh_), "total_sequence_length ",
            length_, " is out of range [1, ", capacity_ + fresh_, "]");
    const Shape per_entry{query.dim(0)};
    const Ints last = read_ints(reshape(call.input(5), per_entry));
    const bool has_counts = call.has_input(16);
    const Ints counts = has_counts ? read_ints(input_of_shape(call, 16, per_entry))
                                   : Ints(last.size(), query.dim(2));
    is_prompt_ = !has_counts && length_ == query.dim(2);
    for (size_t entry = 0; entry < last.size(); ++entry) {
      const int64_t total = last[entry] + 1;
      const int64_t first = is_prompt_ ? 0 : total - counts[entry];
      const int64_t cached = fresh_ == 0 ? total : first;
      require(total > 0 && total <= length_ && first >= 0 && counts[entry] >= 0 &&
                  counts[entry] <= query.dim(2) && rows_holding(cached) <= capacity_,
              "seqlens_k ", last[entry], " does not fit ", counts[entry], " new tokens, ",
              capacity_, " cached ones and a total_sequence_length of ", length_);
      entries_.push_back({cached, first, total});
    }
  }

  // A first prompt has nothing before it, and may be padded on the right.
  bool is_prompt() const { return is_prompt_; }

  // One number for each batch entry, as [batch, 1].
  Tensor each(int64_t Tokens::* member) const {
    return each_of([&](const Tokens& tokens) { return tokens.*member; });
  }

  // [batch, heads, total_sequence_length, features], with zeros for a token that is not held.
  Tensor history(const std::optional<Tensor>& past, const Tensor& fresh) const {
    const Tensor held = past ? concat({*past, fresh}, 2) : fresh;
    const Tensor positions = iota(*workspace_, length_);
    const Tensor cached = each(&Tokens::cached);
    const Tensor rows = where(positions < cached, positions - first_row(&Tokens::cached),
                              positions - cached + capacity_);
    return rows_or_zeros(held, rows, (rows >= 0) & (rows < held.dim(2)));
  }

  Tensor present(const Tensor& history) const {
    if (window_ == 0) return fit_axis(history, 2, std::max(length_, capacity_));
    const Tensor positions = iota(*workspace_, capacity_) + first_row(&Tokens::total);
    return rows_or_zeros(history, positions, positions < each(&Tokens::total));
  }

 private:
  template <class Function>
  Tensor each_of(const Function& function) const {
    Ints values;
    for (const Tokens& tokens : entries_) values.push_back(function(tokens));
    return int_table(*workspace_, {std::ssize(values), 1}, values);
  }

  // A windowed cache that is full drops all the tokens that the window has left.
  int64_t rows_holding(int64_t tokens) const {
    if (window_ == 0 || tokens <= capacity_) return tokens;
    const int64_t dropped = capacity_ - window_ + 1;
    return tokens - dropped * ceil_div(tokens - capacity_, dropped);
  }

  // The position in row 0 of a cache that has seen this many tokens.
  Tensor first_row(int64_t Tokens::* seen) const {
    return each_of([&](const Tokens& tokens) { return tokens.*seen - rows_holding(tokens.*seen); });
  }

  static Tensor rows_or_zeros(const Tensor& x, const Tensor& rows, const Tensor& is_held) {
    const Tensor indices = unsqueeze(where(is_held, rows, 0), {1, 3});
    return where(unsqueeze(is_held, {1, 3}), gather(x, indices, 2), 0);
  }

  Workspace* workspace_;
  int64_t fresh_;
  int64_t capacity_;
  int64_t length_;
  int64_t window_;  // 0 where the cache holds the whole sequence.
  bool is_prompt_ = false;
  std::vector<Tokens> entries_;
};

// The queries, the keys and the values, which input 0 holds side by side if it is alone.
Tensors grouped_heads(Call& call) {
  const int64_t heads = positive_attribute(call, "num_heads");
  const int64_t shared = positive_attribute(call, "kv_num_heads");
  require(call.has_input(1) == call.has_input(2), "key and value must be given together");
  if (!call.has_input(1)) {
    const int64_t all = element_count({heads}) + element_count({2, shared});
    return split(split_heads(call.input(0), all), 1, {heads, shared, shared});
  }
  Tensors parts{split_heads(call.input(0), heads), split_heads(call.input(1), shared),
                split_heads(call.input(2), shared)};
  require(parts[1].dim(2) == parts[0].dim(2) || parts[1].dim(2) == 0,
          "there must be a key for each query, or none");
  return parts;
}

// By the root of its mean square, if the node has weights for that at `index`.
Tensor normalized_head(Call& call, const Tensor& x, int64_t index, const char* own_epsilon) {
  const double epsilon = call.get(own_epsilon, call.get<double>("qk_norm_epsilon"));
  if (!call.has_input(index)) return x;
  return x / sqrt(mean(square(x), {3}) + epsilon) * input_of_shape(call, index, {x.dim(3)});
}

// [batch, 1, queries, keys], for queries at `positions`. Padding sees what the last token sees.
Tensor visible_keys(Call& call, const KeyValueCache& cache, const Tensor& positions, int64_t keys) {
  const Tensor key = iota(call.workspace(), keys);
  const Tensor last = cache.each(&Tokens::total) - 1;
  const Tensor query = unsqueeze(minimum(positions, last), {1, 3});
  const auto window = call.get<int64_t>("local_window_size");
  require(window > 0 || window == -1, "local_window_size must be positive or -1, not ", window);
  if (!call.flag("causal")) {
    require(window == -1, "local_window_size needs causal attention");
    return key <= unsqueeze(last, {1, 3});
  }
  return window > 0 && window < keys ? (key <= query) & (key > query - window) : key <= query;
}

// A sink is one more score, with no value of its own.
Tensor visible_softmax(Call& call, const Tensor& scores, const Tensor& is_visible) {
  Tensor masked = where(is_visible, scores, -INFINITY);
  const bool is_smooth = call.get<int64_t>("smooth_softmax") == 1;
  if (is_smooth || call.has_input(11)) {
    const Tensor sinks = align_at(input_or_zeros(call, 11, {scores.dim(1)}), 1, 4);
    masked = concat({masked, broadcast_to(sinks, with_dim(scores.shape(), 3, 1))}, 3);
  }
  return slice(softmax(masked, {3}), 3, {0, scores.dim(3)});
}

// For a first prompt, only the first of the position_ids counts.
Tensor rotary_positions(const Call& call, const KeyValueCache& cache, const Tensor& positions) {
  if (!call.has_input(9)) return positions;
  if (cache.is_prompt()) return pick(flatten(call.input(9)), 0, 0) + positions;
  return input_of_shape(call, 9, positions.shape());
}

void refuse_quantized_cache(Call& call) {
  for (const char* name : {"k_quant_type", "v_quant_type"}) {
    require<Unsupported>(call.get<std::string>(name) == "NONE",
                         "a quantised cache is not supported");
  }
  call.ignore("kv_cache_bit_width");  // It goes with those two.
}

Values group_query_attention_op(Call& call) {
  refuse_quantized_cache(call);
  require(call.has_input(3) == call.has_input(4), "past_key and past_value must be given together");
  if (call.has_input(4)) input_of_shape(call, 4, call.input(3).shape());
  const Tensors given = grouped_heads(call);
  Tensor query = normalized_head(call, given[0], 14, "q_norm_epsilon");
  Tensor key = normalized_head(call, given[1], 15, "k_norm_epsilon");
  const KeyValueCache cache(call, query, key);
  const Tensor positions = cache.each(&Tokens::first_query) + iota(call.workspace(), query.dim(2));

  const bool is_interleaved = call.flag("rotary_interleaved");
  if (call.flag("do_rotary")) {
    require<Invalid>(call.has_input(7) && call.has_input(8), "do_rotary needs both caches");
    const Tensor angles = rotary_positions(call, cache, positions);
    const int64_t pairs = call.input(7).dim(-1);
    query = turn_by_position(call, 7, query, angles, pairs, is_interleaved);
    if (key.dim(2) > 0) key = turn_by_position(call, 7, key, angles, pairs, is_interleaved);
  }
  const Tensor keys = cache.history(call.optional_input(3), key);
  const Tensor values = cache.history(call.optional_input(4), given[2]);

  Tensor scores = scaled_scores(call, query, keys);
  if (const auto cap = call.get<double>("softcap"); cap > 0) scores = cap * tanh(scores / cap);
  if (call.has_input(10))
    scores = scores +
             broadcast_to(slice(input_of_rank(call, 10, 4), 3, {0, keys.dim(2)}), scores.shape());
  const Tensor is_visible = visible_keys(call, cache, positions, keys.dim(2));
  const Tensor weights = visible_softmax(call, scores, is_visible);
  Values outputs{join_heads(matmul_by_head(weights, values)), cache.present(keys),
                 cache.present(values)};
  const auto stage = call.get<int64_t>("qk_output");
  require(stage >= 0 && stage <= 2, "qk_output ", stage, " is out of range [0, 2]");
  if (stage > 0) outputs.emplace_back(stage == 1 ? where(is_visible, scores, 0) : weights);
  return outputs;
}

OpSignature group_query_signature() {
  return signature(
      "query key? value? past_key? past_value? seqlens_k total_sequence_length cos_cache? "
      "sin_cache? position_ids? attention_bias? head_sink? k_scale? v_scale? q_norm_weight? "
      "k_norm_weight? query_seqlens?",
      "output present_key? present_value? output_qk?",
      {Rule::required<int64_t>("num_heads"),
       Rule::required<int64_t>("kv_num_heads"),
       {"scale", 0.0},
       {"softcap", 0.0},
       {"causal", 1},
       {"local_window_size", -1},
       {"sliding_window_cache", 0},
       {"smooth_softmax", -1},
       {"do_rotary", 0},
       {"rotary_interleaved", 0},
       {"qk_output", 0},
       {"qk_norm_epsilon", 1e-6},
       Rule::optional<double>("q_norm_epsilon"),
       Rule::optional<double>("k_norm_epsilon"),
       {"k_quant_type", "NONE"},
       {"v_quant_type", "NONE"},
       Rule::optional<int64_t>("kv_cache_bit_width")});
}

const OpFamily kGroupQueryAttention{
    {"com.microsoft.GroupQueryAttention",
     group_query_attention_op,
     {.shaping_inputs = {6}, .error_scale = ErrorScale::Steps, .signature = group_query_signature}},
};

}  // namespace
}  // namespace parity::microsoft
