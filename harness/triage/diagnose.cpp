#include "triage/diagnose.h"

#include <onnx/onnx_pb.h>

#include <algorithm>

#include "cases/traits.h"
#include "report/digest.h"
#include "triage/narrowing.h"
#include "triage/optimizers.h"
#include "triage/replay.h"
#include "triage/rounding.h"
#include "triage/shrink.h"

namespace parity {
namespace {

// Rounding that builds up from node to node explains a mismatch when it comes this close in size.
constexpr double kLeastShareOfGap = 0.1;

// Bisecting loads the model about ten times. Past this size, a plain run leaves that to triage.
constexpr int64_t kLargestBisectedBytes = int64_t{16} << 20;

// Weights in files of their own may be of any size.
int64_t stored_bytes(const Model& model) {
  const bool has_external_data =
      std::ranges::any_of(model.proto->graph().initializer(),
                          [](const auto& tensor) { return !tensor.external_data().empty(); });
  return has_external_data ? INT64_MAX : static_cast<int64_t>(model.proto->ByteSizeLong());
}

std::string label(const NodeRef& node) { return str("node ", node.name, " (", node.op, ")"); }

class Diagnosis {
 public:
  Diagnosis(const RunToDiagnose& run, Depth depth, Result& result)
      : run_(run),
        is_triage_(depth == Depth::Triage),
        checks_each_node_(depth >= Depth::Nodes),
        result_(result) {}

  std::vector<Cut> run() && {
    if (narrows_anything(run_.rules.storage)) look_for_narrowing();
    const bool is_wrong = result_.verdict == Verdict::Mismatch || result_.cause == Cause::Narrowing;
    if (result_.cause != Cause::StorageDtype && (is_wrong || is_triage_ || checks_each_node_))
      look_at_nodes();
    if (!result_.ran_well()) look_at_optimizers();
    if (is_triage_ && !result_.ran_well() && run_.want != nullptr) cuts_.push_back(prune(run_));
    if (view_ && result_.node && !result_.ran_well()) view_->blame(*result_.node);
    if (view_) result_.view = view_->view();
    return std::move(cuts_);
  }

 private:
  void look_for_narrowing() {
    const bool has_failed =
        result_.verdict == Verdict::Mismatch || result_.verdict == Verdict::Error;
    if (!has_failed && !result_.ran_well()) return;
    std::unique_ptr<Interpreter> wide;
    try {
      wide = run_.cpu.interpret(run_.model);
    } catch (const Error&) {
      return;
    }
    if (has_failed && result_.cause != Cause::StorageDtype && result_.cause != Cause::Dtype &&
        run_.want != nullptr) {
      if (const auto loss =
              explain_by_narrowing(*wide, run_.feeds, run_.got, *run_.want, run_.rules)) {
        result_.cause = Cause::Narrowing;
        result_.node = loss->node;
        is_node_settled_ = !loss->is_in_source;
        result_.message += "; " + loss->description;
        result_.needs = types_to_widen(*wide, run_.feeds, *run_.want, run_.rules, loss->type);
        return;
      }
    }
    if (const auto loss = find_overflow(*wide, run_.feeds, run_.rules.storage)) {
      result_.warnings.push_back("narrowing: " + loss->description);
    }
  }

  void look_at_optimizers() {
    const bool is_worth_it = is_triage_ || (result_.verdict != Verdict::Unsupported &&
                                            stored_bytes(run_.model) <= kLargestBisectedBytes);
    if (!is_worth_it || result_.cause == Cause::StorageDtype || run_.backend.optimizers().empty())
      return;
    Cut whole{run_.model, run_.feeds, {}, run_.rules};
    if (run_.want != nullptr) whole.want = *run_.want;
    // The same bounds serve every run.
    if (const ModelBounds* bounds = whole.rules.accuracy.is_computed ? run_.bounds() : nullptr)
      whole.rules = with_bounds(whole.rules, *bounds);
    whole.rules.accuracy.is_computed = false;
    const std::vector<std::string> culprits =
        optimizers_at_fault(run_.backend, cure_test(run_.backend, whole, run_.on_part));
    if (culprits.empty()) return;
    result_.optimizer = culprits.front();
    result_.message += str("; it passes with ", joined(culprits, " and "), " switched off");
  }

  void look_at_nodes() {
    Replay replay = replay_nodes(run_, result_, !is_triage_);
    if (is_triage_) result_.node_errors = replay.errors;
    view_ = std::move(replay.view);
    if (replay.wrong) return blame(*replay.wrong);
    if (replay.is_too_large) {
      result_.warnings.push_back(str("it has a value of over ", kLargestReplayedBytes >> 20,
                                     " MiB, so only triage looks at its nodes"));
      return;
    }
    if (result_.doubt == Doubt::Random && replay.failure.empty())
      result_.message +=
          str("; nodes that are right alone, on the reference's values: ", replay.errors.size());
    if (checks_each_node_ && replay.skipped > 0) {
      result_.warnings.push_back(str("nodes that could not be judged alone: ", replay.skipped));
    }
    if (!replay.failure.empty()) {
      if (checks_each_node_)
        result_.warnings.push_back("the replay stopped where cpu cannot go on: " + replay.failure);
      return;
    }
    if (result_.ran_well() || result_.cause == Cause::Narrowing) return;
    const bool has_wrong_values =
        result_.cause == Cause::Value || result_.cause == Cause::NonFinite;
    if (has_wrong_values && run_.want != nullptr && explain_values(replay)) return;
    if (is_triage_) look_for_combination();
  }

