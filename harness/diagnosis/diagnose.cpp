#include "diagnosis/diagnose.h"

#include <algorithm>
#include <iomanip>

#include "diagnosis/by_profile.h"
#include "diagnosis/culprit.h"
#include "diagnosis/narrowing.h"
#include "diagnosis/optimizers.h"
#include "diagnosis/replay.h"
#include "judge/numbers.h"
#include "model/traits.h"
#include "report/telling.h"

namespace parity {
namespace {

// Bisecting loads the model about ten times. Past this size, a plain run leaves that to triage.
constexpr int64_t kLargestBisectedBytes = int64_t{16} << 20;

// Weights in files of their own may be of any size.
int64_t stored_bytes(const Model& model) {
  const bool has_external_data =
      std::ranges::any_of(model.proto->graph().initializer(),
                          [](const auto& tensor) { return !tensor.external_data().empty(); });
  return has_external_data ? INT64_MAX : static_cast<int64_t>(model.proto->ByteSizeLong());
}

void name_nodes(const Suspicion& suspicion, Result& result) {
  result.node = suspicion.node;
  if (suspicion.nodes().size() > 1) result.piece = suspicion.nodes();
}

class Diagnosis {
 public:
  Diagnosis(const RunToDiagnose& run, Depth depth, Result& result)
      : run_(run), is_triage_(depth == Depth::Triage), result_(result) {
    if (run.got == nullptr || run.want == nullptr || result.verdict != Verdict::Mismatch) return;
    const Judgement judgement = run.judge.decide(*run.got, *run.want, terms_);
    is_hidden_ = judgement.matches();
    const Names names = whole_.output_names();
    for (size_t i = 0; !judgement.values_match() && !wrong_output_ && i < names.size(); ++i) {
      const std::string& output = judgement.differences.front().output;
      if (output == names[i] || output.starts_with(names[i] + "[")) wrong_output_ = i;
    }
  }

  std::vector<Repro> run() && {
    if (narrows_anything(terms_.backend.storage)) look_for_narrowing();
    const bool is_wrong = result_.verdict == Verdict::Mismatch || result_.cause == Cause::Narrowing;
    if (result_.cause != Cause::StorageDtype && (is_wrong || is_triage_)) look_at_nodes();
    if (result_.cause == Cause::Value && !terms_.is_cpu && !is_shared_with_cpu_)
      look_at_arithmetic();
    if (!result_.ran_well()) look_at_optimizers();
    if (is_triage_ && !result_.ran_well() && run_.want != nullptr) add_pruned_model();
    if (view_ && result_.node && !result_.ran_well()) view_->blame(*result_.node);
    if (view_) result_.view = view_->view();
    return std::move(repros_);
  }

 private:
  void look_for_narrowing() {
    const bool has_failed =
        result_.verdict == Verdict::Mismatch || result_.verdict == Verdict::Error;
    if (!has_failed && !result_.ran_well()) return;
    std::optional<Walker> wide;
    try {
      wide.emplace(whole_);
    } catch (const Error&) {
      return;
    }
    if (has_failed && !is_hidden_ && result_.cause != Cause::StorageDtype &&
        result_.cause != Cause::Dtype && run_.want != nullptr) {
      if (const auto loss = explain_by_narrowing(*wide, run_.judge, run_.got, *run_.want, terms_)) {
        result_.cause = Cause::Narrowing;
        result_.node = loss->node;
        is_node_settled_ = !loss->is_in_source;
        add_why(loss->description, result_);
        result_.needs = types_to_widen(*wide, run_.judge, *run_.want, terms_, loss->type);
        return;
      }
    }
    if (const auto loss = find_overflow(*wide, whole_.feeds, terms_.backend.storage))
      result_.warnings.push_back("narrowing: " + loss->description);
  }

  void look_at_arithmetic() {
    std::string trait;
    if (culprit_ && !culprit_->got.empty() && culprit_->known_cause.empty()) {
      Judge judge({culprit_->part.model, culprit_->part.feeds}, bench_.access);
      trait = explain_by_profile(bench_, judge, culprit_->got, culprit_->part.wanted(),
                                 bench_.piece_terms());
    } else if (!culprit_ && run_.got != nullptr && run_.want != nullptr &&
               run_.in_reference == nullptr) {
      trait = explain_by_profile(bench_, run_.judge, *run_.got, *run_.want, terms_);
    }
    if (!trait.empty()) add_why(trait, result_);
  }

