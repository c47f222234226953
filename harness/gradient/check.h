#pragma once

#include <optional>
#include <vector>

#include "gradient/model_function.h"

namespace parity {

// Checks one case's gradients. docs/contributing/method.md has the method and the thresholds.
class GradientCheck {
 public:
  // Does the part that all backends share, on `autodiff_cpu`: its gradients against finite
  // differences, in f64.
  GradientCheck(const Case& test, InterpretedBackend& autodiff_cpu);

  // Empty where there is nothing to differentiate.
  std::optional<GradientResult> judge(Backend& backend) const;

 private:
  enum class Knowledge : uint8_t { None, Zero, Verified };

  // A data set's gradients on autodiff-cpu, in the model's own precision.
  struct Baseline {
    const DataSet* data;
    std::vector<Variable> variables;
    Vector weights;
    std::vector<Vector> gradients;
    std::vector<Knowledge> knowledge;  // For each variable.
    double narrow_epsilon = 0;
  };

  void add_baseline(const DataSet& data, InterpretedBackend& autodiff_cpu);
  void compare_backend(InterpretedBackend& backend, const Baseline& baseline,
                       GradientResult& result) const;

  const Case& test_;
  std::vector<Baseline> baselines_;
  GradientResult shared_{Verdict::Pass};
};

}  // namespace parity
