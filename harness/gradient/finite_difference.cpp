#include "gradient/finite_difference.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <optional>
#include "judge/numbers.h"

namespace parity {
namespace {

template <class Term>
double root_sum_square(size_t count, const Term& term) {
  double total = 0;
  for (size_t i = 0; i < count; ++i) total = std::hypot(total, term(i));
  return total;
}

// The weighted outputs' behaviour over one step in each direction.
struct Differences {
  double slope = 0;
  Vector bend;  // For each output, the slope ahead less the slope behind.
};

class Line {
 public:
  Line(ModelFunction& function, const Variable& variable, const Vector& outputs,
       const Vector& weights, std::mt19937_64& random)
      : function_(function),
        variable_(variable),
        outputs_(outputs),
        weights_(weights),
        point_(floats_of(variable.value)),
        direction_(random_weights(point_.size(), random)) {
    for (size_t i = 0; i < point_.size(); ++i) {
      direction_[i] *=
          std::isfinite(point_[i]) ? std::max(std::abs(point_[i]), kSmallestSteppedSize) : 0;
    }
  }

  // One element's share of the slope that `gradient` claims.
  double term(const Vector& gradient, size_t i) const {
    return direction_[i] == 0 ? 0 : gradient[i] * direction_[i];
  }

  // Empty where a step fails, changes a shape, or leaves the function's domain.
  std::optional<Differences> differences(double step) const {
    const Vector ahead = outputs_after(step);
    const Vector behind = outputs_after(-step);
    if (ahead.size() != outputs_.size() || behind.size() != outputs_.size()) return std::nullopt;
    Differences result{.bend = Vector(outputs_.size())};
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (weights_[i] == 0) continue;
      result.slope += weights_[i] * (ahead[i] - behind[i]) / (2 * step);
      result.bend[i] = weights_[i] * ((ahead[i] - outputs_[i]) - (outputs_[i] - behind[i])) / step;
    }
    return std::isfinite(result.slope) ? std::optional(result) : std::nullopt;
  }

 private:
  Vector outputs_after(double step) const {
    Vector moved = point_;
    for (size_t i = 0; i < moved.size(); ++i) moved[i] += step * direction_[i];
    try {
      return function_.outputs_at(variable_, moved);
    } catch (const Error&) {
      return {};
    }
  }

  ModelFunction& function_;
  const Variable& variable_;
  const Vector& outputs_;
  const Vector& weights_;
  Vector point_;
  Vector direction_;
};

// A curve's bend shrinks with the step, and a kink's does not. A jump's slope grows.
bool is_smooth(const Differences& far, const Differences& near, double tolerance) {
  const double leftover = root_sum_square(
      far.bend.size(), [&](size_t i) { return near.bend[i] - far.bend[i] / kShorterStep; });
  return leftover <= tolerance && std::abs(near.slope - far.slope) <= tolerance;
}

}  // namespace

Vector random_weights(size_t count, std::mt19937_64& random) {
  Vector weights(count);
  for (double& weight : weights) {
    const uint64_t bits = random();
    weight = (0.5 + std::ldexp(static_cast<double>(bits >> 48), -16)) * ((bits & 1) != 0 ? 1 : -1);
  }
  return weights;
}

Probe probe_gradient(ModelFunction& function, const Variable& variable, const Vector& gradient,
                     const Vector& outputs, const Vector& weights, std::mt19937_64& random) {
  using Finding = Probe::Finding;
  const std::string name = str('"', variable.name, '"');
  Probe kink{Finding::Unclear, name + " lies on a kink, a tie or the edge of a domain"};
  const Line line(function, variable, outputs, weights, random);
  const auto far = line.differences(kGradientStep);
  if (!far) return kink;

  double claimed = 0;
  for (size_t i = 0; i < gradient.size(); ++i) claimed += line.term(gradient, i);
  const double size =
      root_sum_square(gradient.size(), [&](size_t i) { return line.term(gradient, i); });
  const double signal = std::max(std::isfinite(size) ? size : 0, std::abs(far->slope));
  const double noise =
      kOutputErrorInUlps * DBL_EPSILON / kGradientStep *
      root_sum_square(outputs.size(), [&](size_t i) { return weights[i] == 0 ? 0 : outputs[i]; });
  const double tolerance = kMostSlopeError * signal + noise;

  const bool agrees = std::abs(claimed - far->slope) <= tolerance;
  const double bend = root_sum_square(outputs.size(), [&](size_t i) { return far->bend[i]; });
  if (!agrees || bend > tolerance) {
    const auto near = line.differences(kGradientStep / kShorterStep);
    if (!near || !is_smooth(*far, *near, kMostSlopeError * signal + noise * kShorterStep))
      return kink;
  }
  if (!agrees) {
    return {Finding::Disagrees,
            str("along a random direction in ", name, ", the gradient gives slope ", claimed,
                " and finite differences give ", far->slope)};
  }
  // The gradient is then no more than the outputs' own rounding error.
  if (size <= noise * kGradientStep * kLeastSlopeOverNoise) return {Finding::Zero};
  if (signal < kLeastSlopeOverNoise * noise)
    return {Finding::Unclear, "rounding drowns the slope in " + name};
  return {Finding::Agrees};
}

}  // namespace parity