  void look_at_optimizers() {
    const bool is_worth_it = is_triage_ || (result_.verdict != Verdict::Unsupported &&
                                            stored_bytes(whole_.model) <= kLargestBisectedBytes);
    Backend& backend = bench_.backend();
    if (!is_worth_it || result_.cause == Cause::StorageDtype || backend.optimizers().empty() ||
        (is_hidden_ && repros_.empty()))
      return;
    std::optional<Judge> of_piece;
    if (is_hidden_) of_piece.emplace(repros_.front().part, bench_.access);
    const IsCured is_cured =
        of_piece ? cure_test(backend, *of_piece, repros_.front().part.wanted(),
                             repros_.front().terms, bench_.on_session)
                 : cure_test(backend, run_.judge, run_.want != nullptr ? *run_.want : HostValues(),
                             terms_, bench_.on_session);
    const Names culprits = optimizers_at_fault(backend, is_cured);
    if (culprits.empty()) return;
    result_.optimizer = culprits.front();
    add_why(str("it passes with ", joined(culprits, " and "), " switched off"), result_);
  }

  void look_at_nodes() {
    const bool has_values =
        run_.got != nullptr && (result_.ran_well() || result_.verdict == Verdict::Mismatch);
    const bool is_traced = has_values && result_.cause != Cause::Narrowing;
    const NodeVerdict* nodes = is_traced ? run_.nodes() : nullptr;
    if (is_traced && nodes == nullptr) return;
    if (nodes != nullptr && is_triage_) {
      result_.node_errors = nodes->errors;
      view_ = nodes->view;
    }
    if (nodes != nullptr && nodes->wrong) return accuse(closer_look(*nodes->wrong));
    if (result_.ran_well()) return;
    if (nodes == nullptr || nodes->lack) {
      if (const auto alone = first_failing_alone(whole_, result_, bench_)) return accuse(*alone);
    }
    if (result_.cause == Cause::Narrowing || is_hidden_) return;
    if (run_.in_reference != nullptr) return accuse_reference(*run_.in_reference);
    if (nodes != nullptr && nodes->disputed) return name_disputed(*nodes->disputed);
    if (nodes != nullptr && !nodes->outputs_on_cpu.empty() && wrong_output_ &&
        (result_.cause == Cause::Value || result_.cause == Cause::NonFinite) &&
        explain_values(*nodes))
      return;
    if (!is_triage_) return;
    if (const auto together = failing_together(whole_, result_, bench_)) accuse(*together);
  }

  void name_disputed(const Suspicion& piece) {
    name_nodes(piece, result_);
    add_why(str(joined(piece.witnesses, " and "), " computes ", label(piece.node),
                " as this backend does, and onnx-parity's own op does not"),
            result_);
  }

  // A trace reads inner tensors in any type, and cannot tell which neighbours a fault needs.
  Suspicion closer_look(const Suspicion& traced) const {
    std::optional<Suspicion> found;
    if (result_.cause == Cause::Dtype) {
      found = first_failing_alone(whole_, result_, bench_);
    } else if (is_triage_ && !traced.fails_alone && !result_.ran_well() && !is_hidden_) {
      found = failing_together(whole_, result_, bench_);
    }
    return found.value_or(traced);
  }

  void accuse(const Suspicion& suspicion) {
    culprit_ = suspicion;
    const bool is_of_rule = result_.cause == Cause::Narrowing || suspicion.failure;
    repros_.push_back({suspicion.part, is_of_rule ? terms_.for_piece() : bench_.piece_terms()});
    if (is_hidden_) return;
    if (result_.ran_well()) {
      is_hidden_ = true;
      return blame(suspicion, result_);
    }
    if (result_.cause != Cause::Narrowing && !sole_node(whole_.proto()))
      add_why(sentence(suspicion), reasons(suspicion), result_);
    if (!is_node_settled_) name_nodes(suspicion, result_);
  }

  void accuse_reference(const Suspicion& suspicion) {
    result_.node = suspicion.node;
    const std::string start = "each node is right against float64, and on the reference ";
    Names parts = reasons(suspicion);
    parts.front().insert(0, start);
    add_why(start + sentence(suspicion), parts, result_);
    repros_.push_back({suspicion.part, bench_.piece_terms()});
    repros_.back().part.set_wanted(suspicion.got);
  }

  // With every node right. False if the fault must lie in how the backend combines them.
  bool explain_values(const NodeVerdict& nodes) {
    const HostValues& on_cpu = nodes.outputs_on_cpu.front();
    const HostValue& got = run_.got->at(*wrong_output_);
    const bool builds_up = nodes.tracing.is_tied && !nodes.has_gap &&
                           largest_gap(got, on_cpu[*wrong_output_]) >=
                               kLeastShareOfGap * largest_gap(got, run_.want->at(*wrong_output_));
    const bool is_shared = !run_.judge.decide(on_cpu, *run_.want, terms_).values_match();
    if (result_.cause == Cause::NonFinite) {
      if (builds_up) name_first_drift(nodes, INFINITY);
      if (!builds_up && is_shared && nodes.first_non_finite) result_.node = nodes.first_non_finite;
      return builds_up || is_shared;
    }
    const bool is_rounding =
        !terms_.accuracy.is_computed && run_.judge.bounds(terms_) != nullptr &&
        run_.judge.decide(*run_.got, *run_.want, terms_.computed()).values_match();
    if (!is_rounding && nodes.inaccurate) {
      accuse(*nodes.inaccurate);
      return true;
    }
    if (!is_rounding && (!builds_up || is_shared)) {
      is_shared_with_cpu_ = is_shared && nodes.is_right();
      if (is_shared && nodes.is_right() && terms_.accuracy.is_stored && !sole_node(whole_.proto()))
        add_why("each node is right, so the expected outputs are not this model's", result_);
      return is_shared;
    }
    explain_rounding(nodes, builds_up, is_rounding);
    return true;
  }

