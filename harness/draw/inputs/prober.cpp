#include "draw/inputs/prober.h"

#include <cmath>

#include "draw/graphs/definedness.h"
#include "judge/non_finite.h"
#include "judge/right_answers.h"
#include "model/traits.h"
#include "report/sentences.h"

namespace parity {
namespace {

constexpr double kWorkPerNode = 2000;
constexpr double kProductsPerWork = 16;
// A quarter of its range, since a partial sum may be larger than the result.
constexpr double kLargestForFloat16 = 16384;
// Made-up inputs may keep a loop going for ever. A real one has its whole timeout later.
constexpr int64_t kMostInnerSteps = 200'000;

double elements_in(const Value& value) {
  int64_t count = 0;
  value.for_each_tensor([&](const Tensor& x) { count += x.size(); });
  return static_cast<double>(count);
}

bool holds_integers(const Value& value) {
  return value.is_tensor() && is_integer(value.tensor().type());
}

// ONNX says what these make of a NaN.
bool takes_nan(const Node& node) {
  static const std::set<std::string> ops{"IsNaN",
                                         "IsInf",
                                         "Cast",
                                         "Add",
                                         "Sub",
                                         "Mul",
                                         "Div",
                                         "Where",
                                         "Equal",
                                         "ai.onnx.ml.Scaler",
                                         "ai.onnx.ml.Imputer",
                                         "ai.onnx.ml.ArrayFeatureExtractor",
                                         "ai.onnx.ml.FeatureVectorizer"};
  return node.traits().reads_shape_alone || ops.contains(node.ref.op) ||
         node.ref.op.starts_with("ai.onnx.ml.TreeEnsemble") ||
         (node.traits().data != DataFlow::Computed && !has_forks(node));
}

class StepLimit final : public Observer {
 public:
  explicit StepLimit(Observer& inner) : inner_(inner) {}

  void on_source(const std::string& name, Value& value) override { inner_.on_source(name, value); }
  void before_node(const Site& site, const Values& inputs) override {
    require<Unsupported>(site.outer == nullptr || ++steps_ <= kMostInnerSteps,
                         "its loops take over ", kMostInnerSteps, " steps");
    if (site.node.is_in_model) inner_.before_node(site, inputs);
  }
  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
    if (site.node.is_in_model) inner_.after_node(site, inputs, outputs);
  }

 private:
  Observer& inner_;
  int64_t steps_ = 0;
};

class ProbeWatcher final : public Observer {
 public:
  ProbeWatcher(Probe& probe, const Feeds& feeds, bool checks_values)
      : probe_(probe), checks_values_(checks_values) {
    for (const auto& [name, value] : feeds) {
      fed_.insert(name);
      value.for_each_tensor([&](const HostTensor& x) { is_fed_nothing_ |= x.size() == 0; });
      if (!checks_values) continue;
      const Extremes fed = extremes_of(value);
      if (fed.has_nan) with_nan_.insert(name);
      if (fed.magnitude() > kLargestForFloat16) probe.large_floats.insert(nullptr);
    }
  }

  void on_source(const std::string& name, Value& /*value*/) override {
    if (!fed_.contains(name)) sources_[name] = Source::Weights;
  }

  void before_node(const Site& site, const Values& inputs) override {
    probe_.nodes.insert(&site.node);
    probe_.blames_values = false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      probe_.blames_values |=
          holds_integers(inputs[i]) && source_of(site.node.inputs[i]) == Source::Values;
    }
  }

  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
    const Node& node = site.node;
    Source source = node.op == nullptr && !node.body ? Source::Values : Source::Weights;
    for (const std::string& name : node.inputs) source = std::max(source, source_of(name));
    if (node.traits().reads_shape_alone) source = std::min(source, Source::Sizes);
    for (const std::string& name : node.outputs) sources_[name] = source;
    add_work(node, inputs, outputs, source);
    probe_.counts_tokens |= counts_tokens(*node.proto);
    if (source == Source::Weights || outputs.empty()) return;

