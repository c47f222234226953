// Attention over a batch without padding, whose sequences keep their tokens in pages of one cache.
#include "ops/microsoft/cache_format.h"
#include "ops/microsoft/grouped_heads.h"

namespace parity::microsoft {
namespace {

constexpr int64_t kNoSlot = -1;

struct PagedSequence {
  Span tokens;  // Its new ones, in the packed batch.
  Ints slots;   // For each of its positions, the row of the cache, counted through all the pages.

  int64_t past() const { return std::ssize(slots) - tokens.count; }
};

std::vector<PagedSequence> paged_sequences(const Call& call, int64_t tokens) {
  const std::vector<Span> spans = packed_sequences(call, 5, tokens);
  const int64_t pages = input_of_rank(call, 3, 4).dim(0);
  const int64_t page_size = call.input(3).dim(1);
  const int64_t most_pages = call.input(7).dim(-1);
  const Ints pasts = read_ints(input_of_shape(call, 6, {std::ssize(spans)}));
  const Ints table = read_ints(input_of_shape(call, 7, {std::ssize(spans), most_pages}));
  std::vector<PagedSequence> sequences;
  for (int64_t i = 0; i < std::ssize(spans); ++i) {
    require(pasts[i] >= 0 && pasts[i] <= most_pages * page_size - spans[i].count, "past_seqlens ",
            pasts[i], " and ", spans[i].count, " new tokens do not fit ", most_pages, " pages");
    Ints slots;
    for (int64_t position = 0; position < pasts[i] + spans[i].count; ++position) {
      const int64_t page = table[i * most_pages + position / page_size];
      require(page >= kNoSlot && page < pages, "page ", page, " is out of range");
      slots.push_back(page == kNoSlot ? kNoSlot : page * page_size + position % page_size);
    }
    sequences.push_back({spans[i], slots});
  }
  return sequences;
}

// For each row of the cache after the step, its row among the old ones and then the new tokens.
Tensor row_sources(const Call& call, const std::vector<PagedSequence>& sequences) {
  Ints targets;
  for (const PagedSequence& sequence : sequences)
    targets.insert(targets.end(), sequence.slots.begin() + sequence.past(), sequence.slots.end());
  if (call.has_input(10)) targets = read_ints(input_of_shape(call, 10, {std::ssize(targets)}));
  const int64_t rows = call.input(3).dim(0) * call.input(3).dim(1);
  Ints sources = axis_range(0, rows);
  for (int64_t token = 0; token < std::ssize(targets); ++token) {
    require(targets[token] >= kNoSlot && targets[token] < rows, "slot ", targets[token],
            " is out of range");
    if (targets[token] != kNoSlot) sources[targets[token]] = rows + token;
  }
  return int_table(call.workspace(), {rows}, sources);
}

// The cache of keys or of values, with the new tokens in it.
class Pages {
 public:
  // `letter` starts the names of its attributes.
  Pages(Call& call, char letter, int64_t index, const Tensor& fresh, const Tensor& sources)
      : shape_(call.input(3).shape()),
        format_(call, str(letter, "_quant_type").c_str(), index + 11, fresh,
                checked_type(call, letter, index), 8),
        rows_(take(
            concat({swap_axes(unsqueeze(merge_axes(input_of_shape(call, index, shape_), 0, 2), {0}),
                              1, 2),
                    format_.stored(fresh)},
                   2),
            sources, 2)) {}

  Tensor read(const Tensor& slots) const {
    return where(unsqueeze(slots >= 0, {1}), format_.real(take(rows_, maximum(slots, 0), 2)), 0);
  }
  Tensor whole() const { return reshape(swap_axes(rows_, 1, 2), shape_); }

 private:
  static DType checked_type(Call& call, char letter, int64_t index) {
    const DType type = call.input(index).type();
    const auto& name = call.get<std::string>(str(letter, "_cache_dtype"));
    require<Unsupported>(name != "int4" && name != "float4e2m1", "a cache of ", name,
                         " is not supported");
    require(name.empty() || name == name_of(type), "a cache of ", type, " cannot hold ", name);
    return type;
  }

