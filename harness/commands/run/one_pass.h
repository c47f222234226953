#pragma once

#include "commands/run/candidate.h"
#include "draw/steps/conversation.h"

namespace parity {

// Holds a backend's steps to its own single pass over the same tokens, which needs no reference.
class OnePassCheck {
 public:
  struct Finding {
    std::optional<int64_t> wrong_step;
    Judgement judgement;
    std::string excuse;  // Why the two cannot be compared, if so.
  };

  explicit OnePassCheck(const StepPorts& ports) : ports_(ports) {}

  // Keeps a step's outputs for its new tokens.
  void add(const Conversation& conversation, const Names& names, const HostValues& outputs);
  bool is_full() const;

  // `whole` is the run of conversation.one_pass(). A relative error below `usual` needs no verdict.
  Finding judge(const Conversation& conversation, Candidate& candidate, const VariedRun& whole,
                double usual) const;

 private:
  struct Token {
    int64_t step;
    int64_t row;
    size_t output;
    HostTensor values;
  };

  // The pass's outputs, with those of the steps up to `last` in their places.
  HostValues with_steps(const Conversation& conversation, const HostValues& whole,
                        int64_t last) const;

  const StepPorts& ports_;
  std::vector<Token> tokens_;
  int64_t bytes_ = 0;
};

}  // namespace parity