    const bool has_operand = !inputs.empty() && inputs[0].is_tensor();
    const bool is_open = has_operand && may_be_open(node, inputs[0].tensor().type());
    if (is_open || (has_operand && has_forks(node))) {
      HostValues operands;
      std::ranges::transform(inputs, std::back_inserter(operands), snapshot);
      const HostValue result = snapshot(outputs[0]);
      if (is_open) check_definition(node, operands, result);
      if (has_forks(node)) add_forks({node, operands}, result);
    }
    check_results(node, outputs, source);
  }

 private:
  // What a value follows from. Each includes those before it.
  enum class Source : uint8_t { Weights, Sizes, Values };

  Source source_of(const std::string& name) const {
    if (name.empty()) return Source::Weights;
    const auto found = sources_.find(name);
    return found != sources_.end() ? found->second : Source::Values;
  }

  void add_work(const Node& node, const Values& inputs, const Values& outputs, Source source) {
    Work& work = probe_.work;
    double made = 0;
    for (const Value& output : outputs) made += elements_in(output);
    (source == Source::Weights ? work.fixed : work.scaled) += made;
    work.fixed += kWorkPerNode;
    if (inputs.size() < 2 || !is_product(node.ref.op)) return;
    double factor = 0;
    for (size_t i = 1; i < inputs.size(); ++i) factor = std::max(factor, elements_in(inputs[i]));
    // The sizes of a product's three matrices hold each of its three lengths twice.
    work.scaled += std::sqrt(elements_in(inputs[0]) * factor * made) / kProductsPerWork;
    work.fixed += factor;
  }

  void check_definition(const Node& node, const HostValues& operands, const HostValue& result) {
    try {
      require_one_right_answer(node, operands, result);
    } catch (const Unfit& open) {
      probe_.oddities.try_emplace(&node, open.what());
    }
  }

  void add_forks(const Operands& x, const HostValue& result) {
    const auto follows = [&](const std::string& name) { return source_of(name) == Source::Values; };
    const bool follows_values =
        x.is({"If", "Where"}) ? follows(x.node.inputs[0])
                              : !x.is({"Trilu"}) && std::ranges::any_of(x.node.inputs, follows);
    for (const Fork& fork : forks_of(x, result)) {
      const ForkSighting seen{fork, x.node.ref, follows_values, probe_.forks.size()};
      ForkSighting& nearest = probe_.forks.try_emplace({&x.node, fork.side}, seen).first->second;
      nearest.gap = std::min(nearest.gap, fork.gap);
    }
  }

  void check_results(const Node& node, const Values& outputs, Source source) {
    const auto find = [&](const char* oddity) {
      probe_.oddities.try_emplace(&node, str(label(node.ref), ' ', oddity));
    };
    const bool reads_nan = std::ranges::any_of(
        node.inputs, [&](const std::string& name) { return with_nan_.contains(name); });
    if (reads_nan && !takes_nan(node)) find("is given NaN");
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].is_tensor()) continue;
      if (outputs[i].tensor().size() == 0 && !is_fed_nothing_ &&
          node.traits().data == DataFlow::Computed && is_float(outputs[i].tensor().type()))
        find("makes an empty tensor");
      if (!checks_values_ || source != Source::Values || !is_used(node, i)) continue;
      const Extremes made = extremes_of(snapshot(outputs[i]));
      if (made.has_nan && reads_nan) with_nan_.insert(node.outputs[i]);
      if (made.has_infinity || (made.has_nan && !reads_nan)) find("makes an infinity or NaN");
      if (is_float(outputs[i].tensor().type()) && made.magnitude() > kLargestForFloat16)
        probe_.large_floats.insert(&node);
      if (holds_integers(outputs[i]) && made.magnitude() > INT32_MAX)
        find("makes an integer of over 32 bits");
    }
  }

  Probe& probe_;
  bool checks_values_;
  bool is_fed_nothing_ = false;
  std::unordered_set<std::string> fed_;
  std::unordered_set<std::string> with_nan_;  // It came from the inputs.
  std::unordered_map<std::string, Source> sources_;
};

}  // namespace

Prober::Prober(const Part& part, const WalkSetup& setup, std::function<void()> on_run)
    : walker_(part, setup), on_run_(std::move(on_run)) {}

void Prober::watch(const Feeds& feeds, Observer& observer) {
  on_run_();
  StepLimit limit(observer);
  try {
    walker_.walk(feeds, limit);
  } catch (const std::exception&) {
    return;  // The observer keeps what came before.
  }
}

Probe Prober::run(const Feeds& feeds, bool checks_values) {
  on_run_();
  Probe probe;
  ProbeWatcher watcher(probe, feeds, checks_values);
  StepLimit limit(watcher);
  try {
    probe.outputs = walker_.walk(feeds, limit);
  } catch (const Error& error) {
    probe.refusal = (error.node ? label(*error.node) + ": " : "") + error.what();
    probe.is_unsupported = dynamic_cast<const Unsupported*>(&error) != nullptr;
  } catch (const std::bad_alloc&) {
    probe.refusal = "out of memory";
    probe.is_unsupported = true;
  }
  return probe;
}

const Probe& Prober::probe_plain(const Feeds& feeds, bool checks_values) {
  return plain_ = run(feeds, checks_values);
}

Probe Prober::probe(const Feeds& feeds, bool checks_values) {
  Probe probe = run(feeds, checks_values);
  if (!probe.outputs) return probe;
  std::set<std::string> oddities;
  for (const auto& [node, oddity] : probe.oddities) {
    if (!plain_.oddities.contains(node)) oddities.insert(oddity);
  }
  std::erase_if(probe.large_floats,
                [&](const Node* node) { return plain_.large_floats.contains(node); });
  if (!oddities.empty()) probe.refusal = *oddities.begin();
  if (!is_finite_or_masked(*probe.outputs)) probe.refusal = "its outputs are not finite";
  return probe;
}

}  // namespace parity