  Shape shape_;
  CacheFormat format_;
  Tensor rows_;  // [1, heads, slots, features]
};

// The queries, the keys and the values, as one batch entry. A latent key holds its own value.
Tensors packed_heads(Call& call, bool is_latent) {
  Tensors inputs = query_key_value(call);
  for (Tensor& x : inputs) x = unsqueeze(x, {0});
  require(call.has_input(4) != is_latent && !(is_latent && inputs.size() != 2),
          "a LATENT cache takes keys alone, and any other takes values too");
  if (is_latent) inputs.push_back(inputs.back());
  return grouped_heads(call, inputs);
}

Values paged_attention_op(Call& call) {
  const bool is_latent =
      call.choice<bool>("kv_cache_layout", {{"SEPARATE", false}, {"LATENT", true}});
  require(call.has_input(12) == call.has_input(13),
          "q_norm_weight and k_norm_weight must be given together");
  const Tensors given = packed_heads(call, is_latent);
  const int64_t width = given[0].dim(3);
  const int64_t value_width =
      call.flag("v_head_size") ? positive_attribute(call, "v_head_size") : width;
  require(
      value_width == width || (is_latent && value_width < width && call.get<double>("scale") != 0),
      "a v_head_size of ", value_width, " needs a wider LATENT cache, and a scale");
  const std::vector<PagedSequence> sequences = paged_sequences(call, given[0].dim(2));
  Ints numbers;
  for (const PagedSequence& sequence : sequences)
    numbers = join({numbers, axis_range(sequence.past(), std::ssize(sequence.slots))});
  const Tensor positions = int_table(call.workspace(), {std::ssize(numbers)}, numbers);
  const auto prepared = [&](const Tensor& x, int64_t norm_index) {
    const Tensor normal = normalized_head(call, x, norm_index, call.get<double>("qk_norm_epsilon"));
    return turned_head(call, 8, normal, positions, call.get<int64_t>("rotary_offset"));
  };
  const Tensor queries = prepared(given[0], 12);
  const Tensor sources = row_sources(call, sequences);
  const Pages keys(call, 'k', 3, prepared(given[1], 13), sources);
  const Pages values = is_latent ? keys : Pages(call, 'v', 4, given[2], sources);
  const auto sinks =
      call.has_input(11) ? std::optional(input_of_shape(call, 11, {queries.dim(1)})) : std::nullopt;

  Tensors results;
  for (const auto& [tokens, own_slots] : sequences) {
    const int64_t length = std::ssize(own_slots);
    const Tensor slots = int_table(call.workspace(), {length}, own_slots);
    const Tensor query = unsqueeze(slice(positions, 0, tokens), {1});
    Tensor is_visible = (slots >= 0) & is_in_window(call, query, length);
    if (call.flag("is_causal")) is_visible = is_visible & (iota(call.workspace(), length) <= query);
    const Tensor scores = capped_scores(call, slice(queries, 2, tokens), keys.read(slots));
    results.push_back(matmul_by_head(visible_weights(scores, is_visible, true, sinks),
                                     slice(values.read(slots), 3, {0, value_width})));
  }
  return {squeeze(join_heads(concat(results, 2)), {0}), keys.whole(), values.whole()};
}

OpSignature paged_signature() {
  return signature(
      "query key? value? key_cache value_cache? cumulative_sequence_length past_seqlens "
      "block_table cos_cache? sin_cache? slot_mapping? head_sink? q_norm_weight? k_norm_weight? "
      "k_scale? v_scale? attention_metadata?",
      "output key_cache_out? value_cache_out?",
      grouped_attributes({{"softcap", 0.0},
                          {"is_causal", 1},
                          {"local_window_size", -1},
                          {"rotary_offset", 0},
                          {"qk_norm_epsilon", 1e-6},
                          {"kv_cache_layout", "SEPARATE"},
                          {"v_head_size", 0},
                          {"k_quant_type", "NONE"},
                          {"v_quant_type", "NONE"},
                          {"k_cache_dtype", ""},
                          {"v_cache_dtype", ""}}));
}

const OpFamily kPagedAttention{
    {"com.microsoft.PagedAttention",
     paged_attention_op,
     {.positive_inputs = {14, 15}, .error_scale = ErrorScale::Steps, .signature = paged_signature}},
};

}  // namespace
}  // namespace parity::microsoft
