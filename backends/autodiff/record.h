#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "autodiff/autodiff.h"

namespace parity::autodiff {

// Maps the gradient of a result to that of one of its operands.
using Pullback = std::function<Tensor(int operand, const Tensor& gradient)>;

// How one array was made. Records own those of their operands, so a tape is freed with its arrays.
struct Record {
  Record(std::string rule, std::vector<std::shared_ptr<Record>> operands, Pullback pullback);
  Record(const Record&) = delete;
  Record& operator=(const Record&) = delete;
  ~Record();

  std::string rule;
  std::vector<std::shared_ptr<Record>> operands;  // Null for one that no variable reaches.
  Pullback pullback;
  int64_t depth = 0;  // Greater than that of every operand.
};

struct Seed {
  const Record* record;
  Tensor gradient;
};

// The gradient that reaches each of `variables`, where any does.
std::vector<std::optional<Tensor>> backpropagate(const std::vector<Seed>& seeds,
                                                 const std::vector<const Record*>& variables,
                                                 const GradientHook& hook);

}  // namespace parity::autodiff
