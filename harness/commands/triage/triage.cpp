#include "commands/triage/triage.h"

#include "cases/write_case.h"
#include "commands/run/evaluator.h"
#include "commands/run/stage.h"
#include "core/progress.h"
#include "diagnosis/replay.h"
#include "model/reduce.h"
#include "model/traits.h"

namespace parity {
namespace {

class Findings final : public JobListener {
 public:
  void on_start(size_t /*backend*/, const Result& so_far) override { stage.start(so_far); }
  void on_verdict(size_t /*backend*/, const Result& standing) override {
    stage.look_into(standing);
  }
  void on_finish(size_t /*backend*/, const Result& finished) override { result = finished; }
  void on_repros(const std::vector<Repro>& found) override { repros = found; }

  Stage stage;
  Result result;
  std::vector<Repro> repros;
};

// The tolerance that the part was judged by, so that a correct backend passes the case. A case has
// one for all its outputs.
std::optional<Tolerance> tolerance_of(const Repro& repro) {
  const Accuracy& accuracy = repro.terms.accuracy;
  if (accuracy.is_computed) return std::nullopt;
  if ((accuracy.custom && !accuracy.float64_relative) || only_moves_data(repro.part.proto()))
    return accuracy.custom;
  std::optional<Tolerance> widest;
  HostValue::of_sequence(repro.part.wanted()).for_each_tensor([&](const HostTensor& want) {
    if (!is_float(want.type())) return;
    const DType storage = repro.terms.backend.storage.of(want.type());
    const Tolerance own = Allowance(accuracy, want, storage).tolerance();
    if (!widest || own.absolute > widest->absolute) widest = own;
  });
  return widest == Tolerance() ? std::nullopt : widest;
}

bool fits_protobuf(const Part& part) {
  bool fits = true;
  const auto check = [&](const HostTensor& x) {
    fits &= x.size() * byte_width(x.type()) < INT32_MAX;
  };
  for (const Feed& feed : part.feeds) feed.value.for_each_tensor(check);
  HostValue::of_sequence(part.wanted()).for_each_tensor(check);
  return fits;
}

// The same nodes with smaller shapes and plainer values, on which the backend fails in the same way
// against the reference. Empty where the reference does not give what the part wants as it is.
std::optional<Repro> with_less_data(const Repro& repro, Backend& backend, Backend& reference) {
  const auto outcome = [&](Backend& own, const Part& part) {
    const Answer answer = answer_of(own, part);
    if (!answer.values) return std::pair(answer.failure.verdict, std::optional<Cause>());
    const Judgement judgement = Judge(part).decide(*answer.values, part.wanted(), repro.terms);
    return judgement.values_match() ? std::pair(Verdict::Pass, std::optional<Cause>())
                                    : std::pair(Verdict::Mismatch, judgement.cause());
  };
  if (outcome(reference, repro.part).first != Verdict::Pass) return std::nullopt;
  const auto symptom = outcome(backend, repro.part);
  // Each attempt at a hang would cost the whole timeout.
  if (symptom.first == Verdict::Pass || symptom.first == Verdict::Timeout) return std::nullopt;
  const Settle ask_reference = [&](Part& part) {
    part.set_wanted(reference.prepare(part.model)->run(part.feeds).values);
  };
  const auto fails = [&](const Part& part) { return outcome(backend, part) == symptom; };
  return Repro{reduce_data(repro.part, {ask_reference, fails}), repro.terms};
}

}  // namespace

Report run_triage(Plan& plan, const fs::path& repro,
                  const std::function<void(const std::string&)>& on_progress) {
  const fs::path folder = fs::weakly_canonical(fs::absolute(repro));
  require<UsageError>(!(plan.cases.front().path.string() + "/").starts_with(folder.string() + "/"),
                      "the minimal case would replace the one given: choose another --out");
  plan.depth = Depth::Triage;
  plan.start = in_own_processes(plan.start, plan.timeout);
  Evaluator evaluator(plan);
  Findings found;
  listen_to_progress([&](const std::string& text) { on_progress(found.stage.label(text)); });
  evaluator.evaluate({0, {0}}, found);
  listen_to_progress({});

  Result& result = found.result;
  Backend& reference = *evaluator.reference().backend;
  remove_case(folder);
  plan.depth = Depth::Verdict;
  plan.cases.push_back({"repro", folder});
  const auto write_if_it_fails = [&](const Repro& found_part) {
    const Part& part = found_part.part;
    if (!fits_protobuf(part) || part.wanted().empty()) return false;
    write_case(folder, part.proto(), {"", part.feeds, part.wanted()}, tolerance_of(found_part),
               found_part.terms.accuracy.is_computed);
    Findings again;
    evaluator.evaluate({.case_index = 1, .backends = {0}, .checks_parity = plan.reference == 0},
                       again);
    if (has_symptom(again.result, result)) return true;
    remove_case(folder);
    return false;
  };
  for (const Repro& part : found.repros) {
    const std::optional<Repro> smaller =
        result.verdict == Verdict::Timeout
            ? std::nullopt
            : with_less_data(part, *evaluator.running(0).backend, reference);
    if ((smaller && write_if_it_fails(*smaller)) || write_if_it_fails(part)) {
      result.repro = repro.string();
      break;
    }
  }
  if (result.repro.empty() && !result.ran_well() && result.verdict != Verdict::Invalid &&
      result.cause < Cause::Unrepeatable) {
    result.warnings.emplace_back(found.repros.empty()
                                     ? "no minimal case: nothing says what its outputs should be"
                                     : "no minimal case: the failure did not come back");
  }

  const BackendReport& backend = evaluator.running(0).report;
  plan.backends.front().expectations.judge(result, backend.info.device.name);
  return {
      .backends = {backend}, .reference = plan.backends[plan.reference].spec, .results = {result}};
}

}  // namespace parity
