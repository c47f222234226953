#include "execution/panel.h"

#include <algorithm>

#include "execution/adapters.h"
#include "execution/onnxruntime.h"

namespace parity {
namespace {

bool is_cpu(const Seat& seat) { return seat.spec.spec == "cpu" && seat.is_optional; }

}  // namespace

Seat cpu_seat() { return {{"cpu", "cpu"}, true}; }

Seat onnxruntime_seat(const std::string& name) {
  return {{name, "onnxruntime", {{"optimization", "none"}, {"library", "bundled"}}}, true};
}

Seat evaluator_seat() { return {{"onnx-evaluator", "python:reference_backend"}, true}; }

Panel::Panel(std::vector<Seat> seats, BackendFactory start) : start_(std::move(start)) {
  for (Seat& seat : seats) members_.push_back({std::move(seat)});
}

void Panel::start_required(const char* role) {
  for (size_t i = 0; i < size(); ++i) {
    const Member& member = members_[i];
    if (member.seat.is_optional) continue;
    const RunningBackend* running = witness(i);
    require<UsageError>(running != nullptr && !running->runs_our_ops(), role, " ",
                        member.seat.spec.name, " cannot start: ",
                        member.failure.value_or("it runs this project's own ops, and expected "
                                                "outputs must come from an external backend"));
  }
}

RunningBackend* Panel::witness(size_t seat) {
  Member& member = members_[seat];
  try {
    if (!member.running && !member.failure)
      member.running = start_running(member.seat.spec, start_);
  } catch (const std::exception& error) {
    member.failure = error.what();
  }
  return member.running ? &*member.running : nullptr;
}

RunningBackend& Panel::outsider() {
  const auto member = std::ranges::find_if_not(members_, is_cpu, &Member::seat);
  require<Unsupported>(member != members_.end(), "there is no outside reference");
  RunningBackend* running = witness(member - members_.begin());
  require<Unsupported>(running != nullptr, member->failure.value_or(""));
  return *running;
}

bool Panel::is_kin(size_t seat, const BackendSpec& other) const {
  const Seat& own = members_[seat].seat;
  return is_cpu(own) ? !kernels_of(other.spec).empty() : runtime_of(own.spec) == runtime_of(other);
}

std::string Panel::describe(const std::string& name) {
  const auto member = std::ranges::find_if(
      members_, [&](const Member& other) { return other.seat.spec.name == name; });
  if (is_cpu(member->seat)) return "onnx-parity's own cpu backend";
  const DeviceInfo& device = member->running.value().report.info.device;
  return str(name, " (", device.name, ", ", device.driver, ")");
}

std::optional<Answer> Panel::ask(size_t seat, const Part& part) {
  Answer answer{is_cpu(members_[seat].seat) ? part.wanted() : HostValues()};
  if (answer.values->empty()) {
    RunningBackend* running = witness(seat);
    if (running == nullptr) return std::nullopt;
    answer = answer_of(*running->backend, part);
  }
  if (answer.values) std::ranges::transform(*answer.values, answer.values->begin(), in_own_types);
  answer.failure.backend = members_[seat].seat.spec.name;
  return answer;
}

Hearing Panel::hear(Judge& judge, const Terms& terms, const RunningBackend& party,
                    const Answer& own, Quorum quorum) {
  using Outcome = Hearing::Outcome;
  // An optimiser that makes a model unsupported has a bug, and only its own kin can show that.
  bool is_unsupported = !own.values && own.failure.verdict == Verdict::Unsupported;
  if (is_unsupported && party.backend->optimizers().empty()) return {Outcome::Unsupported};
  Terms plain = terms;
  plain.allows_rewrites = false;
  Terms among_witnesses = plain;
  among_witnesses.backend.storage = {};

  Hearing hearing{Outcome::Unheard};
  std::vector<std::pair<std::string, HostValues>> against;
  bool is_refused = false;
  for (size_t seat = 0; seat < size(); ++seat) {
    const std::optional<Answer> answer = ask(seat, judge.subject());
    if (!answer) continue;
    const std::string& name = members_[seat].seat.spec.name;
    const bool is_own_kin = is_kin(seat, party.report.spec) && quorum != Quorum::Unanimity;
    if (is_unsupported && !is_cpu(members_[seat].seat)) {
      if (!answer->values || !is_own_kin) return {Outcome::Unsupported};
      is_unsupported = false;
    }
    if (!answer->values) {
      hearing.excuse = answer->failure;
      if (quorum == Quorum::Unanimity)
        return {.outcome = Outcome::Unheard, .excuse = hearing.excuse};
      // A model that a witness refuses may be invalid in a way that no checker sees. And a backend
      // may crash only because it hands the model on to the runtime that the witness is.
      is_refused |= answer->failure.verdict == Verdict::Error ||
                    (!own.values && answer->failure.verdict == own.failure.verdict && !is_own_kin);
      continue;
    }
    const HostValues& want = *answer->values;
    const Judgement judgement = own.values ? judge.decide(*own.values, want, plain) : Judgement();
    if (own.values && judgement.matches()) {
      // A provider falls back on the very kernels that this witness runs.
      if (is_own_kin || (own.fell_back && is_onnxruntime(members_[seat].seat.spec.spec) &&
                         is_onnxruntime(party.report.spec.spec)))
        continue;
      hearing = {
          against.empty() ? Outcome::Confirmed : Outcome::Supported, want, judgement, {name}};
      if (quorum == Quorum::FirstAgreement || (quorum == Quorum::Majority && against.empty()))
        return hearing;
      continue;
    }
    if (quorum == Quorum::Unanimity) return {Outcome::Disputed, want, judgement, {name}};
    for (const auto& [earlier, values] : against) {
      if (!judge.decide(want, values, among_witnesses).values_match()) continue;
      return {is_refused && quorum != Quorum::Majority ? Outcome::Refused : Outcome::Convicted,
              want,
              own.values ? judge.decide(*own.values, want, terms) : Judgement(),
              {earlier, name}};
    }
    if (hearing.outcome == Outcome::Unheard) hearing = {Outcome::Disputed, want, judgement, {name}};
    against.emplace_back(name, want);
  }
  if (is_unsupported) return {Outcome::Unsupported};
  if (is_refused && !own.values) hearing.outcome = Outcome::Refused;
  return hearing;
}

}  // namespace parity