  void blame(FailingPart& part) {
    cuts_.push_back(std::move(part.cut));
    const std::string finding = str(label(part.node), " fails alone: ", part.result.message);
    if (result_.ran_well()) {
      result_.verdict = Verdict::Mismatch;
      result_.cause = part.result.cause;
      result_.doubt.reset();
      result_.node = part.node;
      result_.message = "the outputs do not show it, but " + finding;
      return;
    }
    const bool says_more = result_.cause != Cause::Narrowing && !sole_node(*run_.model.proto);
    if (says_more) result_.message += "; " + finding;
    if (!is_node_settled_) result_.node = part.node;
  }

  // With every node right alone. False if the fault must lie in how the backend combines them.
  bool explain_values(Replay& replay) {
    const size_t output = first_wrong_output(*run_.got, *run_.want, run_.rules).value();
    const double gap = largest_gap(run_.got->at(output), run_.want->at(output));
    const auto chained = replay.chained_outputs.find(run_.rules.outputs[output].name);
    const bool builds_up =
        chained != replay.chained_outputs.end() &&
        largest_gap(chained->second, replay.reference_outputs[output]) >= kLeastShareOfGap * gap;
    const bool is_shared =
        !compare_outputs(replay.reference_outputs, *run_.want, run_.rules).values_match();
    if (result_.cause == Cause::NonFinite) {
      if (builds_up) name_first_drift(replay, INFINITY);
      if (!builds_up && is_shared && replay.first_non_finite)
        result_.node = replay.first_non_finite;
      return builds_up || is_shared;
    }

    const ModelBounds* bounds = run_.rules.accuracy.is_computed ? nullptr : run_.bounds();
    const bool is_rounding =
        bounds != nullptr &&
        compare_outputs(*run_.got, *run_.want, with_bounds(run_.rules, *bounds)).values_match();
    if (!is_rounding && replay.inaccurate) {
      blame(*replay.inaccurate);
      return true;
    }
    if (!builds_up && !is_rounding) {
      if (is_shared && is_triage_) {
        result_.warnings.emplace_back(
            "the reference's nodes, run one at a time, miss these outputs too: try another "
            "--reference");
      }
      return is_shared;
    }
    result_.cause = Cause::Precision;
    if (replay.ill_conditioned) {
      result_.node = replay.ill_conditioned->node;
      cuts_.push_back(std::move(replay.ill_conditioned->cut));
    } else if (!builds_up && bounds->first_flip) {
      result_.node = bounds->first_flip;
      result_.message +=
          str("; each node is right alone, and a change in the last places moves the output as "
              "far, as when it flips an integer at ",
              label(*result_.node));
    } else {
      name_first_drift(replay, 1);
    }
    if (is_rounding)
      result_.message += "; rounding alone can explain it, as --tolerance computed shows";
    if (const std::string side = nearer_side(run_); !side.empty()) result_.message += "; " + side;
    return true;
  }

  // The first node whose inherited error reaches `ratio` times its allowance.
  void name_first_drift(const Replay& replay, double ratio) {
    const auto drift = std::ranges::find_if(
        replay.errors, [&](const NodeError& error) { return error.inherited >= ratio; });
    if (drift == replay.errors.end()) {
      if (replay.errors.size() > 1)
        result_.message += "; each node is right alone, and their errors add up";
      return;
    }
    result_.node = drift->node;
    result_.message +=
        str("; each node is right alone, and the error that they pass on first goes too far at ",
            label(drift->node));
  }

  void look_for_combination() {
    std::optional<FailingPart> smallest = shrink(run_, result_);
    if (!smallest) return;
    result_.node = smallest->node;
    result_.message +=
        str("; each node is right alone, and ", node_count(*smallest->cut.model.proto),
            " fail together, ending at ", label(smallest->node));
    cuts_.push_back(std::move(smallest->cut));
  }

  const RunToDiagnose& run_;
  bool is_triage_;
  bool checks_each_node_;
  Result& result_;
  std::vector<Cut> cuts_;
  std::optional<ViewBuilder> view_;
  bool is_node_settled_ = false;
};

}  // namespace

std::vector<Cut> diagnose(const RunToDiagnose& run, Depth depth, Result& result) {
  if (depth == Depth::Verdict || result.verdict == Verdict::Invalid) return {};
  try {
    return Diagnosis(run, depth, result).run();
  } catch (const std::exception& error) {
    result.warnings.push_back(str("diagnosis stopped: ", error.what()));
    return {};
  }
}

}  // namespace parity
