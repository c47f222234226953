#include "bounds/bounds.h"

#include <map>
#include <set>

#include "bounds/flips.h"
#include "bounds/noisy_primitives.h"
#include "bounds/op_errors.h"
#include "bounds/spread.h"
#include "cpu/cpu.h"
#include "graph/interpreter.h"

namespace parity {
namespace bounds {
namespace {

constexpr int kMeasuringRuns = 12;
constexpr int kProbingRuns = 4;
constexpr int kCheckingRuns = 2;

DType first_float_type(const Values& inputs) {
  for (const Value& input : inputs) {
    if (input.is_tensor() && is_float(input.tensor().type())) return input.tensor().type();
  }
  return DType::Float32;
}

std::optional<CoarseFactor> coarse_factor_of(const Node& node, const Values& inputs) {
  if (node.traits().coarse_factor == nullptr) return std::nullopt;
  Call call(inputs[0].tensor().workspace(), node.version, inputs, node.outputs, node.attributes);
  return node.traits().coarse_factor(call);
}

// Runs one model on one set of inputs, with any level of noise. The first run is silent.
class NoisyModel final : private Observer {
 public:
  NoisyModel(const Model& model, const Feeds& feeds, const Arithmetic& arithmetic)
      : feeds_(feeds),
        arithmetic_(arithmetic),
        primitives_(arithmetic),
        interpreter_(model, primitives_, *host_) {}

  const NoisyPrimitives& primitives() const { return primitives_; }
  const std::vector<Port>& outputs() const { return interpreter_.graph().outputs; }
  const Flips& flips() const { return flips_; }
  bool has_float64() const { return has_float64_; }

  std::vector<HostValue> run(const NoiseLevel& level) {
    level_ = level;
    primitives_.start_run(level);
    unrounded_outputs_.clear();
    const Values values = interpreter_.evaluate(feeds_, this);
    std::vector<HostValue> outputs;
    for (size_t i = 0; i < values.size(); ++i) {
      const auto unrounded = unrounded_outputs_.find(interpreter_.graph().outputs[i].name);
      const Value& value = unrounded != unrounded_outputs_.end() ? unrounded->second : values[i];
      outputs.push_back(value.map([](const Tensor& x) { return x.download(); }));
    }
    return outputs;
  }

 private:
  bool is_silent() const { return level_.amplitude == 0; }

  void on_source(const std::string& name, Value& value) override {
    value = value.map([&](const Tensor& x) {
      if (!is_float(x.type()) || x.size() == 0) return x;
      has_float64_ |= x.type() == DType::Float64;
      // Uploaded here, it cannot be taken for a table of the node that reads it.
      const Array& array = x.array();
      if (arithmetic_.has_rounded_sources && bit_width(x.type()) == 16)
        return x.holding(primitives_.as_rounded(array, x.type()));
      if (is_silent() && primitives_.may_change(array)) changing_sources_.insert(name);
      return changing_sources_.contains(name) ? x.holding(primitives_.as_held(array)) : x;
    });
    flush(value);
  }

  void flush(Value& value) {
    if (!arithmetic_.flushes_narrow_floats || !level_.flushes_subnormals) return;
    value = value.map([&](const Tensor& x) {
      const DType held = x.type() == DType::Float32 ? arithmetic_.kept_format(x.type()) : x.type();
      if (held != DType::Float16 || x.size() == 0) return x;
      return x.holding(primitives_.flushed(x.array(), held));
    });
  }

  void before_node(const Site& site, const Values& inputs) override {
    const bool rounds_steps = site.node.traits().error_scale == ErrorScale::Steps;
    primitives_.start_node(rounds_steps ? first_float_type(inputs) : DType::Float32,
                           coarse_factor_of(site.node, inputs), site.node.traits().unpacks_weights);
  }

  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
    const Node& node = site.node;
    if (node.traits().is_constant) return on_source(node.outputs[0], outputs[0]);
    const ErrorScale scale = node.traits().error_scale;
    for (size_t i = 0; scale != ErrorScale::Result && !is_silent() && i < outputs.size(); ++i) {
      if (outputs[i].is_tensor())
        outputs[i] = with_op_error(scale, inputs[0].tensor(), outputs[i].tensor(), primitives_);
    }
    for (const Value& output : outputs)
      output.for_each_tensor([&](const Tensor& x) { has_float64_ |= x.type() == DType::Float64; });
    for (size_t i = 0; node.is_in_model && i < outputs.size(); ++i) flush(outputs[i]);
    if (site.outer != nullptr) return;
    for (size_t i = 0; i < outputs.size(); ++i) keep_unrounded(node.outputs[i], outputs[i]);
    flips_.after_node(node, outputs, primitives_.take_hash_of_levels());
  }

  // An output's last rounding is within half a last place, which the comparison allows for. As
  // noise it would count eight times.
  void keep_unrounded(const std::string& name, const Value& value) {
    if (!value.is_tensor() || !is_narrow_float(value.tensor().type()) ||
        std::ranges::count(interpreter_.graph().outputs, name, &Port::name) == 0) {
      return;
    }
    if (const auto unrounded = primitives_.before_rounding(value.tensor().array()))
      unrounded_outputs_[name] = value.tensor().holding(*unrounded);
  }

