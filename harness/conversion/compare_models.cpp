#include "conversion/compare_models.h"

#include "cases/facts.h"
#include "cases/traits.h"
#include "conversion/analysis.h"
#include "external/own_process.h"
#include "run/evaluator.h"
#include "triage/failure.h"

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
  BackendComparison(const ModelPair& pair, const OutputSets& wants,
                    const bounds::Arithmetic& arithmetic, Result& result)
      : pair_(pair), wants_(wants), arithmetic_(arithmetic), result_(result) {}

  // `gots` is empty where B's run failed, as the result then says.
  void run(const OutputSets& gots, const Imitation& imitation,
           const std::function<Backend&()>& helper) {
    const size_t set = gots.empty() ? 0 : measure_outputs(gots);
    result_.comparison->data_set = pair_.a.data_sets[set].name;
    try {
      analysis_.emplace(pair_, set, imitation, arithmetic_, helper);
    } catch (const Error& error) {
      result_.warnings.push_back(
          str("no tensors are lined up, since cpu cannot follow the models: ", error.what()));
    }
    OutputJudge judge(pair_, arithmetic_, analysis_ && analysis_->is_lossy());
    for (size_t i = 0; i < gots.size(); ++i) judge_outputs(judge, (set + i) % gots.size(), gots);
    if (!gots.empty()) check_that_outputs_tell();
    if (!pair_.ports.lost_outputs.empty())
      set_mismatch(Cause::Shape,
                   str("B has no output for A's \"", pair_.ports.lost_outputs.front(), "\""),
                   result_);
    if (analysis_) {
      const bool is_backend_at_fault =
          !result_.ran_well() && pair_.ports.lost_outputs.empty() && imitation == Imitation{} &&
          analysis_->outputs() && (gots.empty() || failed_set_ == set) &&
          judge.judge(set, *analysis_->outputs(), wants_[set]).ran_well();
      analysis_->hold_layers_to_thresholds(result_);
      if (is_backend_at_fault) {
        result_.message += "; on cpu the two models agree";
        if (result_.verdict != Verdict::Unsupported)
          result_.message += ", so `triage` B on this backend";
      } else {
        explain();
        if (!result_.ran_well()) result_.comparison->proposal = analysis_->propose(judge, wants_);
      }
      analysis_->report(result_);
    }
    if (result_.verdict == Verdict::Pass) result_.message = pass_message();
  }

 private:
  // Returns the data set on which they differ most.
  size_t measure_outputs(const OutputSets& gots) {
    std::pair<double, size_t> worst{INFINITY, 0};
    OutputSets wants;
    for (size_t set = 0; set < gots.size(); ++set)
      wants.push_back(pair_.nearest_answer(set, gots[set], wants_[set]));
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

  void judge_outputs(OutputJudge& judge, size_t set, const OutputSets& gots) {
    if (!result_.ran_well()) return;
    const Result own = judge.judge(set, gots[set], wants_[set]);
    const std::string where = gots.size() > 1 ? pair_.a.data_sets[set].name + ": " : "";
    for (const std::string& warning : own.warnings) {
      if (std::ranges::count(result_.warnings, warning) == 0) result_.warnings.push_back(warning);
    }
    result_.error_ratio = std::max(result_.error_ratio, own.error_ratio);
    result_.bits = fewer(result_.bits, own.bits);
    result_.is_computed |= own.is_computed;
    result_.differences = own.differences;
    if (own.doubt) set_unverified(*own.doubt, where + own.message, result_);
    if (!own.cause) return;
    set_mismatch(*own.cause, where + own.message, result_);
    failed_set_ = set;
  }

  void check_that_outputs_tell() {
    int64_t elements = 0;
    for (const auto& values : wants_)
      HostValue::of_sequence(values).for_each_tensor(
          [&](const HostTensor& x) { elements += x.size(); });
    if (elements == 0)
      set_unverified(Doubt::Insensitive, "the outputs are empty, so no value was compared",
                     result_);
    if (wants_.size() > 1 && !pair_.a.data_sets.front().seeded_inputs.empty() &&
        closeness(HostValue::of_sequence(wants_[0]), HostValue::of_sequence(wants_[1]))
            .is_exact()) {
      set_unverified(Doubt::Insensitive,
                     "A's outputs are the same for two seeds, so a fault might not show in them: "
                     "choose other inputs with --input",
                     result_);
    }
  }

  void explain() {
    const LayerResult* worst = analysis_->worst();
    if (worst == nullptr) {
      if (result_.cause != Cause::Value) return;
      result_.cause = Cause::Precision;
      result_.message += "; each layer is right alone, and their errors add up";
      return;
    }
    const bool is_fault = worst->state == LayerState::Fault;
    const std::string finding = layer_text(*worst);
    if (result_.ran_well() && !pair_.thresholds.empty()) {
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
  bounds::Arithmetic arithmetic_;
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
      wants_ = outputs_on(plan_.reference, true, common);
    } catch (const std::exception& error) {
      set_unverified(
          Doubt::NoReference,
          str("A does not run on ", plan_.backends[plan_.reference].spec.name, ": ", error.what()),
          common);
    }
    Report report{.reference = plan_.backends[plan_.reference].spec};
    for (size_t i = 0; i < plan_.reported; ++i) {
      const BackendReport& backend = report.backends.emplace_back(evaluator_.backends()[i]);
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
  Backend& fallback() {
    require<Unsupported>(plan_.fallback_reference.has_value(), "it lacks an op");
    if (!fallback_) fallback_ = plan_.start(*plan_.fallback_reference);
    return *fallback_;
  }

  OutputSets outputs_on(size_t backend, bool is_a, Result& result) {
    const auto run_on = [&](Backend& own) {
      OutputSets outputs;
      const std::unique_ptr<Session> session = own.prepare(is_a ? pair_.a.model : pair_.b);
      for (size_t set = 0; set < pair_.feeds_of_b.size(); ++set) {
        const Outputs ran =
            session->run(is_a ? pair_.a.data_sets[set].inputs : pair_.feeds_of_b[set]);
        outputs.push_back(
            pair_.paired(ran.values, is_a ? &PortPair::position_in_a : &PortPair::position_in_b));
      }
      return outputs;
    };
    try {
      return run_on(evaluator_.backend(backend));
    } catch (const Unsupported& lack) {
      if (!plan_.fallback_reference || !(is_a || request_.may_fall_back)) throw;
      result.warnings.push_back(str("cpu cannot run ", is_a ? "A" : "B", " (", lack.what(),
                                    "), so ONNX Runtime runs it, with no optimisation"));
      if (is_a) result.reference = plan_.fallback_reference->name;
      return run_on(fallback());
    }
  }

  void compare_on(size_t index, Result& result) {
    const BackendReport& own = evaluator_.backends()[index];
    const BackendReport& reference = evaluator_.backends()[plan_.reference];
    const Imitation imitation = imitation_in(own.spec.spec);
    result.comparison->imitates = imitation.description();
    OutputSets gots;
    try {
      gots = outputs_on(index, false, result);
    } catch (const std::exception& error) {
      record_failure(error, result);
    }
    // The analysis runs B in this process, which a hang or a crash there would end.
    if (result.verdict != Verdict::Timeout && result.verdict != Verdict::Crash) {
      const auto helper = [&]() -> Backend& {
        return kernels_of(reference.spec.spec).empty() ? evaluator_.backend(plan_.reference)
                                                       : fallback();
      };
      const Rules rules{.storage = own.info.storage,
                        .precision = own.precision,
                        .reference_storage = reference.info.storage,
                        .reference_precision = reference.precision};
      bounds::Arithmetic arithmetic = arithmetic_of(rules);
      arithmetic.flushes_narrow_floats = imitation.flushes_subnormals;
      BackendComparison(pair_, wants_, arithmetic, result).run(gots, imitation, helper);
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
  std::unique_ptr<Backend> fallback_;
  OutputSets wants_;
};

}  // namespace

Report compare_models(Plan& plan, const Request& request) {
  plan.start = [&plan, start = plan.start](const BackendSpec& spec) {
    return in_own_process([=] { return start(spec); }, plan.timeout);
  };
  return Comparer(plan, request).run();
}

}  // namespace parity::conversion
