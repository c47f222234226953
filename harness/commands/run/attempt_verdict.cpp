// The part of Attempt that asks the judge about the outputs and the nodes, and joins the answers.
#include <algorithm>

#include "cases/signature.h"
#include "commands/run/attempt.h"
#include "commands/run/candidate.h"
#include "diagnosis/culprit.h"
#include "diagnosis/sensitivity.h"
#include "execution/failure.h"
#include "judge/non_finite.h"
#include "judge/numbers.h"
#include "model/traits.h"
#include "report/error_size.h"
#include "report/telling.h"

namespace parity {
namespace {

bool is_sharp(const Judgement& judgement) {
  return judgement.is_right() && judgement.resolution <= kSharpResolution;
}

bool has_reason(const Judgement& judgement, Remark::Kind kind) {
  return judgement.matches() && judgement.reservation && judgement.reservation->reason.kind == kind;
}

bool is_far_worse(const Judgement& judgement, const Result& earlier) {
  const auto size = error_size_of(judgement.differences, judgement.is_computed);
  const auto before = error_size_of(earlier);
  return size && before && size->wrong_outputs >= before->wrong_outputs && size->dwarfs(*before);
}

Result with_doubt(Result result, const std::string& message) {
  set_unverified(Doubt::WideBounds, message, result);
  return result;
}

}  // namespace

std::string Attempt::place_of(size_t set) const {
  return sets() > 1 ? test_.data_sets[set].name : "";
}

bool Attempt::wants_our_word() const {
  return test_.is_bare() && !terms().has_given_outputs && has_stand_in() &&
         reference_->running().runs_our_ops();
}

void Attempt::judge(bool judges_nodes) {
  if (result.verdict != Verdict::Pass) return;
  proceedings_.stand(with_doubt(result, "the bounds on rounding could not be computed"));
  const std::optional<NodeRef> sole = std::exchange(result.node, std::nullopt);
  try {
    reach_verdict(judges_nodes);
    if (result.ran_well()) check_output_types(test_);
  } catch (const std::exception& error) {
    result.cause.reset();
    result.doubt.reset();
    result.differences.clear();
    record_failure(error, result);
  }
  blame_written_inputs(written_inputs_, result);
  if (!result.ran_well() && !result.node) result.node = sole;
  if (!result.ran_well() || result.lacks_comparison()) result.resolution.reset();
  if (result.verdict != Verdict::Pass) return;
  tell(test_.is_bare() && result.tracing && result.tracing->nodes > 1
           ? "every node is right, and every output matches"
           : "every output matches",
       result);
}

void Attempt::reach_verdict(bool judges_nodes) {
  for (const ShippedRun& run : runs_) {
    const std::string found = contradiction_in(run.outputs, test_.model);
    if (found.empty()) continue;
    // Exporters often declare stale shapes, and expected outputs say what is right.
    test_.is_bare() ? set_unverified(Doubt::Contradiction, found, result)
                    : warn_once(found, result);
    break;
  }
  const auto no_help = test_.is_bare() ? why_reference_is_no_help() : std::nullopt;
  if (no_help) set_unverified(no_help->first, no_help->second, result);
  const bool is_computed = terms().accuracy.is_computed;
  // The outputs of one node say all that there is to say of it.
  const bool may_trace = judges_nodes && (!no_help || terms().has_given_outputs) &&
                         (test_.is_bare() || !sole_node(*test_.model.proto));

  bool needs_nodes = may_trace && is_computed;
  if (!needs_nodes || !wants_our_word()) {
    Result so_far = with_doubt(result, "its nodes could not be judged");
    for (size_t set = 0; set < sets(); ++set) {
      const Judgement& judgement = by_outputs(set);
      needs_nodes |= may_trace && (judgement.doubt() == Doubt::Random ||
                                   has_reason(judgement, Remark::Kind::OpenOrder));
      if (needs_nodes) take(judgement, set, place_of(set), so_far);
    }
    if (needs_nodes) proceedings_.stand(so_far);
  }
  if (needs_nodes) by_nodes();
  const bool is_reference_excused = needs_nodes && hear_reference(result);
  for (size_t set = 0; set < sets(); ++set)
    take(by_both(set, is_reference_excused), set, place_of(set), result);
  if (needs_nodes) take_nodes(*nodes_);
  if (!test_.is_bare() || no_help) return;
  if (const auto reservation =
          proceedings_.judges.front().why_insensitive(reference_->outputs(), terms()))
    set_unverified(reservation->doubt, sentence(reservation->reason), result);
}

std::optional<std::pair<Doubt, std::string>> Attempt::why_reference_is_no_help() const {
  const std::string bare = terms().has_given_outputs
                               ? "the given outputs match, nothing is expected of the others, and "
                               : "a bare model has no expected outputs, and ";
  if (kinship_ == Kinship::Itself)
    return {{Doubt::IsReference, bare + "this backend is the reference"}};
  if (reference_ == nullptr) return {{Doubt::NoReference, bare + "the reference crashed or hung"}};
  if (!has_stand_in()) {
    return {
        {Doubt::NoReference, str("the reference cannot run the model: ", reference_->result.message,
                                 "; choose another with --reference")}};
  }
  if (kinship_ != Kinship::SameCode) return std::nullopt;
  return {{Doubt::SameCode, str(bare, "this backend runs the same code as the reference, ",
                                reference_->result.backend, "; choose another with --reference")}};
}

const Judgement& Attempt::by_outputs(size_t set) {
  if (judgements_[set]) return *judgements_[set];
  Judge& judge = proceedings_.judges[set];
  const std::optional<HostValues> wanted = want(set);
  return judgements_[set].emplace(wanted ? judge.decide(runs_[set].outputs, *wanted, terms_of(set))
                                         : judge.decide_form(runs_[set].outputs, nullptr, terms()));
}

bool Attempt::are_all_outputs(const std::function<bool(const Judgement&)>& holds) {
  for (size_t set = 0; set < sets(); ++set) {
    if (!holds(by_outputs(set))) return false;
  }
  return true;
}

const NodeVerdict& Attempt::by_nodes() {
  if (nodes_) return *nodes_;
  std::vector<ShippedRun> runs = runs_;
  std::ranges::rotate(runs, runs.begin() + static_cast<int64_t>(first_traced_ = current_));
  const bool is_triage = proceedings_.depth == Depth::Triage;
  const NodeSearch search{
      .wants_errors = is_triage || (!terms().accuracy.is_computed && !result.ran_well()),
      .wants_view = is_triage,
      .outputs_suffice = [&] { return !want(0) || are_all_outputs(is_sharp); },
      // Otherwise a known failure at one node would hide any later one.
      .wants_worse = [&] { return are_all_outputs(&Judgement::values_match); },
      .on_suspicion =
          [&](const Suspicion& suspicion) {
            if (!result.ran_well() || kinship_ == Kinship::Itself) return;
            Result standing = result;
            blame(suspicion, standing);
            tell(sentence(suspicion), {.why = reasons(suspicion)}, standing);
            proceedings_.stand(standing);
          }};
  return nodes_.emplace(judge_nodes(test_.model, runs, bench_, search));
}

// Where the backend's nodes are right, and an outside reference's outputs say otherwise or say
// little, the reference's own nodes settle it. Returns whether its outputs no longer count.
bool Attempt::hear_reference(Result& verdict) {
  if (!nodes_->is_right() || !test_.is_bare() || !has_stand_in() || terms().has_given_outputs ||
      reference_->running().runs_our_ops() || !terms().accuracy.is_computed)
    return false;
  const bool differs = !are_all_outputs(&Judgement::values_match);
  const bool says_little = !are_all_outputs(is_sharp);
  // Our ops cannot speak for a backend that runs them.
  if (!differs && !(says_little && running().runs_our_ops())) return false;
  const NodeVerdict& theirs = reference_->by_nodes();
  if (theirs.is_right()) return nodes_->vouches() && (!differs || theirs.vouches());
  const std::optional<Suspicion>& odd = theirs.wrong ? theirs.wrong : theirs.disputed;
  if (!odd) return false;
  const std::string finding = str("on ", reference_->result.backend, ", ", sentence(*odd));
  // A gross fault in a reference that the user chose may as well mean that the model is at fault.
  const bool may_be_set_aside =
      !nodes_->has_gap &&
      (reference_->is_volunteer || (nodes_->vouches() && is_small(odd->judgement)));
  const std::optional<CorrectBits>& bits = odd->judgement.bits;
  const bool is_confirmed = !odd->known_cause.empty() || !odd->witnesses.empty() ||
                            (is_small(odd->judgement) && bits->count >= kBitsThatConfirmAnOp);
  if (may_be_set_aside && theirs.wrong && is_confirmed) {
    warn_once("the reference is at fault: " + finding, verdict);
    return true;
  }
  in_reference_ = &*odd;
  if (reference_->is_volunteer && !differs) set_unverified(Doubt::Disputed, finding, verdict);
  return false;
}

Judgement Attempt::by_both(size_t set, bool is_reference_excused) {
  if (!nodes_ || !nodes_->is_right() || !want(set)) return by_outputs(set);
  Judge& judge = proceedings_.judges[set];
  const HostValues& got = runs_[set].outputs;
  const HostValues wanted = *want(set);
  const auto by_form = [&] {
    Judgement judgement = judge.decide_form(got, &wanted, terms_of(set));
    judgement.is_computed = terms().accuracy.is_computed;
    return judgement;
  };
  // Nodes that are each right in f32 can still lose all that the model needed float64 for.
  const bool is_vouched =
      terms().accuracy.is_computed && nodes_->vouches() && !judge.narrows_float64(terms());
  if (is_reference_excused ||
      (is_vouched && wants_our_word() && all_finite(got) && all_finite(wanted)))
    return by_form();

  Judgement judgement = by_outputs(set);
  const bool is_open = has_reason(judgement, Remark::Kind::OpenOrder);
  if (is_open && wants_our_word()) return by_form();
  // The backend computed the model, so the question left is whether the wanted values are its too.
  if (is_open || (judgement.cause() == Cause::Value && is_vouched)) {
    Terms for_cpu = terms_of(set);
    for_cpu.backend.storage = {};
    const Judgement on_cpu = judge.decide(
        nodes_->outputs_on_cpu[(set + sets() - first_traced_) % sets()], wanted, for_cpu);
    if (on_cpu.values_match() && !has_reason(on_cpu, Remark::Kind::OpenOrder)) return by_form();
  }
  if (!nodes_->vouches()) return judgement;
  const bool rests_on_outputs = test_.is_bare() && has_stand_in() && running().runs_our_ops() &&
                                !reference_->running().runs_our_ops();
  if (!rests_on_outputs && (has_reason(judgement, Remark::Kind::BlindElements) ||
                            has_reason(judgement, Remark::Kind::UnstableShape)))
    judgement.remarks.push_back(std::exchange(judgement.reservation, std::nullopt)->reason);
  // What the outputs cannot show, the nodes have.
  if (!terms().accuracy.is_stored) {
    std::erase_if(judgement.remarks, [](const Remark& remark) {
      return remark.kind == Remark::Kind::WideBounds ||
             remark.kind == Remark::Kind::BlindElements ||
             remark.kind == Remark::Kind::UnstableShape;
    });
  }
  return judgement;
}

// The result tells of the first data set with a wrong value, unless a later one is far worse.
// Otherwise a known failure would hide the later one's fault.
void Attempt::take(const Judgement& judgement, size_t set, const std::string& where,
                   Result& verdict) {
  const bool has_wrong_values =
      verdict.verdict == Verdict::Mismatch && verdict.cause != Cause::StorageDtype;
  if (!judgement.matches() && (!has_wrong_values || is_far_worse(judgement, verdict))) {
    verdict.verdict = Verdict::Pass;
    current_ = set;
  }
  record(judgement, verdict, where);
  if (!want(set)) {
    verdict.error_ratio.reset();
    verdict.bits.reset();
  } else if (terms().accuracy.is_computed && !nodes_) {
    verdict.resolution = std::max(verdict.resolution.value_or(0), judgement.resolution.value_or(0));
  }
}

void Attempt::take_nodes(const NodeVerdict& nodes) {
  if (nodes.lack) return weigh_outputs_alone(*nodes.lack);
  result.tracing = nodes.tracing;
  for (const Remark& remark : nodes.remarks) warn_once(sentence(remark), result);
  if (!values_pass()) return;
  result.error_ratio = std::max(result.error_ratio.value_or(0), nodes.error_ratio);
  if (terms().accuracy.is_computed)
    result.resolution = std::max(result.resolution.value_or(0), nodes.resolution);
  if (nodes.wrong) {
    result.verdict = Verdict::Pass;
    blame(*nodes.wrong, result);
    if (nodes.worse) {
      Result later{.verdict = Verdict::Pass};
      record(nodes.worse->judgement, later);
      std::ranges::copy(later.differences, std::back_inserter(result.differences));
      add_why(str(label(nodes.worse->node), " is further off still"), result);
    }
  } else if (const auto& piece = nodes.disputed) {
    set_unverified(Doubt::Disputed,
                   str(joined(piece->witnesses, " and "), " computes ", label(piece->node),
                       " as this backend does, and onnx-parity's own op does not: ",
                       sentence(piece->judgement)),
                   result);
  } else if (nodes.blind || (nodes.lost && result.verdict != Verdict::Pass)) {
    // A node that rounding has taken over does no harm where the outputs are checked all the same.
    const Suspicion& blind = nodes.blind ? *nodes.blind : *nodes.lost;
    const Remark& reason = blind.judgement.reservation.value().reason;
    // This says more than the outputs' own doubt.
    if (result.doubt == Doubt::WideBounds) result.verdict = Verdict::Pass;
    set_unverified(
        Doubt::WideBounds,
        str(reason.kind == Remark::Kind::Untraced ? "" : label(blind.node) + " cannot be judged: ",
            sentence(reason)),
        result);
  } else if (result.doubt == Doubt::WideBounds && !nodes.tracing.is_tied) {
    add_why("each node is right in traced runs, and none of those gave this run's bits", result);
  } else if (result.doubt == Doubt::Random) {
    add_why(str("nodes that are right on their own inputs: ", nodes.tracing.nodes), result);
  }
}

void Attempt::weigh_outputs_alone(const std::string& lack) {
  if (result.verdict != Verdict::Pass || !terms().accuracy.is_computed) return;
  double resolution = 0;
  for (size_t set = 0; set < sets(); ++set)
    resolution = std::max(resolution, by_outputs(set).resolution.value_or(0));
  std::string unseen;
  try {
    const Sensitivity found = sensitivity_of(proceedings_.judges.front(), terms(), bench_);
    resolution = std::max(resolution, found.resolution);
    if (found.blind_spot) unseen = label(*found.blind_spot);
  } catch (const Unsupported&) {
    // Only the backend knows one of the ops, so the outputs are all that there is.
    if (resolution > kCoarsestResolution) unseen = "a node";
  } catch (const std::exception&) {
    unseen = "a node";
  }
  result.resolution = resolution;
  if (!unseen.empty())
    set_unverified(Doubt::WideBounds,
                   sentence(Remark{Remark::Kind::Untraced, unseen, lack, kCoarsestResolution}),
                   result);
}

}  // namespace parity
