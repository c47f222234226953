#include "commands/run/generation.h"

#include "commands/run/one_pass.h"
#include "commands/run/step_judge.h"
#include "draw/inputs/budgets.h"
#include "judge/judge.h"
#include "judge/non_finite.h"
#include "judge/numbers.h"
#include "report/telling.h"

namespace parity {
namespace {

OutputLookup lookup_in(const Names& names, const HostValues& values) {
  return [&](const std::string& name) -> const HostTensor* {
    const size_t i = std::ranges::find(names, name) - names.begin();
    return i < values.size() && values[i].is_tensor() ? &values[i].tensor() : nullptr;
  };
}

const HostTensor& input_of(const Step& step, const std::string& name) {
  return std::ranges::find(step.set.data.inputs, name, &Feed::name)->value.tensor();
}

// Whether `after` is `before` with more along the axis.
bool extends(const HostTensor& after, const HostTensor& before, int64_t axis) {
  const Shape& shape = before.shape();
  if (before.size() == 0 || after.shape().size() != shape.size() || after.size() < before.size() ||
      with_dim(after.shape(), axis, shape[axis]) != shape)
    return false;
  const HostTensor own = after.stored_as(before.storage());
  const int64_t lines = element_count(sub_shape(shape, 0, axis));
  const size_t kept = before.bytes().size() / lines;
  for (int64_t line = 0; line < lines; ++line) {
    if (!std::ranges::equal(before.bytes().subspan(line * kept, kept),
                            own.bytes().subspan(line * (own.bytes().size() / lines), kept)))
      return false;
  }
  return true;
}

class Generator {
 public:
  Generator(Candidate& candidate, const FirstRuns& first, const GenerationChoices& choices,
            const StepPorts& ports, Result& result)
      : candidate_(candidate), first_(first), choices_(choices), ports_(ports), result_(result) {}

  void run() {
    const Scripts scripts = choose_scripts(first_.test, ports_, choices_.explorer, choices_.varies);
    for (const std::vector<Script>& group : scripts.groups) {
      const auto is_taken = [&](const Script& script) { return play(script); };
      if (!std::ranges::any_of(group, is_taken) && group.front().is_main) {
        report_.notes.push_back("no step was tried, since " + refusal_);
        if (is_asked_) set_unverified(Doubt::NoReference, report_.notes.back(), result_);
        break;
      }
      if (report_.wrong_step) break;
    }
    for (const std::string& what : scripts.unreached)
      report_.notes.push_back("never reached: " + what);
    blame_written_inputs(written_inputs_, result_);
    result_.generation = std::move(report_);
  }

 private:
  Session& session_for(const Script& script) {
    SharedBuffers shared;
    for (const StepInput& input : ports_.inputs) {
      if (script.start == Script::Start::Shared && input.role == StepRole::State &&
          input.total_axis)
        shared[input.name] = input.output;
    }
    if (session_ && shared == shared_) return *session_;
    session_.reset();
    candidate_.before_run("step 0");
    session_ = candidate_.open(shared_ = shared);
    return *session_;
  }

  // Returns whether the model takes the step. The reference goes first, so that no backend is given
  // a step past the end of a table.
  bool run_step(Step& step, const Script& script) {
    const bool has_reference = candidate_.has_reference();
    const HostValues* want = has_reference ? candidate_.wanted(step.set) : nullptr;
    refusal_ = "the reference does not run " + step.set.data.name;
    if (has_reference && want == nullptr) return false;
    refusal_ = "the reference's outputs are not finite at " + step.set.data.name;
    if (has_reference && !is_finite_or_masked(*want)) return false;
    step.answer = candidate_.run(session_for(script), step.set, written_inputs_);
    candidate_.before_own_work();
    refusal_ = "the backend takes no cache with room to spare";
    if (script.start == Script::Start::Shared && step.number == 0 && !keeps_size_of_state(step))
      return false;
    if (step.answer.values) return true;
    refusal_ = str("the backend refuses ", step.set.data.name, ": ", step.answer.failure.message);
    session_.reset();
    return has_reference && candidate_.is_fair(step.set, step.answer);
  }

