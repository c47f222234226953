#include "commands/compare/divergence.h"

#include <iomanip>
#include <numeric>

#include "report/forms.h"
#include "report/telling.h"

namespace parity::conversion {
namespace {

std::vector<double> log_probabilities(const HostTensor& logits) {
  std::vector<double> values = logits.values<double>();
  const double peak = std::ranges::max(values);
  double total = 0;
  for (const double value : values) total += std::exp(value - peak);
  for (double& value : values) value -= peak + std::log(total);
  return values;
}

}  // namespace

void Divergence::add(int64_t step, const HostTensor& of_b, const HostTensor& of_a) {
  const std::vector<double> a = log_probabilities(of_a);
  const std::vector<double> b = log_probabilities(of_b);
  double kl = 0;
  double count = 0;
  double sum_of_a = 0;
  double sum_of_b = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (!std::isfinite(a[i])) continue;  // A token that A forbids.
    kl += std::exp(a[i]) * (a[i] - b[i]);
    ++count;
    sum_of_a += a[i];
    sum_of_b += b[i];
  }
  for (size_t i = 0; i < a.size(); ++i) {
    if (!std::isfinite(a[i])) continue;
    const double p = a[i] - sum_of_a / count;
    const double q = b[i] - sum_of_b / count;
    squares_of_a_ += p * p;
    squares_of_b_ += q * q;
    squared_errors_ += (p - q) * (p - q);
  }
  top_k_sum_ += closeness(of_b, of_a, top_k_).top_k.value_or(1);
  ++rows_;
  // Any of several equal tokens is A's top one.
  const double agrees = a[std::ranges::max_element(b) - b.begin()] == std::ranges::max(a) ? 1 : 0;
  steps_.resize(step + 1, {0, 0, 0});
  StepDivergence& own = steps_.back();
  const auto before = static_cast<double>(own.rows++);
  own.kl = (own.kl * before + (std::isnan(kl) ? INFINITY : std::max(kl, 0.0))) / (before + 1);
  own.top_token = (own.top_token * before + agrees) / (before + 1);
}

Closeness Divergence::centred() const {
  if (squared_errors_ == 0) return {.top_k = 1};
  if (!std::isfinite(squared_errors_)) return kUnlike;
  return {10 * std::log10(squares_of_a_ / squared_errors_),
          (squares_of_a_ + squares_of_b_ - squared_errors_) /
              (2 * std::sqrt(squares_of_a_ * squares_of_b_)),
          top_k_sum_ / static_cast<double>(rows_), std::sqrt(squared_errors_)};
}

void Divergence::judge(const TokenLimits& limits, const std::vector<Threshold>& thresholds,
                       Result& result) const {
  if (steps_.empty()) {
    if (limits.any())
      set_unverified(Doubt::Insensitive, "no step gave logits to hold to the limits on tokens",
                     result);
    return;
  }
  Generation& generation = result.generation.value();
  generation.divergences = steps_;
  if (!result.ran_well()) return;
  const StepDivergence mean = generation.mean_divergence();
  std::string missed;
  std::function<bool(const StepDivergence&)> is_wrong = [](const StepDivergence& step) {
    return step.top_token < 1;
  };
  for (const Threshold& threshold : thresholds) {
    if (!threshold.is_met_by(centred()))
      missed = str(threshold.flag(), " is missed by the logits of the steps, less their mean: ",
                   closeness_text(centred(), top_k_));
  }
  if (mean.top_token < limits.least_top_token.value_or(0))
    missed = str("--min-top-token=", *limits.least_top_token, " is missed");
  if (mean.kl > limits.most_kl.value_or(INFINITY)) {
    missed = str("--max-kl=", *limits.most_kl, " is missed");
    is_wrong = [&](const StepDivergence& step) { return step.kl > *limits.most_kl; };
  }
  if (missed.empty()) return;
  const auto first = std::ranges::find_if(steps_, is_wrong);
  generation.wrong_step = first != steps_.end() ? first - steps_.begin() : 0;
  set_mismatch(
      Cause::Precision,
      str("from step ", *generation.wrong_step, " on, ", missed, "; ", divergence_text(generation)),
      result);
  const std::vector<LayerResult>& layers = result.comparison.value().layers;
  if (layers.empty() || layers.front().state < LayerState::Lossy) return;
  result.node = layers.front().node;
  add_why(str(label(*result.node), " loses the most"), result);
}

}  // namespace parity::conversion
