#include "commands/compare/compare_models.h"

#include "commands/compare/analysis.h"
#include "commands/run/evaluator.h"
#include "diagnosis/culprit.h"
#include "diagnosis/diagnose.h"
#include "execution/failure.h"
#include "judge/right_answers.h"
#include "model/facts.h"
#include "model/traits.h"
#include "report/sentences.h"

namespace parity::conversion {
namespace {

using OutputSets = std::vector<std::vector<HostValue>>;

ModelPair load_pair(const Request& request, InputChoices choices) {
  ModelPair pair{.thresholds = request.thresholds, .top_k = request.top_k};
  std::vector<std::string> warnings;
  const char* which = "B";
  try {
    pair.b = load_model(request.b, &warnings);
    which = "A";
    const bool is_one_model = request.a.path == request.b.path;
    if (!is_one_model) adopt_fixed_dims(load_model(request.a), pair.b, choices);
    pair.a = load_case(request.a, choices);
    if (is_one_model) pair.b = pair.a.model;
    if (!is_one_model)
      pair.a.warnings.insert(pair.a.warnings.end(), warnings.begin(), warnings.end());
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    fail<UsageError>("model ", which, ", ", (*which == 'A' ? request.a : request.b).id, ": ",
                     error.what());
  }
  std::ranges::for_each(pair.a.data_sets, pad_masks_on_the_right);
  pair.ports = match_ports(pair.a.model, pair.a.data_sets.front().inputs, pair.b);
  for (const DataSet& data : pair.a.data_sets)
    pair.feeds_of_b.push_back(feeds_for(pair.b, pair.ports, data.inputs));
  const DataSet& first = pair.a.data_sets.front();
  if (first.expected || !first.given_outputs.empty())
    pair.a.warnings.emplace_back(
        "the stored outputs are not used: B is held against what A computes");
  return pair;
}

std::string layer_text(const LayerResult& layer) {
  const std::string node = str("node ", layer.node.name, " (", layer.node.op, ")");
  if (layer.dtype_fault) return str(node, ": ", layer.note);
  return str(node, layer.state == LayerState::Fault ? " is wrong on its own" : " loses the most",
             std::isfinite(layer.own.sqnr) ? ", at " + sqnr_text(layer.own.sqnr) : "",
             layer.note.empty() ? "" : ": ", layer.note);
}

// B on one backend, against A's outputs.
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

  // `ran` has all of B's outputs, and is empty where its run failed, as the result then says.
  void run(const OutputSets& ran) {
    OutputSets gots;
    for (const HostValues& values : ran)
      gots.push_back(pair_.paired(values, &PortPair::position_in_b));
    const size_t set = gots.empty() ? 0 : measure_outputs(gots);
    result_.comparison->data_set = pair_.a.data_sets[set].name;
    try {
      analysis_.emplace(pair_, set, bench_.walk, terms_);
    } catch (const Error& error) {
      result_.warnings.push_back(
          str("no tensors are lined up, since cpu cannot follow the models: ", error.what()));
    }
    if (analysis_ && analysis_->is_lossy()) outputs_.ignore_rounding_of_b();
    for (size_t i = 0; i < gots.size(); ++i) judge_outputs((set + i) % gots.size(), gots);
    if (!gots.empty()) check_that_outputs_tell();
    if (!pair_.ports.lost_outputs.empty())
      set_mismatch(Cause::Shape,
                   str("B has no output for A's \"", pair_.ports.lost_outputs.front(), "\""),
                   result_);
    if (analysis_) look_inside(set, ran);
    if (result_.verdict == Verdict::Pass) result_.message = pass_message();
  }

 private:
  void look_inside(size_t set, const OutputSets& ran) {
    const bool is_backend_at_fault =
        !result_.ran_well() && pair_.ports.lost_outputs.empty() &&
        bench_.walk.imitation == Imitation{} && analysis_->outputs() &&
        (ran.empty() || failed_set_ == set) &&
        outputs_.decide(set, *analysis_->outputs(), wants_[set]).matches();
    const std::optional<Suspicion> wrong = ran.empty() ? std::nullopt : trace(set, ran[set]);
    analysis_->hold_layers_to_thresholds(result_);
    if (is_backend_at_fault) {
      result_.message += "; on cpu the two models agree";
      if (!wrong && result_.verdict != Verdict::Unsupported)
        result_.message += ", so `triage` B on this backend";
    } else {
      explain();
      if (!result_.ran_well()) result_.comparison->proposal = analysis_->propose(outputs_, wants_);
    }
    if (wrong) blame_backend(*wrong, is_backend_at_fault);
    analysis_->report(result_);
  }

