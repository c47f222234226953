#include "commands/compare/analysis.h"

#include "commands/compare/line_up.h"
#include "commands/compare/proposal.h"
#include "commands/compare/ranking.h"
#include "commands/compare/repair.h"
#include "commands/compare/top_labels.h"
#include "diagnosis/view_builder.h"
#include "judge/elements/unpadded.h"
#include "report/telling.h"

namespace parity::conversion {
namespace {

// With no threshold, a repair must come this near to keeping every faulty stretch, in dB.
constexpr double kRepairSlack = 6;
constexpr double kLowestRepairGoal = 25;
constexpr double kHighestRepairGoal = 50;

// That of the difference between two results of B, against A's signal.
double inherited_sqnr(const HostValue& total, const Layer& layer, const Subject& subject) {
  const auto norm = [](const HostValue& value) {
    double squares = 0;
    value.for_each_tensor([&](const HostTensor& x) { squares += std::pow(typical_size(x), 2); });
    return std::sqrt(squares);
  };
  const double sqnr = subject.unpadded(total, layer.own, layer.result.counterpart).closeness().sqnr;
  if (!layer.own.is_tensor() || !is_float(layer.own.tensor().type()) || !std::isfinite(sqnr))
    return sqnr;
  const Unpadded shown = layer.unpadded();
  return sqnr + 20 * std::log10(norm(shown.want) / norm(shown.got));
}

}  // namespace

Analysis::Analysis(const ModelPair& pair, size_t set, const WalkSetup& walk, const Terms& terms)
    : pair_(pair),
      set_(set),
      a_({pair.a.model, pair.a.data_sets[set].inputs}, {walk.helper}),
      b_({pair.b, pair.feeds_of_b[set]}, walk),
      subject_{a_,
               b_,
               pair.a.data_sets[set].inputs,
               pair.feeds_of_b[set],
               values_of_a_,
               {},
               terms,
               Judge({pair.a.model, pair.a.data_sets[set].inputs}).has_random_outputs()} {
  for (const auto* ports : {&pair.ports.inputs, &pair.ports.outputs}) {
    for (const PortPair& port : *ports) subject_.ports.try_emplace(port.in_b, port.in_a);
  }
  std::string failure;
  values_of_a_ = a_.record(subject_.feeds_of_a, failure);
  require(failure.empty(), failure);
  values_of_b_ = b_.record(subject_.feeds_of_b, failure);
  std::erase_if(values_of_b_, [&](const auto& entry) {
    return !b_.is_variable(entry.first) && !b_.is_output(entry.first);
  });

  double output_error = INFINITY;
  if (failure.empty()) {
    outputs_.emplace();
    output_error = 0;
    for (const PortPair& port : pair.ports.outputs) {
      outputs_->push_back(values_of_b_.at(port.in_b).value);
      const Unpadded shown =
          subject_.unpadded(outputs_->back(), values_of_a_.at(port.in_a).value, port.in_a);
      output_error = std::max(output_error, shown.closeness().relative_error());
    }
  }
  run_ = line_up(subject_);
  weigh_layers(subject_, output_error, run_.layers);
  ranking_ = ranked(run_.layers);
}

const LayerResult* Analysis::worst() const {
  if (ranking_.empty()) return nullptr;
  const LayerResult& first = ranking_.front()->result;
  return first.state == LayerState::Fault || first.state == LayerState::Lossy ? &first : nullptr;
}

void Analysis::rank_by_effect() {
  weigh_more_layers(subject_, run_.layers);
  ranking_ = ranked(run_.layers);
}

bool Analysis::is_lossy() const {
  return std::ranges::any_of(
      run_.layers, [](const Layer& layer) { return layer.result.state == LayerState::Lossy; });
}

std::optional<HostValue> Analysis::total_of(const Layer& layer) const {
  const auto found = values_of_b_.find(layer.result.tensor);
  return found != values_of_b_.end() ? std::optional(found->second.real()) : std::nullopt;
}

void Analysis::adopt(const Feed& tensor) {
  const auto own = values_of_b_.find(tensor.name);
  // Codes whose scale comes from the data mean something only beside that scale.
  const bool has_own_scale = own != values_of_b_.end() && own->second.encoding &&
                             b_.maker(tensor.name)->outputs.size() > 1;
  if (own != values_of_b_.end() && !has_own_scale) own->second.value = tensor.value;
}

const LayerResult* Analysis::first_beyond_thresholds() const {
  std::vector<Threshold> for_outputs = pair_.thresholds;
  std::erase_if(for_outputs, [&](const Threshold& threshold) {
    const auto names = [&](const PortPair& port) {
      return threshold.is_named({port.in_a, port.in_b});
    };
    return !threshold.name.empty() && std::ranges::none_of(pair_.ports.outputs, names);
  });
  for (const Layer* layer : ranking_) {
    if (!layer->is_fault() && layer->result.state != LayerState::Lossy) continue;
    Judgement judgement;
    const Closeness own = layer->unpadded().closeness(pair_.top_k);
    if (!hold_to_thresholds(for_outputs, "", layer->want, own, pair_.top_k, judgement) ||
        !judgement.matches())
      return &layer->result;
  }
  return nullptr;
}

void Analysis::report(Result& result) const {
  ModelComparison& comparison = result.comparison.value();
  comparison.tensors = run_.tensors;
  ViewBuilder view(pair_.b);
  const Padding* padding = subject_.terms.padding.get();
  for (const Layer* layer : ranking_) {
    LayerResult& shown = comparison.layers.emplace_back(layer->result);
    shown.own = layer->unpadded().closeness(pair_.top_k);
    const std::optional<HostValue> total = total_of(*layer);
    const HostValue want = shaped_like(values_of_a_.at(shown.counterpart).real(), layer->own);
    std::optional<ViewBuilder::Versions> in_whole_run;
    if (total) {
      in_whole_run.emplace(*total, want, padding, shown.counterpart);
      shown.total = subject_.unpadded(*total, want, shown.counterpart).closeness(pair_.top_k);
      shown.inherited_sqnr = inherited_sqnr(*total, *layer, subject_);
    }
    view.add(shown.tensor, {layer->own, layer->want, padding, shown.counterpart}, in_whole_run);
    if (layer->is_fault()) view.blame(shown.node);
  }
  if (result.node) view.blame(*result.node);
  result.view = view.view();
  if (!run_.failure.empty())
    result.warnings.push_back("lining up stopped where B fails: " + run_.failure);
}

void Analysis::hold_layers_to_thresholds(Result& result) {
  std::vector<std::pair<const Layer*, const Threshold*>> checks;
  for (const Layer& layer : run_.layers) {
    const LayerResult& own = layer.result;
    for (const Threshold& threshold : pair_.thresholds) {
      if (threshold.is_named({own.tensor, own.counterpart, own.node.name}) &&
          own.state != LayerState::Harmless)
        checks.emplace_back(&layer, &threshold);
    }
  }
  for (size_t set = 0; set < pair_.feeds_of_b.size() && !checks.empty() && result.ran_well();
       ++set) {
    std::string failure;
    const Samples of_a = a_.record(pair_.a.data_sets[set].inputs, failure);
    const Samples of_b = b_.record(pair_.feeds_of_b[set], failure);
    require(failure.empty(), failure);
    for (const auto& [layer, threshold] : checks) {
      const HostValue got = of_b.at(layer->result.tensor).real();
      const HostValue want = shaped_like(of_a.at(layer->result.counterpart).real(), got);
      const Unpadded shown(got, want, pair_.a.data_sets[set].padding.get(),
                           layer->result.counterpart);
      Judgement judgement;
      if (hold_to_thresholds({*threshold}, layer->result.tensor, want, shown.closeness(pair_.top_k),
                             pair_.top_k, judgement))
        record(judgement, result, pair_.a.data_sets[set].name);
    }
  }
}

std::optional<Proposal> Analysis::propose(PairedOutputs& outputs,
                                          const std::vector<HostValues>& wants, Backend* backend) {
  using Layers = std::vector<const Layer*>;
  // Outliers can leave a quantised layer with no signal, and nothing else amiss.
  const auto is_wrong = [&](const Layer& layer) {
    const auto is_quantized = [&](const Node* node) { return b_.is_quantized(*node); };
    return layer.is_fault() && !layer.result.dtype_fault &&
           (!layer.result.note.empty() || std::ranges::none_of(layer.in_b, is_quantized));
  };
  Layers candidates = faulty_stretches(run_.layers);
  // More precision mends no wrong weight, and a lossy model has no goal until the user sets one.
  const bool has_goal = !pair_.thresholds.empty();
  if (std::ranges::any_of(run_.layers, is_wrong) || (candidates.empty() && !has_goal))
    return std::nullopt;

  MixedRun mixed(subject_, run_.layers);
  // The lowest SQNR over the data sets, the worst first. Empty once one misses `goal` or a
  // threshold.
  const auto score_run = [&](const auto& run, double goal) -> std::optional<double> {
    double lowest = INFINITY;
    std::vector<HostValues> gots(wants.size());
    std::vector<HostValues> measured = wants;
    for (size_t i = 0; i < wants.size(); ++i) {
      const size_t set = (set_ + i) % wants.size();
      try {
        const HostValues got = gots[set] = pair_.paired(run(set), &PortPair::position_in_b);
        pair_.remove_padding(set, gots[set], measured[set]);
        lowest = std::min(lowest, lowest_sqnr(gots[set], measured[set]));
        if (has_goal ? !outputs.decide(set, got, wants[set]).matches() : lowest < goal)
          return std::nullopt;
      } catch (const Error&) {
        return std::nullopt;
      }
    }
    return missed_top_labels(pair_, gots, measured).empty() ? std::optional(lowest) : std::nullopt;
  };
  const auto score = [&](const Layers& kept, double goal) {
    const auto run = [&](size_t set) {
      return mixed.run(kept, pair_.a.data_sets[set].inputs, pair_.feeds_of_b[set]);
    };
    return score_run(run, goal);
  };
  const double goal = has_goal ? 0
                               : std::clamp(score(candidates, -INFINITY).value_or(0) - kRepairSlack,
                                            kLowestRepairGoal, kHighestRepairGoal);
  const std::unordered_set<const Layer*> is_first(candidates.begin(), candidates.end());
  for (const Layer* layer : ranking_) {
    if (!is_first.contains(layer)) candidates.push_back(layer);
  }
  auto kept = fewest_layers(candidates,
                            [&](const Layers& layers) { return score(layers, goal).has_value(); });
  auto sqnr = kept && !kept->layers.empty() ? score(kept->layers, goal) : std::nullopt;
  if (!sqnr) return std::nullopt;
  const auto holds_on_backend = [&](const Layers& layers) {
    const Model model{
        std::make_shared<onnx::ModelProto>(repaired_model(subject_, run_.layers, layers))};
    const std::unique_ptr<Session> session = backend->prepare(model);
    const auto found =
        score_run([&](size_t set) { return session->run(pair_.feeds_of_b[set]).values; }, goal);
    if (found) sqnr = found;
    return found.has_value();
  };
  if (backend != nullptr) kept = widened(*kept, candidates, holds_on_backend);
  if (pair_.repaired != nullptr)
    *pair_.repaired = repaired_model(subject_, run_.layers, kept->layers);
  return Proposal{nodes_to_keep(subject_, run_.layers, kept->layers), *sqnr, kept->is_minimal};
}

}  // namespace parity::conversion