  void explain_rounding(const NodeVerdict& nodes, bool builds_up, bool is_rounding) {
    result_.cause = Cause::Precision;
    const ModelBounds* bounds = is_rounding ? run_.judge.bounds(terms_) : nullptr;
    if (nodes.ill_conditioned) {
      result_.node = nodes.ill_conditioned->node;
      repros_.push_back({nodes.ill_conditioned->part, terms_.for_piece()});
    } else if (!builds_up && bounds != nullptr && bounds->first_flip) {
      result_.node = bounds->first_flip;
      add_why(str("each node is right alone, and a change in the last places moves the output as "
                  "far, as when it flips an integer at ",
                  label(*result_.node)),
              result_);
    } else {
      name_first_drift(nodes, 1);
    }
    if (is_rounding)
      add_why("rounding alone can explain it, as --tolerance computed shows", result_);
    name_nearer_side();
  }

  // The first node whose inherited error reaches `ratio` times its allowance.
  void name_first_drift(const NodeVerdict& nodes, double ratio) {
    const auto drift = std::ranges::find_if(
        nodes.errors, [&](const NodeError& error) { return error.inherited >= ratio; });
    if (drift == nodes.errors.end()) {
      if (nodes.tracing.nodes > 1)
        add_why("each node is right alone, and their errors add up", result_);
      return;
    }
    result_.node = drift->node;
    add_why(str("each node is right alone, and the error that they pass on first goes too far at ",
                label(drift->node)),
            result_);
  }

  void name_nearer_side() {
    try {
      const HostValue& truth = run_.judge.truth().at(*wrong_output_);
      const double got_error = largest_gap(run_.got->at(*wrong_output_), truth);
      const double want_error = largest_gap(run_.want->at(*wrong_output_), truth);
      if (got_error == want_error) return;
      add_why(
          str(std::setprecision(3), "the ", got_error < want_error ? "backend" : "expected output",
              " is nearer an f64 run: got is off by ", got_error, " and want by ", want_error),
          result_);
    } catch (const Error&) {
      return;  // `cpu` lacks an op.
    }
  }

  void add_pruned_model() {
    Feeds outputs;
    const Names names = whole_.output_names();
    for (size_t i = 0; i < names.size(); ++i) {
      if (wrong_output_.value_or(i) == i && std::ranges::count(outputs, names[i], &Feed::name) == 0)
        outputs.push_back({names[i], run_.want->at(i)});
    }
    repros_.push_back({leading_to(whole_, outputs), terms_});
  }

  const RunToDiagnose& run_;
  const Bench& bench_ = run_.bench;
  const Terms& terms_ = bench_.terms;
  const Part& whole_ = run_.judge.subject();
  bool is_triage_;
  Result& result_;
  bool is_hidden_ = false;  // A node is wrong, and the outputs do not show it.
  std::optional<size_t> wrong_output_;
  std::optional<Suspicion> culprit_;
  std::vector<Repro> repros_;
  std::optional<ViewBuilder> view_;
  bool is_node_settled_ = false;
  bool is_shared_with_cpu_ = false;
};

}  // namespace

void blame(const Suspicion& suspicion, Result& result) {
  Judgement own{.differences = suspicion.judgement.differences,
                .error_ratio = suspicion.judgement.error_ratio,
                .is_computed = suspicion.judgement.is_computed};
  record(own, result);
  const std::string start = "the outputs do not show it, but ";
  Account parts = own.matches() ? Account() : account_of(own.differences.front());
  parts.why = {start + (own.matches() ? sentence(suspicion) : accusation(suspicion))};
  if (!own.matches() && !suspicion.known_cause.empty()) parts.why.push_back(suspicion.known_cause);
  tell(start + sentence(suspicion), std::move(parts), result);
  name_nodes(suspicion, result);
}

std::vector<Repro> diagnose(const RunToDiagnose& run, Depth depth, Result& result) {
  if (depth == Depth::Verdict || result.verdict == Verdict::Invalid) return {};
  try {
    return Diagnosis(run, depth, result).run();
  } catch (const std::exception& error) {
    result.warnings.push_back(str("diagnosis stopped: ", error.what()));
    return {};
  }
}

}  // namespace parity
