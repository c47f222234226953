#include "gradient/check.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "gradient/finite_difference.h"
#include "judge/numbers.h"
#include "model/traits.h"

namespace parity {
namespace {

constexpr uint64_t kSeed = 1;

int severity(Verdict verdict) {
  if (verdict == Verdict::Mismatch) return 3;
  if (verdict == Verdict::Unsupported) return 2;
  return verdict == Verdict::Unverified ? 1 : 0;
}

// Keeps the first of the worst findings.
void note(GradientResult& result, Verdict verdict, std::string message,
          std::optional<NodeRef> node = {}) {
  if (severity(verdict) <= severity(result.verdict)) return;
  result.verdict = verdict;
  result.message = std::move(message);
  result.node = std::move(node);
}

void note_failure(GradientResult& result, const Error& error) {
  const bool is_unsupported = dynamic_cast<const Unsupported*>(&error) != nullptr;
  note(result, is_unsupported ? Verdict::Unsupported : Verdict::Mismatch, error.what(), error.node);
}

HostTensor tensor_of(const Vector& values) {
  return HostTensor::of(DType::Float64, {std::ssize(values)}, values);
}

// A zero gradient may be what is left of terms that cancel. They are taken to be as large as the
// outputs' weights, or as any other gradient.
double size_of_all(const std::vector<Vector>& gradients) {
  double size = 1;
  for (const Vector& gradient : gradients) size = std::max(size, typical_size(tensor_of(gradient)));
  return size;
}

// Empty when the two gradients agree. An input that is not finite has no gradient to compare.
std::optional<std::string> difference(const Variable& variable, Vector got, Vector want,
                                      double narrow_epsilon, double least_size = 0) {
  const Vector point = floats_of(variable.value);
  for (size_t i = 0; i < point.size(); ++i) {
    if (!std::isfinite(point[i])) got[i] = want[i] = 0;
  }
  const HostTensor wanted = tensor_of(want);
  const double narrow = kNarrowUlpsOfGradient * narrow_epsilon;
  const Tolerance tolerance{
      std::max(Tolerance().relative, narrow),
      std::max(kShareOfTypicalSize, narrow) * std::max(typical_size(wanted), least_size) + FLT_MIN};
  const ElementErrors errors =
      compare_elements(tensor_of(got), wanted, Accuracy{.custom = tolerance});
  if (errors.wrong == 0) return std::nullopt;
  const WrongElement& worst = errors.worst.front();
  return str("element ", worst.index.front(), " of the gradient of \"", variable.name, "\" is ",
             worst.got, ", not ", worst.want);
}

// Whether `got` is NaN or infinite where the true gradient is a number that f32 holds.
bool loses_finiteness(const Variable& variable, const Vector& got, const Vector& truth) {
  const Vector point = floats_of(variable.value);
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::isfinite(point[i]) && std::abs(truth[i]) < FLT_MAX && !std::isfinite(got[i]))
      return true;
  }
  return false;
}

}  // namespace

GradientCheck::GradientCheck(const Case& test, InterpretedBackend& autodiff_cpu) : test_(test) {
  for (const DataSet& data : test.data_sets) {
    try {
      add_baseline(data, autodiff_cpu);
    } catch (const Error& error) {
      note_failure(shared_, error);
    }
  }
  std::ranges::sort(shared_.checked);
  shared_.checked.erase(std::ranges::unique(shared_.checked).begin(), shared_.checked.end());
}

