#include "commands/hunt/ruling.h"

#include "diagnosis/narrowing.h"
#include "judge/non_finite.h"
#include "report/telling.h"

namespace parity {
namespace {

bool is_narrowing(Judge& judge, const Terms& terms, const Answer& own, const HostValues& want) {
  if (want.empty() || !narrows_anything(terms.backend.storage)) return false;
  Walker wide(judge.subject());
  Terms plain = terms;
  plain.allows_rewrites = false;
  return explain_by_narrowing(wide, judge, own.values ? &*own.values : nullptr, want, plain)
      .has_value();
}

// A tie that falls the other way may change a shape, which a later node then refuses.
bool can_rounding_break(Judge& judge, const Terms& terms) {
  const ModelBounds* bounds = judge.bounds(terms);
  if (bounds == nullptr || bounds->may_fail) return true;
  bool is_unstable = false;
  for (const auto& output : bounds->outputs)
    output->for_each_tensor(
        [&](const TensorBounds& own) { is_unstable |= own.has_unstable_shape; });
  return is_unstable;
}

}  // namespace

std::string name_of(Fate fate) {
  static constexpr std::array kNames{"passed",
                                     "failed",
                                     "unsupported",
                                     "narrowing",
                                     "imprecise",
                                     "unverified",
                                     "disputed, with a witness on its side",
                                     "disputed, with no two witnesses agreeing",
                                     "refused by a witness",
                                     "failed only once",
                                     "lost to a fault of onnx-parity"};
  return kNames.at(static_cast<size_t>(fate));
}

Terms hunting_terms(const RunningBackend& hunted) {
  return {.accuracy = {.is_computed = true},
          .backend = hunted.side(),
          .trusts_equality = true,
          .allows_rewrites = true,
          .is_cpu = kernels_of(hunted.report.spec.spec) == "cpu"};
}

Ruling rule_on(const Part& graph, const RunningBackend& hunted, Panel& panel) {
  using Outcome = Hearing::Outcome;
  const Terms terms = hunting_terms(hunted);
  // WGSL lets a shader assume that it meets no NaN and no infinity.
  const auto is_finite = [](const Feed& feed) { return all_finite({feed.value}); };
  if (terms.backend.precision.wgsl_functions && !std::ranges::all_of(graph.feeds, is_finite))
    return {Fate::Unsupported};
  const Answer own = answer_of(*hunted.backend, graph);
  Judge judge(graph);
  const Hearing hearing = panel.hear(judge, terms, hunted, own);
  const bool is_against = hearing.outcome == Outcome::Convicted ||
                          hearing.outcome == Outcome::Disputed ||
                          hearing.outcome == Outcome::Refused;
  if (is_against && is_narrowing(judge, terms, own, hearing.want)) return {Fate::Narrowing};
  switch (hearing.outcome) {
    case Outcome::Confirmed:
      return {hearing.judgement.reservation ? Fate::Unverified : Fate::Passed, own.values};
    case Outcome::Supported:
      return {Fate::Supported};
    case Outcome::Disputed:
      return {Fate::Disputed};
    case Outcome::Refused:
      return {Fate::Refused};
    case Outcome::Unsupported:
      return {Fate::Unsupported};
    case Outcome::Unheard:
      return {Fate::Unverified};
    case Outcome::Convicted:
      break;
  }
  // Its only fault was that it lost what its declared storage of float64 cannot hold.
  if (own.values && hearing.judgement.matches()) return {Fate::Narrowing};
  Ruling ruling{Fate::Failed, own.values, own.failure, graph, hearing.witnesses};
  ruling.part.set_wanted(hearing.want);
  if (own.values) {
    ruling.symptom.verdict = Verdict::Pass;
    record(hearing.judgement, ruling.symptom);
  }
  if (own.values) {
    ruling.margin = hearing.judgement.margin;
  } else if (own.failure.verdict != Verdict::Error || !can_rounding_break(judge, terms)) {
    ruling.margin = Margin::Gross;
  }
  return ruling;
}

}  // namespace parity
