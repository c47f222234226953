#include "report/matrix.h"

#include <algorithm>
#include <climits>
#include <set>

#include "judge/elements/bits.h"

namespace parity {
namespace {

std::string_view state_of(int passed, int failed, int unsupported, int unverified) {
  if (passed > 0) return failed + unsupported > 0 ? "partial" : "pass";
  if (failed > 0) return "fail";
  if (unsupported > 0) return "unsupported";
  return unverified > 0 ? "unverified" : "untested";
}

void count(MatrixCell& cell, const Result& result, bool is_on_host = false) {
  if (result.verdict == Verdict::Pass && is_on_host && result.node_places) {
    ++cell.fell_back;
  } else if (result.verdict == Verdict::Pass) {
    ++cell.passed;
    if (is_on_host) ++cell.passed_on_host;
  } else if (result.verdict == Verdict::Unverified) {
    ++cell.unverified;
  } else {
    ++(result.verdict == Verdict::Unsupported ? cell.unsupported : cell.failed);
  }
  cell.results.push_back(&result);
  if (result.has_override()) cell.overridden.push_back(&result);
}

void count_gradient(MatrixCell& cell, const Result& result) {
  ++cell.gradients[result.gradient->verdict];
  cell.gradient_results.push_back(&result);
}

Variant sole_variant(const std::vector<OpUse>& uses, const std::string& op) {
  std::set<Variant> variants;
  for (const OpUse& use : uses) {
    if (use.op == op) variants.insert({use.type, use.version});
  }
  return variants.size() == 1 ? *variants.begin() : Variant{};
}

std::set<std::string> ops_judged_by(const GradientResult& gradient) {
  if (gradient.verdict == Verdict::Pass) {
    // Only the ops that a checked gradient entered through. Others may have seen none of it.
    std::set<std::string> ops;
    for (const OpInput& input : gradient.checked) ops.insert(input.op);
    return ops;
  }
  if (gradient.node) return {gradient.node->op};
  if (gradient.verdict == Verdict::Unverified) return {};
  return {kUnattributed};
}

// Fills one backend's column.
class Column {
 public:
  Column(Matrix& matrix, size_t position, size_t count)
      : matrix_(matrix), position_(position), count_(count) {}

  void add_credit(const Result& result) {
    struct Use {
      bool is_on_host = true;
    };
    std::map<std::string, std::map<Variant, Use>> ops;
    for (const OpUse& use : result.ops) {
      ops[use.op][{use.type, use.version}].is_on_host &= use.placement == Placement::Host;
    }
    for (const auto& [op, variants] : ops) {
      bool is_on_host = true;
      for (const auto& [variant, use] : variants) {
        count(cell(op, variant), result, use.is_on_host);
        is_on_host &= use.is_on_host;
      }
      count(cell(op), result, is_on_host);
    }
    if (ops.empty()) add_uncounted(result);
  }

  void add_failure(const Result& result, const std::vector<OpUse>& uses) {
    const std::string op = result.node ? result.node->op : kUnattributed;
    count(cell(op), result);
    if (result.node) count(cell(op, sole_variant(uses, op)), result);
  }

  void add_finding(const Result& result) {
    std::vector<std::string> ops(result.model.ops.begin(), result.model.ops.end());
    if (ops.empty()) ops.emplace_back(kUnattributed);
    for (const std::string& op : ops) {
      count(cell(op), result);
      cell(op).counts_findings = true;
    }
  }

  void add_accuracy(const Result& result) {
    std::vector<OpUse> uses = result.ops;
    std::erase_if(uses, [](const OpUse& use) { return use.op == "Constant"; });
    // With too few bits to pass for rounding, a mismatch is a wrong result and no measurement.
    const bool is_measured =
        result.verdict == Verdict::Pass || result.cause == Cause::Precision ||
        (result.cause == Cause::Value && result.bits && result.bits->count >= kFewestTellingBits);
    if (!result.bits || uses.size() != 1 || !is_measured) return;
    const OpUse& use = uses.front();
    const auto lower = [&](MatrixCell& cell) {
      cell.bits = std::min(cell.bits.value_or(INT_MAX), result.bits->count);
    };
    if (use.type == name_of(result.bits->type)) lower(cell(use.op, {use.type, use.version}));
    if (result.bits->type == DType::Float32) lower(cell(use.op));
  }

