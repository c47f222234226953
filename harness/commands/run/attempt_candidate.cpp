#include "commands/run/attempt_candidate.h"

#include "report/telling.h"

namespace parity {
namespace {

// A case made of some varied sets, with all that an attempt at it refers to.
struct Rehearing {
  Case test;
  std::optional<Proceedings> proceedings;
  std::optional<Attempt> reference;
  std::optional<Attempt> own;
};

}  // namespace

AttemptCandidate::AttemptCandidate(Proceedings& proceedings, Attempt& attempt, Result blank,
                                   std::function<void(const Result&)> on_run)
    : proceedings_(proceedings),
      attempt_(attempt),
      blank_(std::move(blank)),
      on_run_(std::move(on_run)) {
  if (const Attempt* reference = attempt.independent_reference())
    reference_.emplace(reference->running(), model_, reference->outputs());
}

std::unique_ptr<Session> AttemptCandidate::open(const SharedBuffers& shared) {
  Model model = model_;
  model.shared_buffers = shared;
  return attempt_.running().backend->prepare(model);
}

void AttemptCandidate::before_run(const std::string& set) {
  Result so_far = blank_;
  so_far.trigger = {.wrong = set};
  on_run_(so_far);
}

void AttemptCandidate::before_own_work() {
  Result standing = attempt_.result;
  set_unverified(Doubt::WideBounds,
                 "it is right on its first inputs, and the others could not be judged", standing);
  proceedings_.stand(standing);
  proceedings_.access.on_run();
}

const HostValues* AttemptCandidate::wanted(const Variation& set) {
  proceedings_.access.on_run();
  return reference_->outputs(set);
}

std::optional<HostValues> AttemptCandidate::exact(const Variation& set) {
  // Another reference may be further off than rounding explains.
  if (!attempt_.independent_reference()->running().runs_our_ops()) return std::nullopt;
  try {
    return Judge({model_, set.data.inputs}, &proceedings_.access).truth();
  } catch (const Error&) {
    return std::nullopt;
  }
}

void AttemptCandidate::forget(const Variation& set) {
  if (reference_) reference_->forget(set);
  judges_.erase(&set);
}

Names AttemptCandidate::wanted_names() const { return Part{model_}.output_names(); }

// `cpu` takes some shapes that the spec does not allow, and a runtime may state limits of its own.
bool AttemptCandidate::is_refused_elsewhere(const Variation& set) {
  if (attempt_.running().runs_our_ops() ||
      !attempt_.independent_reference()->running().runs_our_ops())
    return false;
  Panel& panel = proceedings_.panel;
  for (size_t seat = 0; seat < panel.size(); ++seat) {
    proceedings_.access.on_run();
    const RunningBackend* witness = panel.witness(seat);
    if (witness != nullptr && !witness->runs_our_ops() &&
        answer_of(*witness->backend, {model_, set.data.inputs}).values)
      return false;
  }
  return true;
}

Terms AttemptCandidate::terms_for_varied_sets() const {
  Terms terms = attempt_.terms();
  terms.accuracy.is_stored = terms.has_given_outputs = false;
  terms.has_drawn_inputs = true;
  terms.reference = attempt_.independent_reference()->running().side();
  return terms;
}

Retrial AttemptCandidate::judge(const std::vector<VariedRun>& runs) {
  const Terms terms = terms_for_varied_sets();
  const auto again = std::make_shared<Rehearing>();
  again->test = {.model = model_, .accuracy = terms.accuracy};
  std::vector<Answer> answers;
  std::vector<Answer> wants;
  for (const auto& [set, answer] : runs) {
    again->test.data_sets.push_back(
        {.name = set->data.name, .inputs = set->data.inputs, .padding = set->data.padding});
    answers.push_back(answer);
    wants.push_back({*wanted(*set)});
  }
  Proceedings& proceedings =
      again->proceedings.emplace(again->test, proceedings_.panel, proceedings_.depth);
  proceedings.access = proceedings_.access;
  const Attempt& first_reference = *attempt_.independent_reference();
  Terms theirs = first_reference.terms();
  theirs.accuracy = terms.accuracy;
  Attempt& reference = again->reference.emplace(proceedings, first_reference.running(),
                                                Result{.backend = first_reference.result.backend},
                                                theirs, nullptr, Kinship::Itself);
  reference.is_volunteer = first_reference.is_volunteer;
  reference.adopt(wants);
  Attempt& own = again->own.emplace(proceedings, attempt_.running(), blank_, terms, &reference,
                                    Kinship::Other);
  own.result.tolerance = attempt_.result.tolerance;
  own.adopt(answers);
  own.judge(true);
  before_own_work();

  Result result = own.result;
  if (result.ran_well() || own.blames_reference()) result = {.verdict = Verdict::Pass};
  if (own.result.verdict == Verdict::Pass)
    std::tie(result.message, result.resolution) =
        std::tie(own.result.message, own.result.resolution);
  if (own.blames_reference())
    result.warnings.push_back(str("at ", runs.front().set->data.name,
                                  " every node is right, and the reference's are not"));
  return {result, [this, again] {
            repros = again->own->investigate();
            return again->own->result;
          }};
}

Judgement AttemptCandidate::judge_repeat(const Variation& set, const HostValues& later,
                                         const HostValues& good) {
  Judge& judge =
      set.own_position
          ? proceedings_.judges[*set.own_position]
          : judges_.try_emplace(&set, Part{model_, set.data.inputs}, &proceedings_.access)
                .first->second;
  Terms terms = attempt_.terms();
  terms.padding = set.data.padding;
  // The expected outputs say what is right, wherever the good run meets them.
  const std::optional<HostValues>& expected = set.data.expected;
  if (expected && judge.decide(good, *expected, terms).values_match())
    return judge.decide(later, *expected, terms);
  terms.reference = terms.backend;
  terms.accuracy.is_stored = false;
  return judge.decide(later, good, terms);
}

}  // namespace parity
