#pragma once

#include <algorithm>

#include "ops/microsoft/common.h"

// What lets a speculative decoder take tokens back. With `state_window`, a state has a first axis
// that holds it after each of the last few tokens.
namespace parity::microsoft {

inline int64_t state_window(Call& call) {
  constexpr int64_t kWidest = 8;
  const auto window = call.get<int64_t>("state_window");
  require(window >= 0 && window <= kWidest, "state_window ", window, " is out of range [0, ",
          kWidest, "]");
  return window;
}

// The state before the first token, if the node has input `index`.
inline std::optional<Tensor> past_state(Call& call, int64_t index) {
  const int64_t window = state_window(call);
  if (window == 0 || !call.has_input(index)) return call.optional_input(index);
  const Tensor& states = input_of_min_rank(call, index, 1);
  require(states.dim(0) == window, "shape ", states.shape(), " does not hold ", window, " states");
  return pick(states, 0, window - 1);
}

// `after(count)` is the state after that many of the tokens.
template <class After>
Tensor present_state(Call& call, int64_t tokens, const After& after) {
  const int64_t window = state_window(call);
  if (window == 0) return after(tokens);
  Tensors states;
  for (int64_t count = tokens - window + 1; count <= tokens; ++count)
    states.push_back(count > 0 ? after(count) : full_like(after(tokens), 0));
  return stack(states, 0);
}

// With `state_update_capacity`, how many tokens of each sequence input `index` asks to have logged.
inline Ints captured_tokens(Call& call, int64_t index, const std::vector<Span>& sequences) {
  const auto capacity = call.get<int64_t>("state_update_capacity");
  require(capacity >= 0 && capacity <= 8, "state_update_capacity ", capacity,
          " is out of range [0, 8]");
  require(call.has_input(index) == (capacity > 0),
          "capture_count and state_update_capacity must be given together");
  if (capacity == 0) return Ints(sequences.size());
  Ints counts = read_ints(input_of_shape(call, index, {std::ssize(sequences)}));
  for (size_t i = 0; i < counts.size(); ++i)
    counts[i] = std::clamp<int64_t>(counts[i], 0, std::min(capacity, sequences[i].count));
  return counts;
}

// The first `count` rows of `x`, and then zeros up to that capacity.
inline Tensor captured_rows(Call& call, const Tensor& x, int64_t count) {
  return fit_axis(slice(x, 0, {0, count}), 0, call.get<int64_t>("state_update_capacity"));
}

}  // namespace parity::microsoft