void GradientCheck::add_baseline(const DataSet& data, InterpretedBackend& autodiff_cpu) {
  Baseline baseline{&data, find_variables(test_.model, data.inputs)};
  if (baseline.variables.empty()) return;
  ModelFunction wide(autodiff_cpu, test_.model, data.inputs, Precision::Float64);
  ModelFunction declared(autodiff_cpu, test_.model, data.inputs, Precision::Declared);
  const Vector outputs = wide.outputs();
  if (outputs.empty()) return;
  const Vector declared_outputs = declared.outputs();
  if (declared_outputs.size() != outputs.size()) {
    return note(shared_, Verdict::Unverified, "the outputs have another shape in f64");
  }

  std::mt19937_64 random(kSeed);
  baseline.weights = random_weights(outputs.size(), random);
  for (size_t i = 0; i < outputs.size(); ++i) {
    // A backend that stores float16 would otherwise start from other weights than the baseline.
    baseline.weights[i] = round_to_float(baseline.weights[i], DType::Float16);
    if (!std::isfinite(outputs[i]) || !std::isfinite(declared_outputs[i])) baseline.weights[i] = 0;
  }
  const std::vector<Vector> truths = wide.gradients(baseline.variables, baseline.weights);
  baseline.gradients = declared.gradients(baseline.variables, baseline.weights);
  baseline.narrow_epsilon = declared.narrow_epsilon();

  for (size_t i = 0; i < truths.size(); ++i) {
    const Variable& variable = baseline.variables[i];
    const Probe probe =
        probe_gradient(wide, variable, truths[i], outputs, baseline.weights, random);
    baseline.knowledge.push_back(Knowledge::None);
    if (probe.finding == Probe::Finding::Disagrees) {
      note(shared_, Verdict::Mismatch, probe.message);
    } else if (probe.finding == Probe::Finding::Unclear) {
      note(shared_, Verdict::Unverified, probe.message);
    } else if (loses_finiteness(variable, baseline.gradients[i], truths[i])) {
      note(shared_, Verdict::Mismatch,
           str("the gradient of \"", variable.name, "\" is finite only in f64"));
    } else if (probe.finding == Probe::Finding::Zero) {
      baseline.knowledge.back() = Knowledge::Zero;
    } else if (const auto gap = difference(variable, baseline.gradients[i], truths[i],
                                           baseline.narrow_epsilon)) {
      note(shared_, Verdict::Unverified,
           "the model's own precision cannot hold the f64 gradient: " + *gap);
    } else {
      baseline.knowledge.back() = Knowledge::Verified;
      shared_.checked.insert(shared_.checked.end(), variable.uses.begin(), variable.uses.end());
    }
  }
  baselines_.push_back(std::move(baseline));
}

void GradientCheck::compare_backend(InterpretedBackend& backend, const Baseline& baseline,
                                    GradientResult& result) const {
  const std::vector<Vector> gradients =
      ModelFunction(backend, test_.model, baseline.data->inputs, Precision::Declared)
          .gradients(baseline.variables, baseline.weights);
  for (size_t i = 0; i < gradients.size(); ++i) {
    const Variable& variable = baseline.variables[i];
    if (baseline.knowledge[i] != Knowledge::None) {
      const double floor =
          baseline.knowledge[i] == Knowledge::Zero ? size_of_all(baseline.gradients) : 0;
      if (const auto gap = difference(variable, gradients[i], baseline.gradients[i],
                                      baseline.narrow_epsilon, floor)) {
        note(result, Verdict::Mismatch, *gap + " as on autodiff-cpu");
      }
    } else if (result.verdict == Verdict::Pass &&
               loses_finiteness(variable, gradients[i], baseline.gradients[i])) {
      note(result, Verdict::Mismatch,
           str("the gradient of \"", variable.name, "\" is finite only on autodiff-cpu"));
    }
  }
}

std::optional<GradientResult> GradientCheck::judge(Backend& backend) const {
  if (baselines_.empty() && shared_.verdict == Verdict::Pass) return std::nullopt;
  auto* interpreted = dynamic_cast<InterpretedBackend*>(&backend);
  if (interpreted == nullptr || interpreted->primitives().tape() == nullptr) {
    return GradientResult{Verdict::Unsupported, "this backend does not differentiate"};
  }

  GradientResult result = shared_;
  bool is_verified = false;
  for (const Baseline& baseline : baselines_) {
    is_verified |= std::ranges::count(baseline.knowledge, Knowledge::Verified) > 0;
    try {
      compare_backend(*interpreted, baseline, result);
    } catch (const Error& error) {
      note_failure(result, error);
    }
  }
  if (!is_verified) note(result, Verdict::Unverified, "the gradient is zero");
  if (result.verdict == Verdict::Pass) result.message = "the gradient matches finite differences";
  if (result.verdict != Verdict::Pass && !result.node) result.node = sole_node(*test_.model.proto);
  return result;
}

}  // namespace parity
