#include "commands/compare/backend_comparison.h"

#include "commands/compare/analysis.h"
#include "commands/compare/top_labels.h"
#include "diagnosis/culprit.h"
#include "diagnosis/diagnose.h"
#include "judge/elements/unpadded.h"
#include "judge/right_answers.h"
#include "report/telling.h"

namespace parity::conversion {
namespace {

std::string layer_text(const LayerResult& layer) {
  const std::string node = str("node ", layer.node.name, " (", layer.node.op, ")");
  if (layer.dtype_fault) return str(node, ": ", layer.note);
  return str(node, layer.state == LayerState::Fault ? " is wrong on its own" : " loses the most",
             std::isfinite(layer.own.sqnr) ? ", at " + sqnr_text(layer.own.sqnr) : "",
             layer.note.empty() ? "" : ": ", layer.note);
}

class BackendComparison {
 public:
  BackendComparison(const ModelPair& pair, const OutputSets& wants, const Bench& bench,
                    const Terms& terms, Result& result)
      : pair_(pair),
        wants_(wants),
        bench_(bench),
        terms_(terms),
        outputs_(pair, terms),
        result_(result) {}

  size_t run(const OutputSets& ran) {
    OutputSets gots;
    for (const HostValues& values : ran)
      gots.push_back(pair_.paired(values, &PortPair::position_in_b));
    const auto [of_b, of_a] = as_measured(gots);
    const size_t set = gots.empty() ? 0 : measure_outputs(of_b, of_a);
    result_.comparison->data_set = pair_.a.data_sets[set].name;
    try {
      terms_.padding = pair_.a.data_sets[set].padding;
      analysis_.emplace(pair_, set, bench_.walk, terms_);
    } catch (const Error& error) {
      result_.warnings.push_back(
          str("no tensors are lined up, since cpu cannot follow the models: ", error.what()));
    }
    if (analysis_ && analysis_->is_lossy()) outputs_.ignore_rounding_of_b();
    for (size_t i = 0; i < gots.size(); ++i) judge_outputs((set + i) % gots.size(), gots);
    if (const std::string missed = gots.empty() ? "" : missed_top_labels(pair_, of_b, of_a);
        !missed.empty() && result_.ran_well()) {
      set_mismatch(Cause::Value, missed, result_);
      misses_labels_ = true;
    }
    if (!gots.empty()) check_that_outputs_tell();
    if (!pair_.ports.lost_outputs.empty())
      set_mismatch(Cause::Shape,
                   str("B has no output for A's \"", pair_.ports.lost_outputs.front(), "\""),
                   result_);
    if (analysis_) look_inside(set, ran);
    if (result_.verdict == Verdict::Pass) tell(pass_message(), result_);
    return set;
  }

 private:
  void look_inside(size_t set, const OutputSets& ran) {
    const bool is_backend_at_fault =
        !result_.ran_well() && !misses_labels_ && pair_.ports.lost_outputs.empty() &&
        bench_.walk.imitation == Imitation{} && analysis_->outputs() &&
        (ran.empty() || failed_set_ == set) &&
        outputs_.decide(set, *analysis_->outputs(), wants_[set]).matches();
    const std::optional<Suspicion> wrong = ran.empty() ? std::nullopt : trace(set, ran[set]);
    analysis_->hold_layers_to_thresholds(result_);
    if (is_backend_at_fault) {
      add_why("on cpu the two models agree", result_);
      if (!wrong && result_.verdict != Verdict::Unsupported)
        add_to_do("`triage` B on this backend", result_);
    } else {
      if (!result_.ran_well()) analysis_->rank_by_effect();
      explain();
      const bool is_cpu = bench_.terms.is_cpu || bench_.walk.imitation != Imitation{};
      if (!result_.ran_well())
        result_.comparison->proposal =
            analysis_->propose(outputs_, wants_, is_cpu ? nullptr : &bench_.backend());
    }
    if (wrong) blame_backend(*wrong, is_backend_at_fault);
    analysis_->report(result_);
  }

  // The layers then show the real backend's tensors. Returns its first wrong node.
  std::optional<Suspicion> trace(size_t set, const HostValues& ran) {
    if (bench_.terms.is_cpu) return std::nullopt;
    const NodeSearch search{.on_tensor = [&](const Feed& tensor) { analysis_->adopt(tensor); }};
    NodeVerdict nodes =
        judge_nodes(pair_.b, {{pair_.feeds_of_b[set], ran, {}, terms_.padding}}, bench_, search);
    if (!nodes.lack) result_.tracing = nodes.tracing;
    return std::move(nodes.wrong);
  }

  void blame_backend(const Suspicion& wrong, bool is_only_fault) {
    const std::string finding = "on this backend " + sentence(wrong);
    if (result_.verdict == Verdict::Pass && !pair_.thresholds.empty()) {
      result_.warnings.push_back("the thresholds allow it, but " + finding);
    } else if (result_.ran_well()) {
      blame(wrong, result_);
    } else {
      Names parts = reasons(wrong);
      parts.front().insert(0, "on this backend ");
      add_why(finding, parts, result_);
      if (is_only_fault) result_.node = wrong.node;
    }
  }

