#include "triage/rounding.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <map>
#include <random>

namespace parity {
namespace {

// Another order of operations can be this many times less lucky than `cpu`'s.
constexpr double kNoiseMargin = 16;

constexpr int kJitterUlps = 4;
constexpr int kJitterRuns = 3;
// The jitter is already larger than rounding, so it gets a smaller margin.
constexpr double kJitterMargin = 4;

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

// Moves each computed float by a few last places, as another order of operations would.
// Until it starts moving, it only notes the integer results, to compare later runs with.
class Jitter final : public Observer {
 public:
  void start_moving() { moves_ = true; }
  // The first node whose integer result, such as a quantised value, the jitter changed.
  const std::optional<NodeRef>& first_flip() const { return first_flip_; }

  void after_node(const Site& site, const Values& /*inputs*/, Values& outputs) override {
    size_t hash = 0;
    for (Value& output : outputs) {
      output = output.map([&](const Tensor& x) {
        if (is_float(x.type())) return moves_ && x.host_copy() == nullptr ? moved(x) : x;
        const HostTensor exact = x.download();
        hash ^= std::hash<std::string_view>()(
            {reinterpret_cast<const char*>(exact.bytes().data()), exact.bytes().size()});
        return x;
      });
    }
    if (site.outer != nullptr) return;
    if (!moves_) hashes_[&site.node] = hash;
    if (!first_flip_ && hashes_.at(&site.node) != hash) first_flip_ = site.node.ref;
  }

 private:
  Tensor moved(const Tensor& x) {
    if (is_narrow_float(x.type())) return x;
    std::vector<double> values = x.download().values<double>();
    for (double& value : values) {
      // Whole numbers are often exact: counts, sizes and masks.
      if (value == std::trunc(value)) continue;
      const int steps = static_cast<int>(random_() % (2 * kJitterUlps + 1)) - kJitterUlps;
      value += steps * unit_in_last_place(value, x.type());
    }
    return {x.workspace(), HostTensor::of(x.type(), x.shape(), values)};
  }

  std::mt19937_64 random_;
  bool moves_ = false;
  std::map<const Node*, size_t> hashes_;
  std::optional<NodeRef> first_flip_;
};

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
  const HostValue& got_value = got[*output];
  const HostValue& want_value = want[*output];
  try {
    const HostValue truth = cpu.interpret(model, Precision::Float64)->run(feeds).values[*output];
    const double got_error = largest_gap(got_value, truth);
    const double want_error = largest_gap(want_value, truth);
    RoundingCheck check{.sides = str(std::setprecision(3), "the ",
                                     got_error < want_error ? "backend" : "expected output",
                                     " is nearer an f64 run: got is off by ", got_error,
                                     " and want by ", want_error)};
    if (rules.accuracy.is_exact) return check;

    const std::unique_ptr<Interpreter> declared = cpu.interpret(model);
    Jitter jitter;
    const HostValue rounded = declared->run(feeds, &jitter).values[*output];
    const double gap = largest_gap(got_value, want_value);
    const auto covers = [&](double noise) { return std::isfinite(noise) && gap <= noise; };
    // Where the backend's result is cpu's own, a fault in cpu would pass for rounding.
    const bool is_independent = largest_gap(got_value, rounded) > 0;
    const double noise = is_independent ? kNoiseMargin * largest_gap(rounded, truth) : 0;
    check.explains = covers(std::max(noise, coarsest_step(truth)));
    // One f64 run may happen to cross no threshold that another backend's rounding does.
    jitter.start_moving();
    for (int run = 0; run < kJitterRuns && !check.explains; ++run) {
      check.explains = covers(kJitterMargin *
                              largest_gap(declared->run(feeds, &jitter).values[*output], rounded));
      if (check.explains) check.amplifier = jitter.first_flip();
    }
    return check;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace parity
