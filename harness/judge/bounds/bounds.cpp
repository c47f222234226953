#include "judge/bounds/bounds.h"

#include <map>
#include <set>

#include "cpu/cpu.h"
#include "graph/interpreter.h"
#include "judge/bounds/flips.h"
#include "judge/bounds/noisy_primitives.h"
#include "judge/bounds/op_errors.h"
#include "judge/bounds/spread.h"
#include "judge/numbers.h"

namespace parity {
namespace bounds {
namespace {

DType first_float_type(const Values& inputs) {
  for (const Value& input : inputs) {
    if (input.is_tensor() && is_float(input.tensor().type())) return input.tensor().type();
  }
  return DType::Float32;
}

Call call_of(const Node& node, const Values& inputs) {
  return {inputs[0].tensor().workspace(), node.version, inputs, node.outputs, node.attributes};
}

// An op with no such trait gives nothing, or false.
template <class Answer>
Answer ask(Answer (*trait)(Call&), const Node& node, const Values& inputs) {
  if (trait == nullptr) return {};
  Call call = call_of(node, inputs);
  return trait(call);
}

}  // namespace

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
  const std::map<std::string, CoarseFactor>& coarse_factors() const { return coarse_factors_; }
  bool has_float64() const { return has_float64_; }

  void stop_following_flips() { follows_flips_ = false; }

  Ancestry ancestry_of(size_t output) const {
    Ancestry own = ancestry_;
    own.follows_flip = flips_.reached().contains(outputs()[output].name);
    own.has_lost_terms = primitives_.has_lost_terms();
    own.has_function = primitives_.has_met_function();
    return own;
  }

  std::vector<HostValue> run(const NoiseLevel& level) {
    level_ = level;
    primitives_.start_run(level);
    unrounded_outputs_.clear();
    next_feed_ = 0;
    const Values values = interpreter_.evaluate(feeds_, this);
    primitives_.start_node(DType::Float32);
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
    if (next_feed_ < feeds_.size()) value = as_first_fed(value);
    value = value.map([&](const Tensor& x) {
      if (!is_float(x.type()) || x.size() == 0) return x;
      has_float64_ |= x.type() == DType::Float64;
      // Uploaded here, it cannot be taken for a table of the node that reads it.
      const Array& array = x.array();
      const bool is_traced = arithmetic_.traced_inputs.contains(name);
      if ((arithmetic_.has_rounded_sources || is_traced) && bit_width(x.type()) == 16)
        return x.holding(primitives_.as_rounded(array, x.type(), !is_traced));
      // The terms that a small element cancelled from were as large as the others of its row.
      if (is_traced && arithmetic_.recomputes_inputs && !is_silent() &&
          arithmetic_.precision < WorkingPrecision::F16)
        return x.holding(primitives_.with_error(
            array, kRoundingDeviation, axis_range(std::max<int64_t>(x.rank() - 1, 0), x.rank())));
      if (is_traced && x.type() == DType::Float32 && arithmetic_.precision >= WorkingPrecision::F16)
        return x.holding(primitives_.as_rounded(array, arithmetic_.kept_format(x.type()), false));
      if (is_silent() && primitives_.may_change(array)) changing_sources_.insert(name);
      return changing_sources_.contains(name) ? x.holding(primitives_.as_held(array)) : x;
    });
    flush(value);
  }

  // Feeds are a run's first sources. A narrow weight is then widened once, and not in each run.
  const Value& as_first_fed(const Value& value) {
    if (next_feed_ == fed_.size()) fed_.push_back(value);
    return fed_[next_feed_++];
  }

  void flush(Value& value) {
    if (!arithmetic_.flushes_narrow_floats || !level_.flushes_subnormals) return;
    value = value.map([&](const Tensor& x) {
      const DType held = x.type() == DType::Float32 ? arithmetic_.kept_format(x.type()) : x.type();
      if (held != DType::Float16 || x.size() == 0) return x;
      return x.holding(primitives_.flushed(x.array(), held));
    });
  }

