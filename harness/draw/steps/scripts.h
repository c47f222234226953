#pragma once

#include "draw/steps/step_ports.h"

// Which prompts a model with state is given, and for how many steps.
namespace parity {

struct Script {
  enum class Start : uint8_t {
    Empty,
    Shared,  // The cache has its full size from the start, and is written in place.
    Seeded,  // It holds `earlier_tokens` that are made up.
  };

  std::string name;  // What sets it apart from the first script: "after 126 tokens".
  std::vector<Ints> prompts;
  int64_t steps = 0;
  Start start = Start::Empty;
  int64_t earlier_tokens = 0;
  int64_t first_position = 0;
  bool is_made_up = true;  // It then avoids repeating a token, and drops a row on the way.
  bool is_main = false;    // It is the one that is reported step by step.

  int64_t longest_prompt() const;
};

// Of each group, the first script that the model takes is played.
struct Scripts {
  std::vector<std::vector<Script>> groups;
  Names unreached;
};

// Without `varies` there is one group. Throws UsageError for a prompt that does not suit the model.
Scripts choose_scripts(const Case& test, const StepPorts& ports, Explorer& explorer, bool varies);

}  // namespace parity
