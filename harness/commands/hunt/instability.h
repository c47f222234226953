#pragma once

#include <deque>

#include "commands/hunt/ruling.h"

// Failures that come and go: a race, memory that was never written, or state that an earlier model
// left behind.
namespace parity {

// The runs, in one new process, that show such a failure.
struct Sequence {
  Cause cause = Cause::Unrepeatable;
  std::vector<Part> before;  // Other models, in order.
  int runs = 1;              // Of the model itself. The last is the one that fails.
  bool comes_back = true;    // Otherwise these are the runs in which it was seen, once.

  // "run 7 of this model".
  std::string text() const;
};

class Rerunner {
 public:
  // `start` gives the backend in a new process.
  Rerunner(const Ruling& failure, Terms terms, std::function<std::unique_ptr<Backend>()> start);

  // Whether a new process gets it wrong at once.
  bool is_steady();
  // `history` has the models that ran before it failed, the latest last.
  Sequence find_sequence(const std::deque<Part>& history);

 private:
  bool fails_on(Backend& backend);
  bool fails_after(const std::vector<Part>& before);

  Judge judge_;
  Terms terms_;
  std::function<std::unique_ptr<Backend>()> start_;
};

}  // namespace parity
