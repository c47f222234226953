#include "generate/oracles.h"

#include <onnx/onnx_pb.h>

#include "cases/randomness.h"
#include "cases/signature.h"
#include "cases/traits.h"
#include "external/own_process.h"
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

}  // namespace

Oracles::Oracles(const std::vector<BackendSpec>& oracles, Seconds timeout) : specs_(oracles) {
  for (const BackendSpec& spec : oracles) {
    try {
      backends_.push_back(in_own_process([=] { return start_external(spec); }, timeout));
    } catch (const std::exception& error) {
      fail<UsageError>("oracle ", spec.name, " cannot start: ", error.what());
    }
  }
}

OracleAnswer Oracles::ask(const Drawn& drawn) {
  const Model model{drawn.model};
  const onnx::GraphProto& graph = drawn.model->graph();
  std::vector<std::vector<HostValue>> answers;
  for (size_t i = 0; i < backends_.size(); ++i) {
    const std::string& name = specs_[i].name;
    try {
      answers.push_back(backends_[i]->prepare(model)->run(drawn.feeds).values);
    } catch (const Crash&) {
      return dropped(name + " crashed");
    } catch (const Timeout&) {
      return dropped(name + " timed out");
    } catch (const Error&) {
      return dropped(name + " cannot run it");
    }
    if (std::ssize(answers.back()) != graph.output_size())
      return dropped(name + " gives the wrong number of outputs");
    for (HostValue& value : answers.back()) value = in_own_types(value);
  }

  const Rules rules{
      output_rules(model, {{"", drawn.feeds}}),
      {.is_exact = only_moves_data(*drawn.model), .float64_relative = kFloat64Relative}};
  double worst_ratio = 0;
  for (size_t i = 1; i < answers.size(); ++i) {
    const Comparison comparison = compare_outputs(answers[i], answers.front(), rules);
    if (!comparison.matches()) {
      return {OracleAnswer::Kind::Disputed, str(specs_[i].name, " against ", specs_.front().name,
                                                ": ", comparison.differences.front().message)};
    }
    worst_ratio = std::max(worst_ratio, comparison.worst_ratio);
  }
  if (worst_ratio > kLargestShareOfTolerance) return dropped("the references barely agree");
  if (!fits_signature(answers.front(), graph))
    return dropped("the outputs contradict ONNX's shape inference");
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