  // The layers then show the real backend's tensors. Returns its first wrong node.
  std::optional<Suspicion> trace(size_t set, const HostValues& ran) {
    if (bench_.terms.is_cpu) return std::nullopt;
    const NodeSearch search{.on_tensor = [&](const Feed& tensor) { analysis_->adopt(tensor); }};
    NodeVerdict nodes = judge_nodes(pair_.b, {{pair_.feeds_of_b[set], ran}}, bench_, search);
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
      result_.message += "; " + finding;
      if (is_only_fault) result_.node = wrong.node;
    }
  }

  // Returns the data set on which they differ most.
  size_t measure_outputs(const OutputSets& gots) {
    std::pair<double, size_t> worst{INFINITY, 0};
    OutputSets wants;
    for (size_t set = 0; set < gots.size(); ++set)
      wants.push_back(nearest_right_answer(outputs_.judge(set).subject(), gots[set], wants_[set]));
    for (size_t i = 0; i < pair_.ports.outputs.size(); ++i) {
      Closeness least;
      for (size_t set = 0; set < gots.size(); ++set) {
        const Closeness own = closeness(gots[set][i], wants[set][i], pair_.top_k);
        worst = std::min(worst, {own.sqnr, set});
        least = {std::min(least.sqnr, own.sqnr), std::min(least.cosine, own.cosine),
                 own.top_k ? std::min(least.top_k.value_or(1), *own.top_k) : least.top_k,
                 std::max(least.largest_error, own.largest_error)};
      }
      result_.comparison->outputs.push_back(
          {pair_.ports.outputs[i].in_b, pair_.ports.outputs[i].in_a, least});
    }
    return worst.second;
  }

  void judge_outputs(size_t set, const OutputSets& gots) {
    if (!result_.ran_well()) return;
    const Judgement judgement = outputs_.decide(set, gots[set], wants_[set]);
    record(judgement, result_, gots.size() > 1 ? pair_.a.data_sets[set].name + ": " : "");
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
      result_.message += "; each layer is right alone, and their errors add up";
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
      result_.message += "; " + finding;
    }
    result_.node = worst->node;
    if (is_fault && result_.cause == Cause::Precision) result_.cause = Cause::Value;
    if (is_fault && worst->dtype_fault) result_.cause = Cause::Narrowing;
    if (is_fault || result_.cause != Cause::Value) return;
    result_.cause = Cause::Precision;
    if (!pair_.thresholds.empty()) return;
    result_.message +=
        "; quantising is more than rounding, so say what is close enough with --min-sqnr, "
        "--min-cosine or --min-top-k";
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
  const Terms& terms_;
  PairedOutputs outputs_;
  Result& result_;
  std::optional<Analysis> analysis_;
  std::optional<size_t> failed_set_;
};

class Comparer {
 public:
  Comparer(const Plan& plan, const Request& request)
      : plan_(plan), request_(request), pair_(load_pair(request, plan.inputs)), evaluator_(plan) {}

  Report run() {
    Result common = blank_result(request_.b, "");
    common.verdict = Verdict::Pass;
    common.node_count = node_count(*pair_.b.proto);
    common.model = facts_of(*pair_.b.proto);
    common.warnings = pair_.a.warnings;
    common.warnings.insert(common.warnings.end(), pair_.ports.warnings.begin(),
                           pair_.ports.warnings.end());
    common.comparison = {
        .baseline = request_.a.is_bundled ? request_.a.id : request_.a.path.string(),
        .top_k = pair_.top_k};
    try {
      for (const HostValues& values :
           outputs_on(evaluator_.running(plan_.reference), true, common).second)
        wants_.push_back(pair_.paired(values, &PortPair::position_in_a));
    } catch (const std::exception& error) {
      set_unverified(
          Doubt::NoReference,
          str("A does not run on ", plan_.backends[plan_.reference].spec.name, ": ", error.what()),
          common);
    }
    Report report{.reference = plan_.backends[plan_.reference].spec};
    for (size_t i = 0; i < plan_.reported; ++i) {
      const BackendReport& backend = report.backends.emplace_back(evaluator_.running(i).report);
      Result& result = report.results.emplace_back(common);
      result.backend = backend.spec.name;
      const Clock::time_point start = Clock::now();
      if (!wants_.empty()) compare_on(i, result);
      result.seconds = Seconds(Clock::now() - start).count();
      check_threshold_names(result);
      plan_.backends[i].expectations.judge(result, backend.info.device.name);
    }
    return report;
  }