  // The definition lets a runtime that shares no buffers take a cache for full, and append to it.
  bool keeps_size_of_state(const Step& step) const {
    if (!step.answer.values) return step.answer.failure.verdict == Verdict::Crash;
    const HostValues got = candidate_.comparable(*step.answer.values);
    return std::ranges::all_of(shared_, [&](const auto& link) {
      const HostTensor* present = lookup_in(names_, got)(link.second);
      return present != nullptr && present->shape() == input_of(step, link.first).shape();
    });
  }

  // Rounding may hide a small change to what a cache held, and the reference only copies that.
  bool changes_its_past(const Step& step, const HostValues& got) {
    const OutputLookup own = lookup_in(names_, got);
    const OutputLookup theirs = lookup_in(names_, *candidate_.wanted(step.set));
    const auto is_changed = [&](const StepInput& input) {
      if (input.role != StepRole::State || !input.total_axis || own(input.output) == nullptr)
        return false;
      const HostTensor& past = input_of(step, input.name);
      return !extends(*own(input.output), past, *input.total_axis) &&
             extends(*theirs(input.output), past, *input.total_axis);
    };
    return !has_seen_changed_past_ &&
           (has_seen_changed_past_ = std::ranges::any_of(ports_.inputs, is_changed));
  }

  // The outputs that choose the tokens.
  HostValues lead(const Conversation& conversation, const Step& step, const HostValues& got,
                  std::optional<Feeds>& state) {
    if (!candidate_.has_reference()) return got;
    const HostValues* want = candidate_.wanted(step.set);
    if (!state) return *want;
    const Variation own{.data = conversation.inputs(*state)};
    const HostValues* on_own_state = step.number > 0 ? candidate_.wanted(own) : nullptr;
    HostValues outputs = on_own_state != nullptr ? *on_own_state : *want;
    candidate_.forget(own);
    state = conversation.state_after(*state, lookup_in(names_, outputs));
    const HostTensor* ours = lookup_in(names_, got)(ports_.logits);
    const HostTensor* theirs = lookup_in(names_, outputs)(ports_.logits);
    for (size_t row = 0;
         ours != nullptr && ours->shape() == theirs->shape() && row < conversation.rows().size();
         ++row) {
      const int64_t tokens = conversation.fresh_tokens();
      if (const auto logits = conversation.at_token(*ours, tokens, row))
        choices_.on_logits(step.number, *logits,
                           conversation.at_token(*theirs, tokens, row).value());
    }
    return outputs;
  }

  // Returns whether the model takes the script.
  bool play(const Script& script) {
    Conversation conversation(ports_, script);
    Feeds state = conversation.first_state();
    std::optional<Feeds> reference_state;
    if (script.is_main && choices_.on_logits && !ports_.logits.empty()) reference_state = state;
    std::optional<OnePassCheck> one_pass;
    if (script.is_main && !choices_.on_logits && ports_.suits_one_pass) one_pass.emplace(ports_);
    while (true) {
      Step& step = judge_.add(conversation.inputs(state), conversation.step());
      if (!run_step(step, script)) {
        if (step.number == 0) return false;
        if (script.is_main) report_.notes.push_back("the steps end early, since " + refusal_);
        break;
      }
      note_step(script, conversation);
      const HostValues got =
          step.answer.values ? candidate_.comparable(*step.answer.values) : HostValues();
      if (is_judging() && judge_.fails(!got.empty() && changes_its_past(step, got)))
        take_wrong_step();
      // A conversion's divergence is worth knowing after a fault too.
      if (got.empty() || (report_.wrong_step && !reference_state)) return true;
      const HostValues leading = lead(conversation, step, got, reference_state);
      const bool is_last = step.number == script.steps;
      if (one_pass) one_pass->add(conversation, names_, got);
      if (one_pass && (is_last || one_pass->is_full())) {
        if (is_judging() && looks_closer() && judge_.fails_closer_look()) take_wrong_step();
        if (!report_.wrong_step) hold_to_one_pass(script, conversation, *one_pass);
        if (report_.wrong_step) return true;
        one_pass.reset();
      }
      if (is_last) break;
      try {
        state = conversation.state_after(state, lookup_in(names_, got));
      } catch (const Error& error) {
        report_.notes.push_back(str("the steps end early, since ", error.what()));
        break;
      }
      conversation.advance(lookup_in(names_, leading)(ports_.logits));
    }
    if (is_judging() && (script.is_main ? looks_closer() : is_small_) && judge_.fails_closer_look())
      take_wrong_step();
    return true;
  }

