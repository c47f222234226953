#pragma once

#include "judge/thresholds.h"
#include "report/report.h"

namespace parity::conversion {

// What the user accepts of B's next tokens, over all steps and rows.
struct TokenLimits {
  std::optional<double> most_kl;
  std::optional<double> least_top_token;

  bool any() const { return most_kl || least_top_token; }
};

// How far B's logits are from A's, step by step.
class Divergence {
 public:
  explicit Divergence(int top_k) : top_k_(top_k) {}

  // One row's logits. Steps come in order.
  void add(int64_t step, const HostTensor& of_b, const HostTensor& of_a);

  // Adds the steps to the result's generation, and fails it if they miss a limit. The thresholds
  // are held against the logits less their mean, of which a softmax takes no notice.
  void judge(const TokenLimits& limits, const std::vector<Threshold>& thresholds,
             Result& result) const;

 private:
  Closeness centred() const;

  int top_k_;
  std::vector<StepDivergence> steps_;
  // Over all centred logits.
  double squares_of_a_ = 0;
  double squares_of_b_ = 0;
  double squared_errors_ = 0;
  double top_k_sum_ = 0;
  int64_t rows_ = 0;
};

}  // namespace parity::conversion