  void add_gradient(const Result& result) {
    for (const std::string& op : ops_judged_by(*result.gradient)) {
      count_gradient(cell(op), result);
      const Variant variant = sole_variant(result.ops, op);
      if (variant != Variant{}) count_gradient(cell(op, variant), result);
    }
  }

  // An override shows even where its result counts for no op.
  void add_uncounted(const Result& result) {
    if (result.has_override()) cell(kUnattributed).overridden.push_back(&result);
  }

 private:
  MatrixCell& own(MatrixCells& cells) const {
    cells.resize(count_);
    return cells[position_];
  }
  MatrixCell& cell(const std::string& op) { return own(matrix_[op].cells); }
  MatrixCell& cell(const std::string& op, const Variant& variant) {
    return own(matrix_[op].variants[variant]);
  }

  Matrix& matrix_;
  size_t position_;
  size_t count_;
};

}  // namespace

std::string_view MatrixCell::state() const {
  if (judged() > 0 && passed_on_host + fell_back == judged()) return "host";
  return state_of(passed, failed, unsupported + fell_back, unverified);
}

std::string_view MatrixCell::gradient_state() const {
  VerdictCounts counts = gradients;
  const int passes = counts[Verdict::Pass];
  const int refusals = counts[Verdict::Unsupported];
  const int unknown = counts[Verdict::Unverified];
  const auto failures = static_cast<int>(gradient_results.size()) - passes - refusals - unknown;
  return state_of(passes, failures, refusals, unknown);
}

std::string MatrixCell::text() const {
  if (counts_findings) return counted(results.size(), "finding");
  std::string text(state());
  if (judged() > 0) text += str(" ", passed, "/", judged());
  if (passed_on_host > 0 && state() != "host") text += str(" (", passed_on_host, " host)");
  if (fell_back > 0) text += str(" (", fell_back, " on the CPU)");
  return overridden.empty() ? text : text + " †";
}

std::string MatrixCell::gradient_text() const {
  std::vector<std::string> parts;
  parts.reserve(gradients.size());
  for (const auto& [verdict, count] : gradients) parts.push_back(str(name_of(verdict), " ", count));
  return joined(parts, ", ");
}

Matrix feature_matrix(const Report& report) {
  Matrix matrix;
  for (const std::string& op : report.onnx_ops) matrix[op].cells.resize(report.backends.size());
  // A backend that stops early records no ops, but another that ran the case knows their types.
  std::map<std::string_view, const Result*> witnesses;
  for (const Result& result : report.results) {
    if (!result.ops.empty()) witnesses.emplace(result.case_id, &result);
  }

  for (size_t i = 0; i < report.backends.size(); ++i) {
    const std::string& backend = report.backends[i].spec.name;
    const bool differentiates = totals_of(report, backend).differentiates();
    Column column(matrix, i, report.backends.size());
    for (const Result& result : report.results) {
      if (result.backend != backend) continue;
      if (report.hunt) {
        column.add_finding(result);
        continue;
      }
      column.add_accuracy(result);
      if (result.verdict == Verdict::Invalid) {
        column.add_uncounted(result);
      } else if (result.ran_well()) {
        column.add_credit(result);
        if (differentiates && result.gradient) column.add_gradient(result);
      } else {
        const auto witness = witnesses.find(result.case_id);
        const bool borrows = result.ops.empty() && witness != witnesses.end();
        column.add_failure(result, borrows ? witness->second->ops : result.ops);
      }
    }
  }
  return matrix;
}

}  // namespace parity
