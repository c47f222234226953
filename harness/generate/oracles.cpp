#include "generate/oracles.h"

#include <onnx/onnx_pb.h>

#include "bounds/bounds.h"
#include "cases/randomness.h"
#include "cases/signature.h"
#include "cases/traits.h"
#include "external/own_process.h"
#include "run/adapters.h"
#include "run/registry.h"
#include "triage/cut.h"

namespace parity {
namespace {

// Where two sound oracles use more of the tolerance than this, a third may well go past it.
constexpr double kLargestShareOfTolerance = 0.5;

std::unique_ptr<Backend> start_external(const BackendSpec& spec) {
  std::unique_ptr<Backend> backend = start_backend(spec);
  require(
      kernels_of(spec.spec).empty(),
      "it runs this project's own ops, and expected outputs must come from an external backend");
  return backend;
}

OracleAnswer dropped(std::string reason) {
  return {OracleAnswer::Kind::Dropped, std::move(reason)};
}

bool fits_signature(const std::vector<HostValue>& outputs, const onnx::GraphProto& graph) {
  try {
    for (int i = 0; i < graph.output_size(); ++i)
      check_value("", outputs[i], graph.output(i).type());
    return true;
  } catch (const Invalid&) {
    return false;
  }
}

OracleAnswer disputed(const std::string& second, const std::string& first,
                      const Comparison& comparison) {
  const Difference& difference = comparison.differences.front();
  return {.kind = OracleAnswer::Kind::Disputed,
          .reason = str(second, " against ", first, ": ", difference.message),
          .cause = difference.cause};
}

// Agreed, with the backend's outputs, or else dropped.
OracleAnswer outputs_of(Backend& backend, const std::string& name, const Drawn& drawn) {
  OracleAnswer answer{OracleAnswer::Kind::Agreed};
  try {
    answer.outputs = backend.prepare({drawn.model})->run(drawn.feeds).values;
  } catch (const Crash&) {
    return dropped(name + " crashed");
  } catch (const Timeout&) {
    return dropped(name + " timed out");
  } catch (const Error&) {
    return dropped(name + " cannot run it");
  }
  if (std::ssize(answer.outputs) != drawn.model->graph().output_size())
    return dropped(name + " gives the wrong number of outputs");
  for (HostValue& value : answer.outputs) value = in_own_types(value);
  return answer;
}

Rules rules_of(const Drawn& drawn, bool is_computed) {
  const Model model{drawn.model};
  Rules rules{output_rules(model, {{"", drawn.feeds}}),
              {.is_exact = only_moves_data(*drawn.model), .float64_relative = kFloat64Relative}};
  if (!is_computed || !needs_bounds(rules)) return rules;
  rules.accuracy = {.share_of_size = kShareOfTypicalSize, .is_computed = true};
  return with_bounds(rules, compute_bounds(model, drawn.feeds, arithmetic_of(rules)));
}

}  // namespace

BackendSpec evaluator_spec() { return {"onnx-evaluator", "python:reference_backend"}; }

std::unique_ptr<Backend> start_oracle(const BackendSpec& spec, Seconds timeout) {
  return in_own_process([=] { return start_external(spec); }, timeout);
}

Oracles::Oracles(const std::vector<BackendSpec>& oracles, Seconds timeout) {
  for (const BackendSpec& spec : oracles) {
    try {
      oracles_.push_back({spec.name, start_oracle(spec, timeout)});
    } catch (const std::exception& error) {
      fail<UsageError>("oracle ", spec.name, " cannot start: ", error.what());
    }
  }
  if (oracles.size() > 1) return;
  checkers_.push_back({"cpu", in_own_process(start_cpu, timeout)});
  if (runtime_of(oracles.front()) == runtime_of(evaluator_spec())) return;
  try {
    checkers_.push_back({evaluator_spec().name, start_oracle(evaluator_spec(), timeout)});
  } catch (const Error&) {
    return;  // What cpu cannot confirm is then set aside.
  }
}

// The evaluator gets a say so that a bug of ours does not keep out the very cases that show it.
OracleAnswer Oracles::cross_check(const Drawn& drawn, std::vector<HostValue> outputs,
                                  const Rules& rules) {
  OracleAnswer doubt = dropped("no second backend can run it");
  for (const auto& [name, backend] : checkers_) {
    const OracleAnswer second = outputs_of(*backend, name, drawn);
    if (second.kind == OracleAnswer::Kind::Dropped) continue;
    const Comparison comparison = compare_outputs(second.outputs, outputs, rules);
    if (comparison.matches()) return {OracleAnswer::Kind::Agreed, "", std::move(outputs)};
    if (!doubt.cause) doubt = disputed(name, oracles_.front().name, comparison);
  }
  return doubt;
}

OracleAnswer Oracles::ask(const Drawn& drawn, bool is_computed) {
  std::vector<std::vector<HostValue>> answers;
  for (const auto& [name, backend] : oracles_) {
    OracleAnswer answer = outputs_of(*backend, name, drawn);
    if (answer.kind == OracleAnswer::Kind::Dropped) return answer;
    answers.push_back(std::move(answer.outputs));
  }
  const Rules rules = rules_of(drawn, is_computed);
  double worst_ratio = 0;
  for (size_t i = 1; i < answers.size(); ++i) {
    const Comparison comparison = compare_outputs(answers[i], answers.front(), rules);
    if (!comparison.matches()) return disputed(oracles_[i].name, oracles_.front().name, comparison);
    worst_ratio = std::max(worst_ratio, comparison.worst_ratio);
  }
  if (worst_ratio > kLargestShareOfTolerance) return dropped("the references barely agree");
  if (!fits_signature(answers.front(), drawn.model->graph()))
    return dropped("the outputs contradict ONNX's shape inference");
  if (is_computed && !compare_outputs(answers.front(), answers.front(), rules).unverifiable.empty())
    return dropped("rounding alone decides its outputs");
  if (oracles_.size() == 1) return cross_check(drawn, std::move(answers.front()), rules);
  return {OracleAnswer::Kind::Agreed, "", std::move(answers.front())};
}

void declare_shapes(onnx::ModelProto& model, const std::vector<HostValue>& outputs) {
  for (int i = 0; i < std::ssize(outputs); ++i) {
    if (!outputs[i].is_tensor()) continue;
    onnx::TypeProto& type = *model.mutable_graph()->mutable_output(i)->mutable_type();
    auto& shape = *type.mutable_tensor_type()->mutable_shape();
    shape.clear_dim();
    for (const int64_t size : outputs[i].tensor().shape()) shape.add_dim()->set_dim_value(size);
  }
}

}  // namespace parity