  // A kernel for a 16-bit type may hold each of its steps in that type. A product or a function is
  // one step, unless the claim makes its insides narrow too.
  bool may_round_steps(const Node& node, DType type) const {
    const OpTraits& traits = node.traits();
    if (traits.error_scale == ErrorScale::Steps ||
        ((arithmetic_.sums_in_float16 || arithmetic_.wgsl_functions) && type == DType::Float16))
      return true;
    return type == DType::Float16 && node.op != nullptr && traits.data == DataFlow::Computed &&
           !traits.is_one_primitive && !traits.unpacks_weights && !traits.stashes_in_float32;
  }

  void before_node(const Site& site, const Values& inputs) override {
    const bool rounds_steps = may_round_steps(site.node, first_float_type(inputs));
    const OpTraits& traits = site.node.traits();
    const std::optional<CoarseFactor> coarse_factor = ask(traits.coarse_factor, site.node, inputs);
    const bool has_float32_step = ask(traits.has_float32_step, site.node, inputs);
    ancestry_.arithmetic.narrows_float64 |= has_float32_step;
    ancestry_.has_coarse_factor |= coarse_factor.has_value();
    if (coarse_factor && !is_float(coarse_factor->type))
      coarse_factors_[site.node.inputs[0]] = *coarse_factor;
    primitives_.start_node(rounds_steps ? first_float_type(inputs) : DType::Float32, coarse_factor,
                           traits, has_float32_step);
  }

  void after_node(const Site& site, const Values& inputs, Values& outputs) override {
    const Node& node = site.node;
    if (node.traits().is_constant) return on_source(node.outputs[0], outputs[0]);
    if (is_silent() && node.op != nullptr) count_step(node, outputs);
    const ErrorScale scale = node.traits().error_scale;
    for (size_t i = 0; scale != ErrorScale::Result && !is_silent() && i < outputs.size(); ++i) {
      if (!outputs[i].is_tensor()) continue;
      Call call = call_of(node, inputs);
      outputs[i] = with_op_error(node.traits(), call, outputs[i].tensor(), primitives_);
    }
    for (const Value& output : outputs)
      output.for_each_tensor([&](const Tensor& x) { has_float64_ |= x.type() == DType::Float64; });
    for (size_t i = 0; node.is_in_model && i < outputs.size(); ++i) flush(outputs[i]);
    if (site.outer != nullptr) return;
    for (size_t i = 0; i < outputs.size(); ++i) keep_unrounded(node.outputs[i], outputs[i]);
    if (follows_flips_) flips_.after_node(node, outputs, primitives_.take_hash_of_levels());
  }

