#include "triage/rounding.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

namespace parity {

double largest_gap(const HostValue& a, const HostValue& b) {
  // With an allowance of exactly 1, the worst ratio is the worst error.
  const Rules unit{.outputs = {{""}}, .accuracy = {.custom = Tolerance{0, 1}}};
  const auto as_doubles = [](const HostTensor& x) {
    return x.type() == DType::String ? x : x.stored_as(DType::Float64).with_type(DType::Float64);
  };
  const Comparison comparison = compare_outputs({a.map(as_doubles)}, {b.map(as_doubles)}, unit);
  const bool has_one_form = comparison.matches() || comparison.differences.front().elements;
  return has_one_form ? comparison.worst_ratio : INFINITY;
}

std::optional<size_t> first_wrong_output(const std::vector<HostValue>& got,
                                         const std::vector<HostValue>& want, const Rules& rules) {
  Rules one = rules;
  for (size_t i = 0; i < std::min(got.size(), want.size()); ++i) {
    one.outputs = {rules.outputs[i]};
    if (!compare_outputs({got[i]}, {want[i]}, one).values_match()) return i;
  }
  return std::nullopt;
}

std::string nearer_side(const RunToDiagnose& run) {
  const size_t output = first_wrong_output(*run.got, *run.want, run.rules).value();
  try {
    const HostValue truth =
        run.cpu.interpret(run.model, Precision::Float64)->run(run.feeds).values[output];
    const double got_error = largest_gap(run.got->at(output), truth);
    const double want_error = largest_gap(run.want->at(output), truth);
    if (got_error == want_error) return "";
    return str(std::setprecision(3), "the ", got_error < want_error ? "backend" : "expected output",
               " is nearer an f64 run: got is off by ", got_error, " and want by ", want_error);
  } catch (const Error&) {
    return "";
  }
}

}  // namespace parity