  const Feeds& feeds_;
  Arithmetic arithmetic_;
  NoisyPrimitives primitives_;
  std::unique_ptr<Primitives> host_ = make_cpu_primitives();
  Interpreter interpreter_;
  NoiseLevel level_;
  std::set<std::string> changing_sources_;
  std::map<std::string, Value> unrounded_outputs_;
  Flips flips_;
  bool has_float64_ = false;
};

std::vector<HostTensor> tensors_in(const HostValue& value) {
  std::vector<HostTensor> tensors;
  value.for_each_tensor([&](const HostTensor& x) { tensors.push_back(x); });
  return tensors;
}

// One output's tensors over all the runs.
class OutputSpread {
 public:
  explicit OutputSpread(const HostValue& silent) : silent_(silent) {
    for (const HostTensor& x : tensors_in(silent)) spreads_.emplace_back(x);
  }

  void add(const HostValue* sample, Purpose purpose) {
    const auto tensors = sample != nullptr ? tensors_in(*sample) : std::vector<HostTensor>();
    for (size_t i = 0; i < spreads_.size(); ++i)
      spreads_[i].add(tensors.size() == spreads_.size() ? &tensors[i] : nullptr, purpose);
  }
  bool needs_probe() const { return std::ranges::any_of(spreads_, &Spread::needs_probe); }
  ValueBounds bounds(const Arithmetic& arithmetic, bool follows_flip) const {
    auto next = spreads_.begin();
    return silent_.map([&](const HostTensor& x) {
      TensorBounds own = next++->bounds(follows_flip);
      if (is_float(x.type()))
        own.least_normal = Grid<double>(arithmetic.work_format(x.storage())).least_normal();
      return own;
    });
  }

 private:
  HostValue silent_;
  std::vector<Spread> spreads_;
};

// The first `mirrored` runs come in pairs.
NoiseLevel level_of(Purpose purpose, int run, int mirrored) {
  const bool is_mirror = run < mirrored && run % 2 == 1;
  const uint64_t seed = static_cast<int>(purpose) * kMeasuringRuns + run - (is_mirror ? 1 : 0);
  return {amplitude_of(purpose) * (is_mirror ? -1 : 1), seed, run % 2 == 0};
}

}  // namespace
}  // namespace bounds

ModelBounds compute_bounds(const Model& model, const Feeds& feeds,
                           const bounds::Arithmetic& arithmetic,
                           const std::function<void()>& on_run) {
  using bounds::Purpose;
  if (on_run) on_run();
  bounds::NoisyModel noisy(model, feeds, arithmetic);
  std::vector<bounds::OutputSpread> spreads;
  for (const HostValue& output : noisy.run({})) spreads.emplace_back(output);

  const auto sample = [&](Purpose purpose, int runs, int mirrored) {
    for (int run = 0; run < runs; ++run) {
      if (on_run) on_run();
      std::vector<HostValue> outputs;
      try {
        outputs = noisy.run(bounds::level_of(purpose, run, mirrored));
      } catch (const Error&) {
        outputs.clear();  // As when noise turns an index into one that is out of range.
      }
      for (size_t i = 0; i < spreads.size(); ++i)
        spreads[i].add(outputs.empty() ? nullptr : &outputs[i], purpose);
    }
  };
  sample(Purpose::Measure, bounds::kMeasuringRuns, 2);
  ModelBounds result{.first_flip = noisy.flips().first(), .has_float64 = noisy.has_float64()};
  const std::set<std::string> flipped = noisy.flips().reached();
  const bool needs_probe = noisy.primitives().has_met_kink() &&
                           std::ranges::any_of(spreads, &bounds::OutputSpread::needs_probe);
  if (needs_probe) sample(Purpose::Probe, bounds::kProbingRuns, bounds::kProbingRuns);
  if (needs_probe || noisy.primitives().has_met_step())
    sample(Purpose::Check, bounds::kCheckingRuns, 0);
  for (size_t i = 0; i < spreads.size(); ++i) {
    result.outputs.push_back(std::make_shared<const ValueBounds>(
        spreads[i].bounds(arithmetic, flipped.contains(noisy.outputs()[i].name))));
  }
  return result;
}

bounds::Arithmetic arithmetic_of(const Rules& rules) {
  return {std::max(rules.precision, rules.reference_precision),
          rules.storage.narrows(DType::Float64) || rules.reference_storage.narrows(DType::Float64)};
}

bool needs_bounds(const Rules& rules) {
  return !rules.accuracy.is_exact || arithmetic_of(rules).precision >= WorkingPrecision::F16;
}

Rules with_bounds(Rules rules, const ModelBounds& bounds) {
  for (size_t i = 0; i < rules.outputs.size(); ++i) rules.outputs[i].bounds = bounds.outputs.at(i);
  return rules;
}

}  // namespace parity
