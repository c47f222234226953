// ONNX's CausalConvWithState, in other layouts and over packed batches.
#include "ops/convolution.h"
#include "ops/microsoft/rollback.h"

namespace parity::microsoft {
namespace {

Values causal_conv_op(Call& call) {
  for (const char* name :
       {"state_update_capacity", "state_length", "input_channels", "input_channel_offset"})
    refuse_flag(call, name);
  refuse_flag(call, "state_channels_last", -1);
  refuse_flag(call, "ndim", 1);
  const bool is_last = call.flag("channels_last");
  const Tensor& input = is_last ? input_of_min_rank(call, 0, 3) : input_of_rank(call, 0, 3);
  // With the channels last, they may have several axes.
  const Shape channels = sub_shape(input.shape(), 2);
  const auto from_layout = [&](const Tensor& x) {
    if (!is_last) return x;
    require(x.rank() == input.rank() && sub_shape(x.shape(), 2) == channels, "a state of shape ",
            x.shape(), " does not fit an input of shape ", input.shape());
    return channels_first(merge_axes(x, 2, x.rank()));
  };
  const auto to_layout = [&](const Tensor& x) {
    return is_last ? split_axis(channels_last(x), 2, channels) : x;
  };
  std::optional<Tensor> state = past_state(call, 3);
  if (state) state = from_layout(*state);
  const CausalConvolution result =
      convolve_causally(call, from_layout(input), call.optional_input(2), state);
  return {to_layout(result.y), present_state(call, result.y.dim(2), [&](int64_t count) {
            return to_layout(result.state_after(count));
          })};
}

Values varlen_causal_conv_op(Call& call) {
  refuse_input(call, 6, "kernel_delta");
  refuse_input(call, 7, "previous_mask");
  refuse_flag(call, "delta_offset");
  refuse_flag(call, "group_size", 1);
  const Tensor& x = input_of_rank(call, 0, 2);
  const std::vector<Span> sequences = packed_sequences(call, 2, x.dim(0));
  const Tensor past =
      input_of_shape(call, 4, {std::ssize(sequences), x.dim(1), call.input(4).dim(-1)});
  const Ints captured = captured_tokens(call, 5, sequences);
  Tensors outputs;
  Tensors states;
  Tensors updates;
  for (int64_t i = 0; i < std::ssize(sequences); ++i) {
    require(sequences[i].count > 0, "sequence ", i, " has no token");
    const Tensor tokens = slice(x, 0, sequences[i]);
    const CausalConvolution result =
        convolve_causally(call, channels_first(unsqueeze(tokens, {0})), call.optional_input(3),
                          slice(past, 0, {i, 1}));
    outputs.push_back(squeeze(channels_last(result.y), {0}));
    states.push_back(result.state_after(tokens.dim(0)));
    updates.push_back(captured_rows(call, tokens, captured[i]));
  }
  return {concat(outputs, 0), concat(states, 0), stack(updates, 0)};
}

Rules causal_attributes() {
  return {{"activation", "none"}, {"dilation", 1}, {"state_update_capacity", 0}};
}

OpSignature causal_conv_signature() {
  return signature("input weight bias? past_state?", "output present_state state_update?",
                   causal_attributes(),
                   {{"ndim", 1},
                    {"channels_last", 0},
                    {"state_window", 0},
                    {"state_channels_last", -1},
                    {"state_length", 0},
                    {"input_channels", 0},
                    {"input_channel_offset", 0}});
}

OpSignature varlen_conv_signature() {
  return signature(
      "input weight cumulative_sequence_length bias? initial_state capture_count? kernel_delta? "
      "previous_mask?",
      "output final_state state_update?", causal_attributes(),
      {{"delta_offset", 0}, {"group_size", 1}});
}

const OpFamily kCausalConvolution{
    {"com.microsoft.CausalConvWithState", causal_conv_op, fused(causal_conv_signature)},
    {"com.microsoft.VarlenCausalConvWithState", varlen_causal_conv_op,
     fused(varlen_conv_signature)},
};

}  // namespace
}  // namespace parity::microsoft
