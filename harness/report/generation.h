#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/shape.h"

namespace parity {

// How far B's next-token probabilities are from A's at one step, each on its own cache.
struct StepDivergence {
  double kl = 0;         // KL(A, B) in nats, as the mean over the rows.
  double top_token = 1;  // The share of rows in which both prefer one token.
  int64_t rows = 1;
};

// What came of feeding a model its own state.
struct Generation {
  Ints prompt_lengths;
  int64_t steps = 0;                // After the prompt, which is step 0.
  std::vector<Ints> tokens;         // That the reference chose, for each row.
  std::vector<std::string> others;  // The further scripts that were played.
  bool equals_one_pass = false;
  std::optional<int64_t> wrong_step;
  std::vector<std::string> notes;
  std::vector<StepDivergence> divergences;  // From `compare`, starting at step 0.

  // Over all steps and rows.
  StepDivergence mean_divergence() const;
};

// "a prompt of 7 tokens and 64 steps, ...", and then a line for each note.
std::vector<std::string> generation_lines(const Generation& generation);
// Empty unless it has divergences.
std::string divergence_text(const Generation& generation);

}  // namespace parity
