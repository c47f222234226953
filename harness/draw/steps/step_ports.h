#pragma once

#include "draw/inputs/explorer.h"
#include "draw/steps/state_links.h"

// What each input of a model with state is for, from one step to the next.
namespace parity {

enum class StepRole : uint8_t {
  State,
  Context,  // It stays as it is, as an encoder's states do.
  Ids,
  Features,  // New data for each step that is no token, such as embeddings or sound.
  TokenTypes,
  Mask,
  Bias,  // A mask with an axis for the queries too.
  Positions,
  PastLength,
  LastToken,    // The index of each row's.
  RowLength,    // With the new tokens.
  TotalLength,  // Of the longest row.
  HasPast,
};

struct StepInput {
  std::string name;
  HostTensor first;  // In the case's first data set.
  StepRole role = StepRole::Context;
  std::optional<int64_t> batch_axis;
  std::optional<int64_t> step_axis;   // It counts the new tokens.
  std::optional<int64_t> total_axis;  // It counts all tokens so far. State grows along it.
  std::string output;                 // Of state.
};

struct StepPorts {
  std::vector<StepInput> inputs;
  std::optional<int64_t> fixed_rows;    // Where the batch cannot be chosen.
  std::optional<int64_t> fixed_tokens;  // Where the number of new tokens cannot.
  int64_t vocabulary = 0;
  std::string logits;                // The output that picks the next token, if there is one.
  std::optional<int64_t> positions;  // The rows of its shortest table of positions.
  // Its attention only counts each row's tokens, so padding lies on the right, and the cache may
  // have room to spare.
  bool counts_tokens = false;
  // Every input is understood, so steps must give what one pass over their tokens does.
  bool suits_one_pass = false;

  bool has(StepRole role) const;
  bool has_growing_state() const;
  bool takes_padding() const;
};

// Empty for a model with no state.
std::optional<StepPorts> find_step_ports(const Case& test, Explorer& explorer);

}  // namespace parity
