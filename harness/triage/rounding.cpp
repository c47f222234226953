#include "triage/rounding.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

namespace parity {
namespace {

// Another order of operations can be this many times less lucky than `cpu`'s.
constexpr double kNoiseMargin = 16;

// The last place of the largest float, which is what a sum of such values is rounded to.
double coarsest_step(const HostValue& value) {
  double step = 0;
  value.for_each_tensor([&](const HostTensor& x) {
    if (!is_float(x.type())) return;
    double largest = 0;
    for (const double element : x.values<double>()) {
      if (std::isfinite(element)) largest = std::max(largest, std::abs(element));
    }
    step = std::max(step, unit_in_last_place(largest, x.type()));
  });
  return step;
}

}  // namespace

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

std::optional<RoundingCheck> check_rounding(InterpretedBackend& cpu, const Model& model,
                                            const Feeds& feeds, const std::vector<HostValue>& got,
                                            const std::vector<HostValue>& want,
                                            const Rules& rules) {
  const auto output = first_wrong_output(got, want, rules);
  if (!output) return std::nullopt;
  HostValue truth;
  HostValue rounded;
  try {
    truth = cpu.interpret(model, Precision::Float64)->run(feeds).values[*output];
    rounded = cpu.interpret(model)->run(feeds).values[*output];
  } catch (const Error&) {
    return std::nullopt;
  }
  const double gap = largest_gap(got[*output], want[*output]);
  const double noise = std::max(largest_gap(rounded, truth), coarsest_step(truth) / kNoiseMargin);
  const double got_error = largest_gap(got[*output], truth);
  const double want_error = largest_gap(want[*output], truth);
  return RoundingCheck{
      !rules.accuracy.is_exact && std::isfinite(noise) && gap <= kNoiseMargin * noise,
      str(std::setprecision(3), "the ", got_error < want_error ? "backend" : "expected output",
          " is nearer an f64 run: got is off by ", got_error, " and want by ", want_error)};
}

}  // namespace parity