 private:
  // With the backend that gave them.
  std::pair<const RunningBackend*, OutputSets> outputs_on(const RunningBackend& first, bool is_a,
                                                          Result& result) {
    const auto run_on = [&](const RunningBackend& own) {
      OutputSets outputs;
      const std::unique_ptr<Session> session = own.backend->prepare(is_a ? pair_.a.model : pair_.b);
      const int count = (is_a ? pair_.a.model : pair_.b).proto->graph().output_size();
      for (size_t set = 0; set < pair_.feeds_of_b.size(); ++set) {
        outputs.push_back(
            session->run(is_a ? pair_.a.data_sets[set].inputs : pair_.feeds_of_b[set]).values);
        require(std::ssize(outputs.back()) >= count, "the backend gave too few outputs");
      }
      return std::pair(&own, outputs);
    };
    try {
      return run_on(first);
    } catch (const Unsupported& lack) {
      if (!plan_.may_replace_reference || !(is_a || request_.may_fall_back)) throw;
      result.warnings.push_back(str("cpu cannot run ", is_a ? "A" : "B", " (", lack.what(),
                                    "), so ONNX Runtime runs it, with no optimisation"));
    }
    const RunningBackend& outsider = evaluator_.panel().outsider();
    if (is_a) result.reference = outsider.report.spec.name;
    return run_on(outsider);
  }

  void compare_on(size_t index, Result& result) {
    const RunningBackend* own = &evaluator_.running(index);
    const RunningBackend& reference = evaluator_.running(plan_.reference);
    const Imitation imitation = imitation_in(own->report.spec.spec);
    result.comparison->imitates = imitation.description();
    OutputSets ran;
    try {
      std::tie(own, ran) = outputs_on(*own, false, result);
    } catch (const std::exception& error) {
      record_failure(error, result);
    }
    // The analysis runs B in this process, which a hang or a crash there would end.
    if (result.verdict != Verdict::Timeout && result.verdict != Verdict::Crash) {
      const auto helper = [&]() -> Backend& {
        require<Unsupported>(plan_.may_replace_reference || !reference.runs_our_ops(),
                             "it lacks an op");
        return *(reference.runs_our_ops() ? evaluator_.panel().outsider() : reference).backend;
      };
      Terms terms{.accuracy = {.is_computed = true},
                  .backend = own->side(),
                  .reference = reference.side(),
                  .is_cpu = kernels_of(own->report.spec.spec) == "cpu"};
      const Bench bench{*own, terms, {helper, imitation}, &evaluator_.panel()};
      terms.conversion = Conversion{.flushes_subnormals = imitation.flushes_subnormals};
      BackendComparison(pair_, wants_, bench, terms, result).run(ran);
    }
    if (imitation != Imitation{})
      result.message =
          str("imitated ", imitation.description(), ", on no device: ", result.message);
  }

  // A mistyped name must not leave a check undone.
  void check_threshold_names(const Result& result) const {
    const ModelComparison& found = *result.comparison;
    for (const Threshold& threshold : pair_.thresholds) {
      const auto is_output = [&](const OutputResult& own) {
        return threshold.is_named({own.name, own.counterpart});
      };
      const auto is_layer = [&](const LayerResult& own) {
        return threshold.is_named({own.tensor, own.counterpart, own.node.name});
      };
      require<UsageError>(!result.ran_well() || found.outputs.empty() || threshold.name.empty() ||
                              std::ranges::any_of(found.outputs, is_output) ||
                              std::ranges::any_of(found.layers, is_layer),
                          threshold.flag(),
                          " names no output, and no tensor or node that is lined up");
    }
  }

  const Plan& plan_;
  const Request& request_;
  ModelPair pair_;
  Evaluator evaluator_;
  OutputSets wants_;
};

}  // namespace

Report compare_models(Plan& plan, const Request& request) {
  plan.start = in_own_processes(plan.start, plan.timeout);
  return Comparer(plan, request).run();
}

}  // namespace parity::conversion
