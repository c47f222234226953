// Causal attention in which each head sees only some blocks of keys.
#include "ops/microsoft/grouped_heads.h"
#include "ops/microsoft/key_value_cache.h"

namespace parity::microsoft {
namespace {

// [layouts, blocks, blocks], from the compressed rows in inputs 5 and 6.
Tensor block_layouts(const Call& call, int64_t blocks) {
  const Shape& shape = input_of_rank(call, 5, 2).shape();
  const int64_t capacity = call.input(6).dim(-1);
  require(blocks < shape[1], "block_row_indices ", shape, " does not cover ", blocks, " blocks");
  const Ints starts = read_ints(call.input(5));
  const Ints columns = read_ints(input_of_shape(call, 6, {shape[0], capacity}));
  Ints is_set(element_count({shape[0], blocks, blocks}));
  for (int64_t layout = 0; layout < shape[0]; ++layout) {
    for (int64_t row = 0; row < blocks; ++row) {
      const int64_t begin = starts[layout * shape[1] + row];
      const int64_t end = starts[layout * shape[1] + row + 1];
      require(0 <= begin && begin <= end && end <= capacity,
              "block_row_indices must rise from 0 to at most ", capacity);
      for (int64_t i = begin; i < end; ++i) {
        const int64_t column = columns[layout * capacity + i];
        require(column >= 0 && column < shape[1] - 1, "block column ", column, " is out of range");
        if (column < blocks) is_set[(layout * blocks + row) * blocks + column] = 1;
      }
    }
  }
  return int_table(call.workspace(), {shape[0], blocks, blocks}, is_set) > 0;
}

// [batch, heads, queries, keys], for queries at `positions`. The heads take the layouts in turn.
Tensor visible_blocks(Call& call, const Tensor& positions, int64_t heads, int64_t keys) {
  const int64_t block = std::min(positive_attribute(call, "sparse_block_size"), keys);
  const Tensor layouts = block_layouts(call, ceil_div(keys, block));
  exact_share(heads, layouts.dim(0), "heads");
  const Tensor key = iota(call.workspace(), keys);
  const Tensor of_heads = take(layouts, iota(call.workspace(), heads) % layouts.dim(0), 0);
  return swap_axes(take(take(of_heads, positions / block, 1), key / block, 3), 0, 1) &
         (key <= unsqueeze(positions, {1, 3}));
}

Values sparse_attention_op(Call& call) {
  const Tensors given = grouped_heads(call, query_key_value(call));
  const int64_t capacity = input_of_rank(call, 3, 4).dim(2);
  const int64_t length = read_int(call.input(7));
  require(length <= capacity, "a cache of ", capacity, " rows cannot hold ", length, " tokens");
  const KeyValueCache cache(call.workspace(),
                            {.queries = given[0].dim(2),
                             .fresh = given[1].dim(2),
                             .capacity = capacity,
                             .length = length,
                             .totals = read_ints(input_of_shape(call, 8, {given[0].dim(0)}))});
  const Tensor positions = cache.query_positions();
  const Tensor keys = cache.history(call.input(3), turned_head(call, 9, given[1], positions));
  const Tensor values = cache.history(input_of_shape(call, 4, call.input(3).shape()), given[2]);
  const Tensor scores = scaled_scores(call, turned_head(call, 9, given[0], positions), keys);
  const Tensor weights =
      visible_weights(scores, visible_blocks(call, positions, scores.dim(1), length), true);
  return {join_heads(matmul_by_head(weights, cache.without_padding(values))), cache.present(keys),
          cache.present(values)};
}

OpSignature sparse_signature() {
  return signature(
      "query key? value? past_key past_value block_row_indices block_col_indices "
      "total_sequence_length key_total_sequence_lengths cos_cache? sin_cache?",
      "output present_key present_value",
      grouped_attributes({Rule::required<int64_t>("sparse_block_size")}));
}

const OpFamily kSparseAttention{
    {"com.microsoft.SparseAttention", sparse_attention_op, fused(sparse_signature)},
};

}  // namespace
}  // namespace parity::microsoft
