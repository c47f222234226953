// Attention whose memory is one matrix for each head, which each token updates.
#include <deque>

#include "ops/activations.h"
#include "ops/heads.h"
#include "ops/microsoft/rollback.h"

namespace parity::microsoft {
namespace {

// Each is [batch, heads, tokens, features], and a gate may have one feature for all.
struct Sequence {
  Tensor query;
  Tensor key;
  Tensor value;
  std::optional<Tensor> decay;  // A logarithm.
  std::optional<Tensor> rate;
};

struct Recurrence {
  Tensor output;
  Tensor written;             // What each token added to the state, beside its key.
  std::deque<Tensor> states;  // The last few, each [batch, heads, key features, value features].
};

// Each head serves a run of neighbours.
Tensor repeat_heads(const Tensor& x, int64_t heads) {
  const Shape runs{x.dim(0), x.dim(1), exact_share(heads, x.dim(1), "heads"), x.dim(2), x.dim(3)};
  return merge_axes(broadcast_to(unsqueeze(x, {2}), runs), 1, 3);
}

Recurrence recur(Call& call, const Sequence& tokens, Tensor state, size_t kept_states = 1) {
  call.ignore("chunk_size");  // It only tunes a kernel.
  const auto given_scale = call.get<double>("scale");
  const double scale = given_scale != 0 ? given_scale : 1 / std::sqrt(tokens.query.dim(3));
  const Tensor queries = repeat_heads(tokens.query, std::max(tokens.query.dim(1), state.dim(1)));
  const Tensor keys = repeat_heads(tokens.key, state.dim(1));
  const auto kept = tokens.decay ? std::optional(exp(*tokens.decay)) : std::nullopt;
  // The empty first parts give the shapes where there is no token.
  Tensors outputs{matmul_by_head(slice(queries, 2, {0, 0}), state)};
  Tensors written{slice(tokens.value, 2, {0, 0})};
  std::deque<Tensor> states{state};
  for (int64_t step = 0; step < keys.dim(2); ++step) {
    const auto now = [&](const Tensor& x) { return slice(x, 2, {step, 1}); };
    if (kept) state = state * swap_axes(now(*kept), 2, 3);
    Tensor value = now(tokens.value);
    if (tokens.rate) value = now(*tokens.rate) * (value - matmul(now(keys), state));
    state = state + swap_axes(now(keys), 2, 3) * value;
    outputs.push_back(matmul_by_head(now(queries), state));
    written.push_back(value);
    states.push_back(state);
    if (states.size() > kept_states) states.pop_front();
  }
  return {concat(outputs, 2) * scale, concat(written, 2), states};
}

// Whether the update rule has a decay, and whether it has a rate. They are inputs 4 and 5.
std::pair<bool, bool> gates_of_rule(Call& call) {
  const auto gates =
      call.choice<std::pair<bool, bool>>("update_rule", {{"linear", {false, false}},
                                                         {"gated", {true, false}},
                                                         {"delta", {false, true}},
                                                         {"gated_delta", {true, true}}});
  require<Invalid>(!gates.first || call.has_input(4), "this update_rule needs decay");
  require<Invalid>(!gates.second || call.has_input(5), "this update_rule needs beta");
  return gates;
}

Values linear_attention_op(Call& call) {
  const int64_t heads = positive_attribute(call, "kv_num_heads");
  const Tensor query = split_heads(call.input(0), positive_attribute(call, "q_num_heads"));
  const int64_t length = query.dim(2);
  const auto per_token = [&](int64_t index, int64_t count) {
    return split_heads(
        input_of_shape(call, index, with_dim(call.input(0).shape(), 2, call.input(index).dim(-1))),
        count);
  };
  // Several heads of values may share one of keys.
  Sequence tokens{query, per_token(1, exact_share(call.input(1).dim(-1), query.dim(3), "features")),
                  per_token(2, heads)};
  const auto [has_decay, has_rate] = gates_of_rule(call);
  if (has_decay) {
    const Tensor decay = per_token(4, heads);
    require(decay.dim(3) == 1 || decay.dim(3) == query.dim(3), "decay ", call.input(4).shape(),
            " must hold a number for each head, or for each feature of a key");
    tokens.decay = decay;
  }
  if (has_rate) {
    const int64_t count = call.input(5).dim(-1);
    require(count == 1 || count == heads, "beta ", call.input(5).shape(), " does not fit ", heads,
            " heads");
    tokens.rate = per_token(5, count);
  }
  const Shape shape{query.dim(0), heads, query.dim(3), tokens.value.dim(3)};
  const Tensor past = past_state(call, 3).value_or(zeros(call.workspace(), shape, query.type()));
  require(past.shape() == shape, "the state must have shape ", shape, ", not ", past.shape());
  const Recurrence result =
      recur(call, tokens, convert(past, query.type()), state_window(call) + 1);
  const Tensor present = present_state(
      call, length, [&](int64_t count) { return result.states.rbegin()[length - count]; });
  return {join_heads(result.output), convert(present, past.type())};
}

// GatedDeltaNet's queries, keys and values, each as [tokens..., heads, features].
Tensors token_major_heads(const Call& call) {
  require(call.has_input(1) == call.has_input(2), "key and value must be given together");
  if (call.has_input(1)) {
    const Tensor& query = input_of_min_rank(call, 0, 3);
    const Shape values = join({sub_shape(query.shape(), 0, query.rank() - 2),
                               {input_of_min_rank(call, 2, 3).dim(-2), call.input(2).dim(-1)}});
    return {query, input_of_shape(call, 1, query.shape()), input_of_shape(call, 2, values)};
  }
  require<Invalid>(call.has_input(6), "packed queries, keys and values need initial_state");
  const Shape& state = input_of_rank(call, 6, 4).shape();
  const Tensor& packed = input_of_min_rank(call, 0, 2);
  const int64_t heads = exact_share(packed.dim(-1) - state[1] * state[2], 2 * state[3], "features");
  const int64_t axis = packed.rank() - 1;
  const Tensors parts =
      split(packed, axis, {heads * state[3], heads * state[3], state[1] * state[2]});
  return {split_axis(parts[0], axis, {heads, state[3]}),
          split_axis(parts[1], axis, {heads, state[3]}),
          split_axis(parts[2], axis, {state[1], state[2]})};
}

// `x` is [tokens, heads, 1 or features].
Tensor activated_decay(Call& call, const Tensor& x) {
  enum class Gate : uint8_t { None, Softplus, Sigmoid };
  const auto gate = call.choice<Gate>("gate_activation", {{"none", Gate::None},
                                                          {"softplus", Gate::Softplus},
                                                          {"qwen", Gate::Softplus},
                                                          {"sigmoid", Gate::Sigmoid},
                                                          {"kda", Gate::Sigmoid}});
  if (gate == Gate::None) return x;
  require<Invalid>(call.has_input(7) && call.has_input(8),
                   "gate_activation needs a_log and dt_bias");
  const Tensor speed = exp(unsqueeze(input_of_shape(call, 7, {x.dim(1)}), {1}));
  const Tensor bias =
      input_of_any_shape(call, 8, {{x.dim(1)}, {x.dim(1), x.dim(2)}, {x.dim(1) * x.dim(2)}});
  const Tensor shifted =
      x + reshape(bias, {x.dim(1), exact_share(bias.size(), x.dim(1), "biases")});
  return gate == Gate::Softplus ? -speed * softplus(shifted)
                                : call.get<double>("gate_lower_bound") * sigmoid(speed * shifted);
}

// The sequences lie one after another. Without their lengths, they are all as long.
std::vector<Span> delta_net_sequences(const Call& call, const Shape& token_axes) {
  const int64_t tokens = element_count(token_axes);
  require(token_axes.size() == 1 || (token_axes.size() == 2 && !call.has_input(3)),
          "the tokens must have one axis, or two without cu_seqlens");
  if (call.has_input(3)) return packed_sequences(call, 3, tokens);
  require<Invalid>(token_axes.size() == 2 || call.has_input(6),
                   "the batch size needs cu_seqlens or initial_state");
  const int64_t batch = token_axes.size() == 2 ? token_axes[0] : input_of_rank(call, 6, 4).dim(0);
  const int64_t length = exact_share(tokens, batch, "tokens");
  std::vector<Span> sequences(batch);
  for (int64_t i = 0; i < batch; ++i) sequences[i] = {i * length, length};
  return sequences;
}

// Its state has the features of the values first, and it works in float32.
Values gated_delta_net_op(Call& call) {
  constexpr double kLengthEpsilon = 1e-12;
  for (const char* name : {"gate_activation", "gate_lower_bound", "beta_activation"})
    call.ignore(name);  // They have no effect on a rule without that gate.
  Tensors given = token_major_heads(call);
  const Shape output_shape = given[2].shape();
  const Shape token_axes = sub_shape(output_shape, 0, given[2].rank() - 2);
  const auto flat = [&](const Tensor& x) {
    return convert(merge_axes(x, 0, std::ssize(token_axes)), DType::Float32);
  };
  for (Tensor& x : given) x = flat(x);
  if (call.flag("qk_l2_norm")) {
    for (const int i : {0, 1})
      given[i] = given[i] / sqrt(sum(square(given[i]), {2}) + kLengthEpsilon);
  }
  const int64_t heads = given[2].dim(1);
  const Shape per_head = join({token_axes, {heads}});
  const auto [has_decay, has_rate] = gates_of_rule(call);
  std::optional<Tensor> decay;
  std::optional<Tensor> rate;
  if (has_decay) {
    decay = activated_decay(
        call, call.input(4).shape() == per_head
                  ? unsqueeze(flat(call.input(4)), {2})
                  : flat(input_of_shape(call, 4, join({per_head, {given[0].dim(2)}}))));
  }
  if (has_rate) {
    const Tensor beta = unsqueeze(flat(input_of_shape(call, 5, per_head)), {2});
    rate = call.choice<bool>("beta_activation", {{"none", false}, {"sigmoid", true}})
               ? sigmoid(beta)
               : beta;
  }
  const std::vector<Span> sequences = delta_net_sequences(call, token_axes);
  const Tensor past = convert(
      input_or_zeros(call, 6, {std::ssize(sequences), heads, given[2].dim(2), given[0].dim(2)}),
      DType::Float32);
  const Ints captured = captured_tokens(call, 9, sequences);
  const bool captures = !call.has_input(10) || read_int(input_of_shape(call, 10, {1})) != 0;

  Tensors outputs;
  Tensors states;
  Tensors updates;
  for (int64_t i = 0; i < std::ssize(sequences); ++i) {
    const auto own = [&](const Tensor& x) {
      return unsqueeze(swap_axes(slice(x, 0, sequences[i]), 0, 1), {0});
    };
    const auto gate = [&](const std::optional<Tensor>& x) {
      return x ? std::optional(own(*x)) : std::nullopt;
    };
    const Sequence tokens{own(given[0]), own(given[1]), own(given[2]), gate(decay), gate(rate)};
    const Recurrence result = recur(call, tokens, swap_axes(slice(past, 0, {i, 1}), 2, 3));
    outputs.push_back(join_heads(result.output));
    states.push_back(swap_axes(result.states.back(), 2, 3));
    const auto logged = [&](const Tensor& x) {
      return flatten(captured_rows(call, squeeze(join_heads(x), {0}), captures ? captured[i] : 0));
    };
    const Tensor kept =
        tokens.decay ? exp(*tokens.decay) : full_like(slice(tokens.value, 3, {0, 1}), 1);
    updates.push_back(concat({logged(kept), logged(tokens.key), logged(result.written)}, 0));
  }
  return {convert(reshape(concat(outputs, 1), output_shape), call.input(0).type()),
          concat(states, 0), stack(updates, 0)};
}

Rules recurrence_attributes() {
  return {{"update_rule", "gated_delta"}, {"scale", 0.0}, {"chunk_size", 64}};
}

OpSignature linear_attention_signature() {
  return signature("query key value past_state? decay? beta?", "output present_state",
                   recurrence_attributes(),
                   {Rule::required<int64_t>("q_num_heads"),
                    Rule::required<int64_t>("kv_num_heads"),
                    {"state_window", 0}});
}

OpSignature delta_net_signature() {
  return signature(
      "query key? value? cu_seqlens? decay? beta? initial_state? a_log? dt_bias? capture_count? "
      "state_update_active?",
      "output final_state? state_update?", recurrence_attributes(),
      {{"qk_l2_norm", 0},
       {"gate_activation", "none"},
       {"gate_lower_bound", -5.0},
       {"beta_activation", "none"},
       {"state_update_capacity", 0}});
}

const OpFamily kLinearAttention{
    {"com.microsoft.LinearAttention", linear_attention_op, fused(linear_attention_signature)},
    {"com.microsoft.GatedDeltaNet", gated_delta_net_op, fused(delta_net_signature)},
};

}  // namespace
}  // namespace parity::microsoft
