#include "report/matrix.h"

namespace parity {
namespace {

// Whether each op that ran did so on the host alone.
std::map<std::string, bool> ops_that_ran(const Result& result) {
  std::map<std::string, bool> ops;
  for (const OpUse& use : result.ops) {
    bool& is_on_host = ops.try_emplace(use.op, true).first->second;
    is_on_host = is_on_host && use.placement == Placement::Host;
  }
  return ops;
}

void count_gradient(Matrix& matrix, const Result& result) {
  const GradientResult& gradient = *result.gradient;
  if (gradient.verdict == Verdict::Mismatch || gradient.verdict == Verdict::Unsupported) {
    const std::string op = gradient.node ? gradient.node->op : kUnattributed;
    ++matrix[op][result.backend].gradients[gradient.verdict];
    return;
  }
  if (gradient.verdict == Verdict::Unverified) {
    if (gradient.node) ++matrix[gradient.node->op][result.backend].gradients[gradient.verdict];
    return;
  }
  // Only the ops that a checked gradient entered through. Others may have seen none of it.
  std::string last;
  for (const OpInput& input : gradient.checked) {
    if (input.op != last) ++matrix[input.op][result.backend].gradients[gradient.verdict];
    last = input.op;
  }
}

}  // namespace

Matrix feature_matrix(const Report& report) {
  Matrix matrix;
  for (const Result& result : report.results) {
    if (result.verdict == Verdict::Invalid) continue;
    if (!result.ran_well()) {
      MatrixCell& cell = matrix[result.node ? result.node->op : kUnattributed][result.backend];
      ++(result.verdict == Verdict::Unsupported ? cell.unsupported : cell.failed);
      continue;
    }
    for (const auto& [op, is_on_host] : ops_that_ran(result)) {
      MatrixCell& cell = matrix[op][result.backend];
      ++(result.verdict == Verdict::Pass ? cell.passed : cell.unverified);
      if (result.verdict == Verdict::Pass && is_on_host) ++cell.passed_on_host;
    }
    if (result.gradient) count_gradient(matrix, result);
  }
  return matrix;
}

}  // namespace parity