  bool is_judging() const { return candidate_.has_reference() && !report_.wrong_step; }
  bool looks_closer() const { return is_asked_ || is_small_; }

  void note_step(const Script& script, const Conversation& conversation) {
    const int64_t step = conversation.step();
    if (!script.is_main) {
      if (step == 0) report_.others.push_back(script.name);
      return;
    }
    report_.steps = step;
    if (!ports_.has(StepRole::Ids)) return;
    const Ints rows = conversation.rows();
    report_.tokens.resize(script.prompts.size());
    for (size_t row = 0; row < rows.size(); ++row) {
      const Ints& all = conversation.tokens_of(row);
      const auto prompt = std::ssize(script.prompts[rows[row]]);
      if (step == 0) report_.prompt_lengths.push_back(prompt);
      report_.tokens[rows[row]].assign(all.begin() + std::min(prompt, std::ssize(all)), all.end());
    }
  }

  // A step says more than made-up state does, and the prompt alone says no more.
  void take_wrong_step() {
    const Step& step = judge_.wrong_step();
    report_.wrong_step = step.number;
    const bool is_made_up =
        first_.test.is_bare() && !first_.test.accuracy.is_stored && !choices_.on_logits;
    const std::optional<Tried> tried = result_.tried;
    if (!result_.ran_well() && !(is_made_up && step.number > 0)) {
      add_why(str("on its own state it first goes wrong at ", step.set.data.name), result_);
      return;
    }
    session_.reset();
    judge_.blame(result_);
    result_.tried = tried;
  }

  void hold_to_one_pass(const Script& script, const Conversation& conversation,
                        const OnePassCheck& check) {
    Step& whole = judge_.add(conversation.one_pass(), 0);
    if (!run_step(whole, script)) {
      report_.notes.push_back("the steps were not held to one pass, since " + refusal_);
      return;
    }
    if (is_judging() && judge_.fails(false)) return take_wrong_step();
    if (!whole.answer.values) return;
    const double usual =
        std::max(kGrowthThatRaisesDoubt * judge_.usual_error(), kLeastErrorInDoubt);
    const auto [wrong_step, judgement, excuse] =
        check.judge(conversation, candidate_, {&whole.set, whole.answer}, usual);
    report_.equals_one_pass = !wrong_step && excuse.empty();
    if (!excuse.empty())
      report_.notes.push_back("the steps were not held to one pass, since " + excuse);
    if (!wrong_step) return;
    const std::string when =
        str("step ", *wrong_step, " differs from one pass over the same tokens");
    const std::string why = candidate_.has_reference()
                                ? "the reference agrees with both runs, so the fault is the model's"
                                : "";
    if (!result_.ran_well() || (!choices_.is_model_under_test && candidate_.has_reference())) {
      report_.notes.push_back(str(when, ": ", sentence(judgement), why.empty() ? "" : "; ", why));
      return;
    }
    report_.wrong_step = wrong_step;
    result_.verdict = Verdict::Pass;
    record(judgement, result_, when);
    result_.cause = Cause::Stepwise;
    add_why(why, result_);
    result_.resolution.reset();
  }

  Candidate& candidate_;
  const FirstRuns& first_;
  const GenerationChoices& choices_;
  const StepPorts& ports_;
  Result& result_;
  const Names names_ = candidate_.wanted_names();
  const bool is_asked_ = choices_.explorer.choices().steps.is_asked();
  const bool is_small_ = choices_.explorer.plain().probe.outputs &&
                         choices_.explorer.plain().probe.work.total() < budget::kRareSets / 2;
  StepJudge judge_{candidate_, first_, result_, !is_small_};
  std::unique_ptr<Session> session_;
  SharedBuffers shared_;
  Generation report_;
  Names written_inputs_;
  std::string refusal_;
  bool has_seen_changed_past_ = false;
};

}  // namespace

void try_generation(Candidate& candidate, const FirstRuns& first, const GenerationChoices& choices,
                    Result& result) {
  const StepChoices& steps = choices.explorer.choices().steps;
  if ((!steps.is_asked() && (!choices.varies || steps.count == 0)) ||
      (!result.ran_well() && result.verdict != Verdict::Mismatch))
    return;
  const std::optional<StepPorts> ports = find_step_ports(first.test, choices.explorer);
  if (ports) Generator(candidate, first, choices, *ports, result).run();
}

}  // namespace parity