  void count_step(const Node& node, const Values& outputs) {
    ancestry_.has_product |= primitives_.has_multiplied();
    if (primitives_.has_multiplied() || node.traits().data != DataFlow::Computed ||
        outputs.empty() || !outputs[0].is_tensor() || !is_float(outputs[0].tensor().type()))
      return;
    const DType type = outputs[0].tensor().type();
    const DType held = is_narrow_float(type) ? type : arithmetic_.kept_format(type);
    if (!is_narrow_float(held)) {
      ++ancestry_.wide_steps;
    } else if (bit_width(held) == 16) {
      ancestry_.narrow_roundoff += std::pow(Grid<double>(held).unit_roundoff(), 2);
    }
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
  Values fed_;
  size_t next_feed_ = 0;
  NoiseLevel level_;
  std::set<std::string> changing_sources_;
  std::map<std::string, Value> unrounded_outputs_;
  std::map<std::string, CoarseFactor> coarse_factors_;
  Flips flips_;
  Ancestry ancestry_{arithmetic_};
  bool follows_flips_ = true;
  bool has_float64_ = false;
};

static std::vector<HostTensor> tensors_in(const HostValue& value) {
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

  void add(const HostValue* sample, Purpose purpose, const NoiseLevel& level) {
    const auto tensors = sample != nullptr ? tensors_in(*sample) : std::vector<HostTensor>();
    for (size_t i = 0; i < spreads_.size(); ++i)
      spreads_[i].add(tensors.size() == spreads_.size() ? &tensors[i] : nullptr, purpose,
                      level.shrinks_factors());
  }
  bool needs_probe() const { return std::ranges::any_of(spreads_, &Spread::needs_probe); }
  ValueBounds bounds(const Ancestry& ancestry) const {
    auto next = spreads_.begin();
    return silent_.map([&](const HostTensor& x) {
      TensorBounds own = next++->bounds(ancestry);
      if (is_float(x.type()))
        own.least_normal =
            Grid<double>(ancestry.arithmetic.work_format(x.storage())).least_normal();
      return own;
    });
  }

 private:
  HostValue silent_;
  std::vector<Spread> spreads_;
};

// The first `mirrored` runs come in pairs.
static NoiseLevel level_of(Purpose purpose, int run, int mirrored) {
  const bool is_mirror = run < mirrored && run % 2 == 1;
  const uint64_t seed = static_cast<int>(purpose) * kMeasuringRuns + run - (is_mirror ? 1 : 0);
  const double amplitude = purpose == Purpose::Measure ? kMeasuringAmplitude : kProbingAmplitude;
  return {amplitude * (is_mirror ? -1 : 1), seed, run % 2 == 0};
}

}  // namespace bounds

class BoundsSearch::Runs {
 public:
  Runs(const Model& model, const Feeds& feeds, const bounds::Arithmetic& arithmetic,
       std::function<void()> on_run)
      : noisy_(model, feeds, arithmetic), on_run_(std::move(on_run)) {
    if (on_run_) on_run_();
    for (const HostValue& output : noisy_.run({})) spreads_.emplace_back(output);
  }

  void measure(int runs) {
    for (; measured_ < runs; ++measured_) sample(bounds::Purpose::Measure, measured_, 2);
  }

  void probe() {
    if (!noisy_.primitives().has_met_kink() ||
        std::ranges::none_of(spreads_, &bounds::OutputSpread::needs_probe))
      return;
    noisy_.stop_following_flips();
    for (int run = 0; run < kProbingRuns; ++run) sample(bounds::Purpose::Probe, run, kProbingRuns);
  }

  ModelBounds result() const {
    ModelBounds found{.first_flip = noisy_.flips().first(),
                      .has_float64 = noisy_.has_float64(),
                      .may_fail = may_fail_,
                      .coarse_factors = noisy_.coarse_factors()};
    for (size_t i = 0; i < spreads_.size(); ++i) {
      found.outputs.push_back(
          std::make_shared<const ValueBounds>(spreads_[i].bounds(noisy_.ancestry_of(i))));
    }
    return found;
  }

 private:
  void sample(bounds::Purpose purpose, int run, int mirrored) {
    if (on_run_) on_run_();
    const bounds::NoiseLevel level = bounds::level_of(purpose, run, mirrored);
    std::vector<HostValue> outputs;
    try {
      outputs = noisy_.run(level);
    } catch (const Error&) {
      may_fail_ = true;  // As when noise turns an index into one that is out of range.
    }
    for (size_t i = 0; i < spreads_.size(); ++i)
      spreads_[i].add(outputs.empty() ? nullptr : &outputs[i], purpose, level);
  }

  bounds::NoisyModel noisy_;
  std::function<void()> on_run_;
  std::vector<bounds::OutputSpread> spreads_;
  int measured_ = 0;
  bool may_fail_ = false;
};

BoundsSearch::BoundsSearch(const Model& model, const Feeds& feeds,
                           const bounds::Arithmetic& arithmetic, std::function<void()> on_run)
    : runs_(std::make_unique<Runs>(model, feeds, arithmetic, std::move(on_run))) {}

BoundsSearch::~BoundsSearch() = default;

ModelBounds BoundsSearch::first_look() {
  runs_->measure(kFirstRuns);
  return runs_->result();
}

ModelBounds BoundsSearch::finish() {
  runs_->measure(kMeasuringRuns);
  runs_->probe();
  return runs_->result();
}

}  // namespace parity