  // B's outputs and A's, as SQNR and the like are to see them.
  std::pair<OutputSets, OutputSets> as_measured(OutputSets gots) {
    OutputSets wants;
    for (size_t set = 0; set < gots.size(); ++set) {
      auto [own, at_padding] =
          nearest_right_answer(outputs_.judge(set).subject(), gots[set], wants_[set],
                               pair_.a.data_sets[set].padding.get(), true);
      for (size_t i = 0; i < own.size(); ++i) {
        const Unpadded shown(gots[set][i], own[i], at_padding[i]);
        std::tie(gots[set][i], own[i]) = std::tie(shown.got, shown.want);
      }
      wants.push_back(std::move(own));
    }
    return {std::move(gots), std::move(wants)};
  }

  // Returns the data set on which they differ most.
  size_t measure_outputs(const OutputSets& gots, const OutputSets& wants) {
    std::pair<double, size_t> worst{INFINITY, 0};
    for (size_t i = 0; i < pair_.ports.outputs.size(); ++i) {
      Closeness least;
      for (size_t set = 0; set < gots.size(); ++set) {
        const Closeness own = closeness(gots[set][i], wants[set][i], pair_.top_k);
        worst = std::min(worst, {own.sqnr, set});
        least = {std::min(least.sqnr, own.sqnr), std::min(least.cosine, own.cosine),
                 own.top_k ? std::min(least.top_k.value_or(1), *own.top_k) : least.top_k,
                 std::max(least.largest_error, own.largest_error)};
      }
      result_.comparison->outputs.push_back({pair_.ports.outputs[i].in_b,
                                             pair_.ports.outputs[i].in_a, least,
                                             same_top_labels(gots, wants, i)});
    }
    return worst.second;
  }

  void judge_outputs(size_t set, const OutputSets& gots) {
    if (!result_.ran_well()) return;
    const Judgement judgement = outputs_.decide(set, gots[set], wants_[set]);
    record(judgement, result_, gots.size() > 1 ? pair_.a.data_sets[set].name : "");
    if (!judgement.matches()) failed_set_ = set;
  }

  void check_that_outputs_tell() {
    const bool is_seeded = !pair_.a.data_sets.front().seeded_inputs.empty();
    OutputSets sets = wants_;
    // The user's own inputs may well give one result.
    if (!is_seeded) sets = OutputSets(1);
    for (size_t set = 0; !is_seeded && set < wants_.size(); ++set)
      std::ranges::copy(wants_[set], std::back_inserter(sets.front()));
    if (const auto reservation = outputs_.judge(0).why_insensitive(sets, terms_))
      set_unverified(reservation->doubt, sentence(reservation->reason), result_);
  }

  void explain() {
    // Random outputs meet no threshold, and show no loss, so the layers must.
    const LayerResult* beyond = result_.ran_well() && outputs_.judge(0).has_random_outputs()
                                    ? analysis_->first_beyond_thresholds()
                                    : nullptr;
    if (beyond != nullptr) set_mismatch(Cause::Value, "the outputs are random", result_);
    const LayerResult* worst = beyond != nullptr ? beyond : analysis_->worst();
    if (worst == nullptr) {
      if (result_.cause != Cause::Value) return;
      result_.cause = Cause::Precision;
      add_why("each layer is right alone, and their errors add up", result_);
      return;
    }
    const bool is_fault = worst->state == LayerState::Fault;
    const std::string finding = layer_text(*worst);
    if (result_.verdict == Verdict::Pass && !pair_.thresholds.empty()) {
      if (is_fault) result_.warnings.push_back("the thresholds allow it, but " + finding);
      return;
    }
    if (result_.ran_well()) {
      if (!is_fault) return;
      const bool is_hidden = result_.verdict == Verdict::Pass;
      set_mismatch(Cause::Value, (is_hidden ? "the outputs do not show it, but " : "") + finding,
                   result_);
    } else {
      add_why(finding, result_);
    }
    result_.node = worst->node;
    if (is_fault && result_.cause == Cause::Precision) result_.cause = Cause::Value;
    if (is_fault && worst->dtype_fault) result_.cause = Cause::Narrowing;
    if (is_fault || result_.cause != Cause::Value) return;
    result_.cause = Cause::Precision;
    if (!pair_.thresholds.empty()) return;
    add_to_do(
        "quantising is more than rounding, so say what is close enough with --min-sqnr, "
        "--min-cosine or --min-top-k",
        result_);
  }

  std::string pass_message() const {
    const auto is_exact = [](const OutputResult& output) { return output.closeness.is_exact(); };
    if (std::ranges::all_of(result_.comparison->outputs, is_exact))
      return "every output equals A's";
    return pair_.thresholds.empty()
               ? "every output equals A's, up to rounding"
               : "every threshold is met, and any output that has none equals A's, up to rounding";
  }

  const ModelPair& pair_;
  const OutputSets& wants_;
  const Bench& bench_;
  Terms terms_;
  PairedOutputs outputs_;
  Result& result_;
  std::optional<Analysis> analysis_;
  std::optional<size_t> failed_set_;
  bool misses_labels_ = false;
};

}  // namespace

size_t compare_runs(const ModelPair& pair, const OutputSets& wants, const OutputSets& ran,
                    const Bench& bench, const Terms& terms, Result& result) {
  return BackendComparison(pair, wants, bench, terms, result).run(ran);
}

}  // namespace parity::conversion
