#include "hunt/examiner.h"

#include "cases/write_case.h"
#include "external/own_process.h"
#include "graphs/reduce.h"
#include "hunt/finding_files.h"
#include "hunt/finding_name.h"
#include "triage/optimizers.h"

namespace parity {
namespace {

constexpr int kMostReductionTries = 400;
// Each try at a hang costs the whole timeout.
constexpr int kMostTriesAtAHang = 8;

class LastResult final : public JobListener {
 public:
  void on_start(size_t /*backend*/, const Result& /*so_far*/) override {}
  void on_verdict(size_t /*backend*/, const Result& /*result*/) override {}
  void on_finish(size_t /*backend*/, const Result& finished) override { result = finished; }

  Result result;
};

Plan with_own_processes(Plan plan) {
  plan.start = [start = plan.start, timeout = plan.timeout](const BackendSpec& spec) {
    return in_own_process([=] { return start(spec); }, timeout);
  };
  return plan;
}

}  // namespace

Examiner::Examiner(const Hunt& hunt)
    : hunt_(hunt),
      plan_(with_own_processes(hunt.plan)),
      evaluator_(plan_),
      witnesses_(evaluator_.backend(0), backend(), hunt.witnesses, plan_.timeout) {}

bool Examiner::counts(const Judgement& judgement) const {
  return judgement.fate == fate::kFailed && (judgement.is_gross || hunt_.is_strict);
}

Judgement Examiner::blamed(Judgement judgement) {
  if (!counts(judgement)) return judgement;
  Backend& backend = evaluator_.backend(0);
  const Names culprits = optimizers_at_fault(backend, cure_test(backend, judgement.cut));
  if (!culprits.empty()) judgement.symptom.optimizer = culprits.front();
  return judgement;
}

// A graph may keep further nodes only because the witnesses disagree on the faulty one alone.
Names Examiner::names_of_suspect_nodes(const Judgement& judgement, const Draft& smallest) {
  Names names;
  for (const Draft& single : single_nodes(smallest)) {
    const std::string end = witnesses_.judge(single).fate;
    if (end == fate::kDisputed || end == fate::kRefused || end == fate::kFailed)
      names.push_back(finding_name(judgement.symptom, single));
  }
  return names;
}

// A pass that only prepares the way for a known bug has no bug of its own.
Names Examiner::other_names(const Judgement& judgement, const Draft& smallest) {
  if (judgement.symptom.verdict == Verdict::Timeout) return {};
  if (judgement.symptom.optimizer.empty()) return names_of_suspect_nodes(judgement, smallest);
  Backend& backend = evaluator_.backend(0);
  Names names = needed_optimizers(backend.optimizers(), cure_test(backend, judgement.cut));
  for (std::string& name : names) name = name_from_optimizer(name, judgement.symptom.verdict);
  return names;
}

// An imprecise part counts as failing, so that a small error which later nodes blow up is traced
// to where it is still small.
Draft Examiner::reduced(const Draft& draft, const Judgement& whole) {
  Result told = whole.symptom;
  const bool is_named_by_message = told.verdict == Verdict::Error && told.optimizer.empty();
  const std::string name = name_from_symptom(told, draft);
  const auto fails = [&](const Draft& part) {
    const Judgement judgement = witnesses_.judge(part);
    // An error is often a later node's answer to a wrong shape.
    if (told.verdict == Verdict::Error && counts(judgement) &&
        judgement.symptom.verdict == Verdict::Mismatch) {
      told = judgement.symptom;
      return true;
    }
    return judgement.fate == fate::kFailed && judgement.symptom.verdict == told.verdict &&
           (!is_named_by_message || told.verdict != Verdict::Error ||
            name_from_symptom(judgement.symptom, part) == name);
  };
  Draft smallest = reduce_nodes(
      draft, fails, told.verdict == Verdict::Timeout ? kMostTriesAtAHang : kMostReductionTries);
  tidy_names(smallest);
  return smallest;
}

std::optional<Result> Examiner::write_finding(int64_t graph, const Judgement& judgement) {
  const fs::path folder = hunt_.pending_folder(graph);
  const Cut& cut = judgement.cut;
  write_case(folder, *cut.model.proto, {"", cut.feeds, cut.want}, std::nullopt, true);
  // The result is what `run` says of the files, so each finding is known to come back from them.
  plan_.cases = {{"finding", folder}};
  LastResult last;
  evaluator_.evaluate({.backends = {0}, .checks_parity = false}, last);
  if (last.result.verdict != judgement.symptom.verdict) {
    remove_finding(folder);
    return std::nullopt;
  }
  Finding finding{judgement, backend(), evaluator_.backend(0).repro_source()};
  for (const std::string& witness : judgement.witnesses)
    finding.witnesses.push_back(witnesses_.describe(witness));
  describe_finding(folder, finding);
  last.result.optimizer = judgement.symptom.optimizer;
  last.result.discovery = {graph, 1, judgement.witnesses};
  return last.result;
}

Examination Examiner::examine(int64_t graph, const std::set<std::string>& known_names) {
  Random random(hunt_.seed, graph + 1);
  const Draft draft = draw_graph(hunt_.library, random);
  const Judgement whole = blamed(witnesses_.judge(draft));
  if (!counts(whole)) return {whole.fate == fate::kFailed ? fate::kImprecise : whole.fate};
  Examination seen{fate::kFailed, {name_from_symptom(whole.symptom, draft)}};
  const auto is_known = [&] {
    return std::ranges::any_of(seen.names,
                               [&](const std::string& name) { return known_names.contains(name); });
  };
  if (is_known()) return seen;

  const Draft smallest = reduced(draft, whole);
  const Judgement part = blamed(witnesses_.judge(smallest));
  if (!counts(part))
    return {part.fate == fate::kFailed ? fate::kImprecise : fate::kUnrepeatable, seen.names};
  const std::string own_name = finding_name(part.symptom, smallest);
  seen.names.push_back(own_name);
  if (is_known()) return seen;
  std::ranges::copy(other_names(part, smallest), std::back_inserter(seen.names));
  seen.names.push_back(own_name);
  if (is_known()) return seen;

  if (part.symptom.verdict != Verdict::Timeout) {
    const Draft plain = reduce_data(smallest, [&](const Draft& smaller) {
      const Judgement judgement = witnesses_.judge(smaller);
      return counts(judgement) && judgement.symptom.verdict == part.symptom.verdict &&
             judgement.symptom.cause == part.symptom.cause;
    });
    const Judgement last = blamed(witnesses_.judge(plain));
    if (counts(last) && finding_name(last.symptom, plain) == own_name)
      seen.finding = write_finding(graph, last);
  }
  if (!seen.finding) seen.finding = write_finding(graph, part);
  if (!seen.finding) seen.fate = fate::kUnrepeatable;
  return seen;
}

}  // namespace parity
