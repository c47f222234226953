#include "commands/generate/oracles.h"

#include "cases/signature.h"
#include "report/sentences.h"

namespace parity {
namespace {

std::vector<Seat> seats_after_first(const std::vector<BackendSpec>& oracles) {
  if (oracles.size() == 1) return {cpu_seat(), evaluator_seat()};
  std::vector<Seat> seats;
  for (size_t i = 1; i < oracles.size(); ++i) seats.push_back({oracles[i]});
  return seats;
}

OracleAnswer dropped(std::string reason) {
  return {OracleAnswer::Kind::Dropped, std::move(reason)};
}

OracleAnswer dropped(const std::string& oracle, Verdict verdict) {
  if (verdict == Verdict::Crash) return dropped(oracle + " crashed");
  return dropped(oracle + (verdict == Verdict::Timeout ? " timed out" : " cannot run it"));
}

bool fits_signature(const HostValues& outputs, const onnx::GraphProto& graph) {
  try {
    for (int i = 0; i < graph.output_size(); ++i)
      check_value("", outputs[i], graph.output(i).type());
    return true;
  } catch (const Invalid&) {
    return false;
  }
}

}  // namespace

Oracles::Oracles(const std::vector<BackendSpec>& oracles, Seconds timeout)
    : first_({{oracles.front()}}, in_own_processes(start_backend, timeout)),
      others_(seats_after_first(oracles), in_own_processes(start_backend, timeout)),
      quorum_(oracles.size() == 1 ? Quorum::FirstAgreement : Quorum::Unanimity) {
  first_.start_required("oracle");
  others_.start_required("oracle");
}

OracleAnswer Oracles::ask(const Part& drawn) {
  const RunningBackend& first = *first_.witness(0);
  const std::string& name = first.report.spec.name;
  Answer answer = answer_of(*first.backend, drawn);
  if (!answer.values) return dropped(name, answer.failure.verdict);
  HostValues& outputs = *answer.values;
  std::ranges::transform(outputs, outputs.begin(), in_own_types);
  if (!fits_signature(outputs, drawn.graph()))
    return dropped("the outputs contradict ONNX's shape inference");

  Judge judge(drawn);
  const Hearing hearing =
      others_.hear(judge, {.accuracy = {.is_computed = true}}, first, answer, quorum_);
  const Judgement& judgement = hearing.judgement;
  if (hearing.outcome == Hearing::Outcome::Unheard) {
    return quorum_ == Quorum::Unanimity ? dropped(hearing.excuse.backend, hearing.excuse.verdict)
                                        : dropped("no second backend can run it");
  }
  if (!judgement.matches()) {
    return {.kind = OracleAnswer::Kind::Disputed,
            .reason = str(name, " against ", hearing.witnesses.back(), ": ", sentence(judgement)),
            .cause = judgement.cause()};
  }
  if (judgement.reservation) return dropped("rounding alone decides its outputs");
  if (judgement.error_ratio > kLargestShareOfTolerance && judgement.error_ratio < 1)
    return dropped("the references barely agree");
  return {OracleAnswer::Kind::Agreed, "", std::move(outputs)};
}

}  // namespace parity
