#include "commands/hunt/examiner.h"

#include "commands/hunt/finding_files.h"
#include "commands/hunt/finding_name.h"
#include "diagnosis/optimizers.h"
#include "draw/graphs/settle.h"
#include "model/facts.h"
#include "model/reduce.h"
#include "report/telling.h"

namespace parity {
namespace {

constexpr size_t kRememberedGraphs = 32;

class LastResult final : public JobListener {
 public:
  void on_start(size_t /*backend*/, const Result& /*so_far*/) override {}
  void on_verdict(size_t /*backend*/, const Result& /*result*/) override {}
  void on_finish(size_t /*backend*/, const Result& finished) override { result = finished; }

  Result result;
};

Plan with_own_processes(Plan plan) {
  plan.start = in_own_processes(plan.start, plan.timeout);
  return plan;
}

// Empty unless some fed input has an initializer too.
std::optional<Part> without_defaults(const Part& part) {
  Part plain = part;
  erase_items(*plain.graph().mutable_initializer(),
              [&](const onnx::TensorProto& tensor) { return part.is_fed(tensor.name()); });
  const bool had_any = plain.graph().initializer_size() < part.graph().initializer_size();
  return had_any ? std::optional(plain) : std::nullopt;
}

}  // namespace

Examiner::Examiner(const Hunt& hunt)
    : hunt_(hunt),
      plan_(with_own_processes(hunt.plan)),
      evaluator_(plan_),
      witnesses_(hunt.witnesses, plan_.start) {
  witnesses_.start_required("witness");
}

Ruling Examiner::rule(const Part& graph) {
  if (history_.size() == kRememberedGraphs) history_.pop_front();
  history_.push_back(graph);
  return rule_on(graph, hunted(), witnesses_);
}

bool Examiner::counts(const Ruling& ruling) const {
  return ruling.fate == Fate::Failed && (ruling.margin != Margin::Doubtful || hunt_.is_strict);
}

Ruling Examiner::blamed(Ruling ruling) {
  if (!counts(ruling)) return ruling;
  Backend& backend = *hunted().backend;
  Judge judge(ruling.part);
  const Names culprits = optimizers_at_fault(
      backend, cure_test(backend, judge, ruling.part.wanted(), hunting_terms(hunted())));
  if (!culprits.empty()) ruling.symptom.optimizer = culprits.front();
  return ruling;
}

// A graph may keep further nodes only because the witnesses disagree on the faulty one alone.
Names Examiner::names_of_suspect_nodes(const Ruling& ruling, const Part& smallest) {
  Names names;
  for (const Part& single : single_nodes(smallest, settle)) {
    const Fate end = rule(single).fate;
    if (end == Fate::Disputed || end == Fate::Refused || end == Fate::Failed)
      names.push_back(finding_name(ruling, needs_of(single, {single.graph().node(0)})));
  }
  return names;
}

// A pass that only prepares the way for a known bug has no bug of its own.
Names Examiner::other_names(const Ruling& ruling, const std::set<std::string>& needs) {
  if (ruling.symptom.verdict == Verdict::Timeout) return {};
  if (ruling.symptom.optimizer.empty()) return names_of_suspect_nodes(ruling, ruling.part);
  Backend& backend = *hunted().backend;
  Judge judge(ruling.part);
  const Names passes =
      needed_optimizers(backend.optimizers(),
                        cure_test(backend, judge, ruling.part.wanted(), hunting_terms(hunted())));
  Names names;
  Ruling other = ruling;
  for (const std::string& pass : passes) {
    other.symptom.optimizer = pass;
    std::ranges::copy(names_within(other, needs), std::back_inserter(names));
  }
  return names;
}

// An imprecise part counts as failing, so that a small error which later nodes blow up is traced
// to where it is still small.
Part Examiner::reduced(const Part& draft, const Ruling& whole) {
  Result told = whole.symptom;
  const std::string name = name_from_error(told, draft);
  const auto fails = [&](const Part& part) {
    const Ruling ruling = rule(part);
    // An error is often a later node's answer to a wrong shape.
    if (told.verdict == Verdict::Error && counts(ruling) &&
        ruling.symptom.verdict == Verdict::Mismatch) {
      told = ruling.symptom;
      return true;
    }
    return ruling.fate == Fate::Failed && ruling.symptom.verdict == told.verdict &&
           (name.empty() || told.verdict != Verdict::Error ||
            name_from_error(ruling.symptom, part) == name);
  };
  Reduction reduction{settle, fails};
  if (told.verdict == Verdict::Timeout) reduction.most_tries = kMostTriesAtAHang;
  Part smallest = reduce_nodes(draft, reduction);
  tidy_names(smallest);
  return smallest;
}

std::set<std::string> Examiner::needs(const Ruling& smallest) {
  const auto fails_alike = [&](const Part& part) {
    const Ruling ruling = rule(part);
    return counts(ruling) && ruling.symptom.verdict == smallest.symptom.verdict;
  };
  Reduction reduction{settle, fails_alike};
  if (smallest.symptom.verdict == Verdict::Timeout) {
    reduction.most_tries = 0;
  } else if (const auto plain = without_defaults(smallest.part); plain && !fails_alike(*plain)) {
    return {"overridden-initializer"};  // Any op that reads it would show that.
  }
  return needs_of(smallest.part, needed_nodes(smallest.part, reduction));
}

Rerunner Examiner::rerunner_of(const Ruling& ruling) const {
  return {ruling, hunting_terms(hunted()), [this] { return plan_.start(hunted().report.spec); }};
}

void Examiner::write_files(int64_t graph, const Ruling& ruling, const Sequence* sequence) {
  Finding finding{ruling, hunted().report, hunted().backend->repro_source(), {}, sequence};
  for (const std::string& witness : ruling.witnesses)
    finding.witnesses.push_back(witnesses_.describe(witness));
  write_finding_files(hunt_.pending_folder(graph), finding);
}

std::optional<Result> Examiner::write_finding(int64_t graph, const Ruling& ruling) {
  if (!rerunner_of(ruling).is_steady()) return std::nullopt;
  const fs::path folder = hunt_.pending_folder(graph);
  write_files(graph, ruling, nullptr);
  // The result is what `run` says of the files, so each finding is known to come back from them.
  plan_.cases = {{"finding", folder}};
  LastResult last;
  evaluator_.evaluate({.backends = {0}, .checks_parity = false}, last);
  if (last.result.verdict != ruling.symptom.verdict) {
    remove_finding(folder);
    return std::nullopt;
  }
  last.result.optimizer = ruling.symptom.optimizer;
  last.result.discovery = {graph, 1, ruling.witnesses};
  return last.result;
}

// Outputs that rounding has taken over can hide a fault which is plain at its own node.
std::optional<Part> Examiner::wrong_piece(const Part& graph, const HostValues& got) {
  Terms terms = hunting_terms(hunted());
  terms.allows_rewrites = false;
  const NodeVerdict nodes = judge_nodes(graph.model, {{graph.feeds, got}}, {hunted(), terms});
  if (!nodes.wrong || !nodes.wrong->fails_alone) return std::nullopt;
  Part piece = nodes.wrong->part;
  return try_edit(piece, tidy_names, settle) ? std::optional(piece) : std::nullopt;
}

Examination Examiner::examine(int64_t graph, const std::set<std::string>& known_names) {
  Random random(hunt_.seed, graph + 1);
  Part draft = draw_graph(hunt_.library, random);
  std::deque<Part> history = history_;
  Ruling whole = rule(draft);
  const Fate fate = whole.fate == Fate::Failed ? Fate::Imprecise : whole.fate;
  if (!counts(whole)) {
    const bool may_hide_fault = whole.got && fate != Fate::Passed && draft.size() > 1;
    const std::optional<Part> piece =
        may_hide_fault ? wrong_piece(draft, *whole.got) : std::nullopt;
    history = history_;
    if (!piece) return {fate};
    draft = *piece;
    whole = rule(draft);
    if (!counts(whole)) return {fate};
  }
  if (whole.symptom.verdict == Verdict::Timeout || counts(rule(draft))) {
    if (auto seen = examine_steady(graph, draft, blamed(whole), known_names))
      return *std::move(seen);
  }
  return examine_unsteady(graph, whole, history, known_names);
}

std::optional<Examination> Examiner::examine_steady(int64_t graph, const Part& draft,
                                                    const Ruling& whole,
                                                    const std::set<std::string>& known_names) {
  Examination seen{Fate::Failed, {name_from_error(whole.symptom, draft)}};
  const auto is_known = [&] {
    return std::ranges::any_of(seen.names,
                               [&](const std::string& name) { return known_names.contains(name); });
  };
  if (is_known()) return seen;

  const Part smallest = reduced(draft, whole);
  const Ruling part = blamed(rule(smallest));
  if (part.fate != Fate::Failed) return std::nullopt;
  if (!counts(part)) return {{Fate::Imprecise, seen.names}};
  const std::set<std::string> needed = needs(part);
  std::ranges::copy(names_within(part, needed), std::back_inserter(seen.names));
  if (is_known()) return seen;
  std::ranges::copy(other_names(part, needed), std::back_inserter(seen.names));
  const std::string own_name = finding_name(part, needed);
  seen.names.push_back(own_name);
  if (is_known()) return seen;

  if (part.symptom.verdict != Verdict::Timeout) {
    const auto fails_alike = [&](const Part& smaller) {
      const Ruling ruling = rule(smaller);
      return counts(ruling) && ruling.symptom.verdict == part.symptom.verdict &&
             ruling.symptom.cause == part.symptom.cause;
    };
    const Part plain = reduce_data(smallest, {settle, fails_alike});
    const Ruling last = blamed(rule(plain));
    if (counts(last) && finding_name(last, needed) == own_name)
      seen.finding = write_finding(graph, last);
  }
  if (!seen.finding) seen.finding = write_finding(graph, part);
  return seen.finding ? std::optional(seen) : std::nullopt;
}

Examination Examiner::examine_unsteady(int64_t graph, const Ruling& ruling,
                                       const std::deque<Part>& history,
                                       const std::set<std::string>& known_names) {
  const Verdict verdict = ruling.symptom.verdict;
  for (const Cause cause : {Cause::Unrepeatable, Cause::LeakedState}) {
    const std::string name = name_from_cause(cause, verdict);
    if (known_names.contains(name)) return {Fate::Failed, {name}};
  }
  Rerunner rerunner = rerunner_of(ruling);
  // The graph itself fails each time, and only its smaller forms did not.
  if (rerunner.is_steady() && rerunner.is_steady()) {
    Examination seen{Fate::Failed, {finding_name(ruling, needs(ruling))}};
    if (known_names.contains(seen.names.back())) return seen;
    seen.finding = write_finding(graph, ruling);
    if (seen.finding) return seen;
  }
  if (verdict == Verdict::Timeout) return {Fate::Unrepeatable};
  const Sequence sequence = rerunner.find_sequence(history);
  write_files(graph, ruling, &sequence);
  Result finding = ruling.symptom;
  finding.backend = hunted().report.spec.name;
  finding.cause = sequence.cause;
  add_why(
      str("it is right in other runs, and ",
          sequence.comes_back ? "fails in a new process as " : "failed once as ", sequence.text()),
      finding);
  finding.node_count = ruling.part.size();
  finding.model = facts_of(ruling.part.proto());
  finding.discovery = {graph, 1, ruling.witnesses};
  return {Fate::Failed, {name_from_cause(sequence.cause, verdict)}, finding};
}

}  // namespace parity
