#pragma once

#include <deque>

#include "draw/steps/scripts.h"

namespace parity {

// A model's output by its name. Null for one that it lacks, or that is no tensor.
using OutputLookup = std::function<const HostTensor*(const std::string&)>;

// The tokens of one script as it is played, and the inputs that they make. Step 0 takes the prompt.
// It holds no state, so that each side can be fed its own.
class Conversation {
 public:
  Conversation(const StepPorts& ports, const Script& script);

  int64_t step() const { return step_; }
  // The row of the script's prompts that each row of the batch is.
  Ints rows() const;

  Feeds first_state() const;
  DataSet inputs(const Feeds& state) const { return inputs(state, fresh_); }
  // All tokens so far at once.
  DataSet one_pass() const { return inputs(first_state(), width_); }

  // The part of an output that belongs to a row's token, counted from that row's last. Empty unless
  // the output has a part for each of the run's `tokens`, or the last one is meant.
  std::optional<HostTensor> at_token(const HostTensor& output, int64_t tokens, size_t row,
                                     int64_t from_last = 0) const;
  int64_t fresh_tokens() const { return fresh_; }
  int64_t all_tokens() const { return width_; }
  // Where that part starts among the output's elements.
  int64_t offset_of(const HostTensor& output, int64_t tokens, size_t row, int64_t from_last) const;

  // What the next step is fed, given this one's state and outputs. Call it before advance().
  Feeds state_after(const Feeds& state, const OutputLookup& outputs) const;
  // Takes each row's next token from its prompt, from the logits, or else from a seed.
  void advance(const HostTensor* logits);
  const Ints& tokens_of(size_t row) const { return rows_[row].tokens; }

 private:
  struct Row {
    int64_t origin;
    Ints tokens;  // Those that have been fed, with no padding.
    std::deque<int64_t> waiting;
  };

  bool drops_a_row() const;
  int64_t next_token(Row& row, const std::optional<HostTensor>& logits) const;
  // Among the row's tokens, for a column of a run that has `fresh`. Empty at padding.
  std::optional<int64_t> index_at(const Row& row, int64_t column, int64_t fresh) const;
  bool is_visible(const Row& row, int64_t column) const;
  Shape shape_of(const StepInput& input, int64_t fresh, int64_t total) const;
  double element_of(const StepInput& input, const Ints& index, int64_t within, int64_t fresh) const;
  HostTensor context_of(const StepInput& input) const;
  std::shared_ptr<const Padding> padding_of(int64_t fresh) const;
  DataSet inputs(const Feeds& state, int64_t fresh) const;
  int64_t capacity() const;

  const StepPorts& ports_;
  const Script& script_;
  std::vector<Row> rows_;
  int64_t step_ = 0;
  int64_t width_ = 0;  // The columns so far, with padding and this step's.
  int64_t fresh_ = 0;  // This step's.
};

}  // namespace parity
