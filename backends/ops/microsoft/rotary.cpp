#include "ops/microsoft/rotary.h"

#include <algorithm>

#include "ops/heads.h"

namespace parity::microsoft {
namespace {

// The cosines and the sines, each with `pairs` of them for each position.
Tensors angles_at(const Call& call, int64_t index, const Tensor& positions, int64_t pairs) {
  const Tensor& cosines = input_of_rank(call, index, 2);
  require(cosines.dim(1) >= pairs, "cache ", cosines.shape(), " does not fit ", pairs, " pairs");
  check_range(positions, 0, cosines.dim(0) - 1, "position");
  const auto rows = [&](const Tensor& cache) {
    return take(slice(cache, 1, {0, pairs}), cast(positions, DType::Int64), 0);
  };
  return {rows(cosines), rows(input_of_shape(call, index + 1, cosines.shape()))};
}

// `angles(batch, tokens, pairs)` gives the cosines and the sines.
template <class Angles>
Tensor rotated_input(Call& call, const Angles& angles) {
  call.ignore("is_packed_batching");  // Each token has its position either way.
  const Tensor& input = call.input(0);
  const int64_t turned = call.get<int64_t>("rotary_embedding_dim", 0);
  const int64_t width = call.input(2).dim(-1);
  int64_t heads = call.get<int64_t>("num_heads", 0);
  require(turned == 0 || heads > 0, "rotary_embedding_dim needs num_heads");
  if (input.rank() == 3 && heads == 0) heads = exact_share(input.dim(2), 2 * width, "features");
  const Tensor x = input.rank() == 3 ? split_heads(input, heads) : input_of_rank(call, 0, 4);
  const int64_t pairs = exact_share(turned > 0 ? turned : x.dim(3), 2, "rotated features");
  require(width == pairs || width == x.dim(3) / 2, "cache ", call.input(2).shape(),
          " does not fit ", pairs, " pairs");
  const Tensors both = angles(x.dim(0), x.dim(2), pairs);
  const Tensor y = turn_pairs(x, both[0], both[1], call.flag("interleaved"));
  return input.rank() == 3 ? join_heads(y) : y;
}

Tensor rotary_embedding_op(Call& call) {
  require<Unsupported>(call.get<double>("scale") == 1, "attribute scale is supported only as 1");
  return rotated_input(call, [&](int64_t batch, int64_t tokens, int64_t pairs) {
    // One number is the position of the first token.
    const Tensor positions = call.input(1).rank() < 2
                                 ? scalar_input(call, 1) + iota(call.workspace(), tokens)
                                 : input_of_shape(call, 1, {batch, tokens});
    return angles_at(call, 2, positions, pairs);
  });
}

// For each pair, whether it turns by the time (0), the height (1) or the width (2).
Ints streams_of_pairs(Call& call, int64_t pairs) {
  const auto& sections = call.get<Ints>("mrope_section");
  const auto is_count = [&](int64_t size) { return size >= 0 && size <= pairs; };
  require(sections.size() == 3 && std::ranges::all_of(sections, is_count) &&
              sections[0] + sections[1] + sections[2] == pairs,
          "mrope_section ", sections, " must be 3 counts that add up to ", pairs);
  const auto layout = call.get<int64_t>("mrope_layout");
  require(layout == 0 || layout == 1, "mrope_layout must be 0 or 1, not ", layout);
  Ints streams;
  if (layout == 0) {
    for (const int64_t stream : {0, 1, 2}) streams.insert(streams.end(), sections[stream], stream);
    return streams;
  }
  for (int64_t pair = 0; pair < pairs; ++pair)
    streams.push_back(pair / 3 < sections[pair % 3] ? pair % 3 : 0);
  return streams;
}

Tensor multimodal_rotary_embedding_op(Call& call) {
  if (call.input(0).rank() == 3) positive_attribute(call, "num_heads");
  return rotated_input(call, [&](int64_t batch, int64_t tokens, int64_t pairs) {
    const Tensor streams =
        int_table(call.workspace(), {1, 1, 1, pairs}, streams_of_pairs(call, pairs));
    Tensors angles = angles_at(call, 2, input_of_shape(call, 1, {3, batch, tokens}), pairs);
    for (Tensor& x : angles) x = squeeze(gather(x, streams, 0), {0}) * call.get<double>("scale");
    return angles;
  });
}

OpSignature rotary_signature(const Rules& more_attributes) {
  return signature("input position_ids cos_cache sin_cache", "output",
                   {{"interleaved", 0},
                    {"num_heads", 0},
                    {"rotary_embedding_dim", 0},
                    {"is_packed_batching", 0},
                    {"scale", 1.0}},
                   more_attributes);
}

const OpFamily kRotary{
    {"com.microsoft.RotaryEmbedding", rotary_embedding_op,
     fused([] { return rotary_signature({}); })},
    {"com.microsoft.MRotaryEmbedding", multimodal_rotary_embedding_op, fused([] {
       return rotary_signature({Rule::required<Ints>("mrope_section"), {"mrope_layout", 0}});
     })},
};

}  // namespace

Tensor turn_by_position(const Call& call, int64_t index, const Tensor& x, const Tensor& positions,
                        int64_t pairs, bool is_interleaved) {
  const Tensors angles = angles_at(call, index, positions, pairs);
  return turn_pairs(x, angles[0], angles[1], is_interleaved);
}

}  // namespace parity::microsoft
