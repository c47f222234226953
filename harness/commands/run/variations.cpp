#include "commands/run/variations.h"

#include "cases/seeded_inputs.h"
#include "commands/run/history.h"
#include "commands/run/screen.h"
#include "commands/run/smallest_change.h"
#include "draw/inputs/budgets.h"
#include "judge/elements/closeness.h"
#include "judge/numbers.h"
#include "report/telling.h"

namespace parity {
namespace {

// A race of one run in ten stays away from the most once in 800 times.
constexpr double kFewestRepeatedRuns = 4;
constexpr double kMostRepeatedRuns = 64;
constexpr double kFewestNarrowingSteps = 6;
constexpr double kMostNarrowingSteps = 48;

TriedSet describe(const Case& test, const DataSet& data, bool is_traced) {
  TriedSet set{
      .name = data.name, .dims = dims_in(test.model.proto->graph(), data), .is_traced = is_traced};
  for (const auto& [name, value] : data.inputs) {
    if (value.is_tensor()) set.shapes[name] = value.tensor().shape();
  }
  return set;
}

class VariationJudge {
 public:
  VariationJudge(Candidate& candidate, const FirstRuns& first, const VariationChoices& choices,
                 Result& result)
      : candidate_(candidate),
        first_(first),
        choices_(choices),
        result_(result),
        tried_(tried_alone(first)) {
    for (const DataSet& data : first.test.data_sets) {
      const HostValues& outputs = first.outputs[own_sets_.size()];
      history_.add_earlier(
          own_sets_.emplace_back(Variation{.data = data, .own_position = own_sets_.size()}),
          outputs);
    }
  }

  void run() {
    const bool has_failed = !result_.ran_well();
    if (choices_.varies && !has_failed && candidate_.has_reference())
      found_ = &explorer_->explore();
    run_history();
    if (!history_.blame_strays(result_)) has_failed ? explain_own_failure() : judge_variations();
    blame_written_inputs(history_.written_inputs(), result_);
    if (explorer_ != nullptr) tell_what_was_tried();
  }

 private:
  double plain_work() const { return std::max(explorer_->plain().probe.work.total(), 1.0); }

  bool is_too_wild(const Variation& set) const {
    return set.recipe.is_wild() && (!choices_.allows_wild ||
                                    (choices_.works_in_float16 && !set.probe.large_floats.empty()));
  }

  // Each set comes after a larger one and after a smaller one, where the model is small.
  void run_history() {
    std::vector<const Variation*> order;
    for (int round = 0; round < choices_.rounds; ++round) {
      for (const Variation& set : own_sets_) order.push_back(&set);
    }
    if (!choices_.varies) return history_.run(order, 0);
    std::vector<const Variation*> way_back{&own_sets_.back()};
    double left = budget::kRareSets;
    for (size_t i = 0; found_ != nullptr && i < found_->sets.size(); ++i) {
      if (is_too_wild(found_->sets[i])) continue;
      order.push_back(&found_->sets[i]);
      left -= order.back()->probe.work.total();
      if (left > 0) way_back.push_back(order.back());
    }
    order.insert(order.end(), way_back.rbegin(), way_back.rend());
    history_.run(order, static_cast<int>(std::clamp(budget::kRepeats / plain_work(),
                                                    kFewestRepeatedRuns, kMostRepeatedRuns)));
  }

  // Where the user chose several sizes, one of them may be right.
  void explain_own_failure() {
    const Variation& failed = own_sets_[first_.failed_set];
    if (history_.blame_earlier_runs(failed, result_) || explorer_ == nullptr) return;
    if (const auto batch = explorer_->wrongly_mixed_dim(failed.data))
      add_why(str("the model's rows along ", *batch,
                  " change each other, and the expected outputs keep them apart"),
              result_);
    if (!candidate_.has_reference()) return;
    const auto is_drawn = [](const Variation& set) {
      return !set.data.expected && set.data.given_outputs.empty();
    };
    const auto differs = [&](const TriedSet& set) { return set.dims != tried_.sets.front().dims; };
    if (!std::ranges::all_of(own_sets_, is_drawn) || std::ranges::none_of(tried_.sets, differs) ||
        candidate_.judge({run_of(own_sets_.front())}).fails())
      return;
    for (size_t i = 1; i < own_sets_.size(); ++i) {
      if (!differs(tried_.sets[i])) continue;
      const Retrial alone = candidate_.judge({run_of(own_sets_[i])});
      if (!alone.fails()) continue;
      Names right;
      Names wrong;
      for (const auto& [name, size] : tried_.sets[i].dims) {
        if (size == tried_.sets.front().dims[name]) continue;
        right.push_back(str(name, '=', tried_.sets.front().dims[name]));
        wrong.push_back(str(name, '=', size));
      }
      return take_failure(alone, {joined(right, " "), joined(wrong, " ")}, result_);
    }
  }

  VariedRun run_of(const Variation& set) const { return {&set, *history_.first_answer(set)}; }

  void judge_variations() {
    if (found_ == nullptr) return;
    screen_.is_model_large = plain_work() > budget::kSearch;
    std::vector<VariedRun> traced;
    std::vector<std::pair<const Variation*, Screen::Distances>> others;
    for (const Variation& set : found_->sets) {
      const Answer* answer = history_.first_answer(set);
      if (answer == nullptr) continue;
      if (!candidate_.is_fair(set, *answer)) {
        note_refusal(set, *answer);
        continue;
      }
      // Random outputs cannot tell which of a large model's sets are worth a trace.
      if (answer->values && !set.is_traced && screen_.is_model_large &&
          result_.doubt == Doubt::Random)
        continue;
      compared_.push_back(&set);
      if (!answer->values && fails_alone(set)) return;
      if (!answer->values) continue;
      if (set.is_traced) {
        traced.push_back(run_of(set));
      } else {
        others.emplace_back(&set, screen_.distances(set, *answer->values));
      }
    }
    for (const Variation& set : own_sets_) {
      if (candidate_.wanted(set) != nullptr)
        screen_.calibrate(set, *history_.first_answer(set)->values);
    }
    if (!traced.empty() && fails_together(traced)) return;
    while (!others.empty()) {
      const auto worst = std::ranges::max_element(
          others, {}, [&](const auto& own) { return screen_.doubt_about(*own.first, own.second); });
      if (screen_.doubts(*worst->first, worst->second) && fails_alone(*worst->first)) return;
      others.erase(worst);
    }
  }

  void note_refusal(const Variation& set, const Answer& answer) {
    if (std::exchange(has_refusal_, true)) return;
    tried_.notes.push_back(str(set.data.name, " was left out, since ",
                               answer.values
                                   ? "the reference does not run it"
                                   : "the backend refuses it: " + answer.failure.message));
  }

  // The first inputs may all give one result, as zeros and ones do in a division.
  void lift_doubt(const Variation& set, const Result& own) {
    const std::vector<HostValues> wanted{*candidate_.wanted(own_sets_.front()),
                                         *candidate_.wanted(set)};
    if (closeness(HostValue::of_sequence(wanted[1]), HostValue::of_sequence(wanted[0]))
            .relative_error() < kCoarsestResolution)
      return;
    result_.verdict = Verdict::Pass;
    result_.doubt.reset();
    result_.resolution = own.resolution;
    retell(own, result_);
  }

  void take_match(const Variation& set, const Result& own) {
    if (!history_.first_answer(set)->values) return;
    judged_.insert(&set);
    if (result_.doubt == Doubt::Insensitive && own.resolution && set.recipe.dims.empty())
      lift_doubt(set, own);
    screen_.calibrate(set, *history_.first_answer(set)->values);
    for (const std::string& warning : own.warnings) warn_once(warning, result_);
    if (own.tried && !std::exchange(has_excuse_, true))
      tried_.notes.push_back(own.tried->notes.front());
  }

  bool fails_together(std::vector<VariedRun> runs) {
    if (runs.size() == 1) return fails_alone(*runs.front().set);
    const Retrial together = candidate_.judge(runs);
    if (!together.fails()) {
      for (const VariedRun& run : runs) take_match(*run.set, together.result);
      return false;
    }
    std::ranges::stable_sort(runs, {},
                             [](const VariedRun& run) { return run.set->recipe.is_wild(); });
    return std::ranges::any_of(runs, [&](const VariedRun& run) { return fails_alone(*run.set); });
  }

  bool fails_alone(const Variation& set) {
    const VariedRun run = run_of(set);
    const Retrial alone = candidate_.judge({run});
    if (!alone.fails()) {
      take_match(set, alone.result);
      return false;
    }
    if (!history_.blame_earlier_runs(set, result_)) narrow_down(run, alone);
    return true;
  }

  // Where the outputs show the fault they can tell each step, and only the last needs a verdict.
  void narrow_down(const VariedRun& failed, Retrial verdict) {
    const Answer& answer = failed.answer;
    const bool shows =
        !answer.values ||
        screen_.doubt_about(*failed.set, screen_.distances(*failed.set, *answer.values)) > 1;
    const double affordable = budget::kNarrowingDown / failed.set->probe.work.total();
    double left = std::clamp(shows ? affordable * kMostNarrowingSteps : affordable,
                             kFewestNarrowingSteps, kMostNarrowingSteps);
    if (verdict.result.verdict == Verdict::Timeout) left = 0;
    std::optional<VariedRun> last;
    const auto fails = [&](const Recipe& recipe) -> std::optional<bool> {
      if (--left < 0) return std::nullopt;
      const Variation& set = narrowed_.emplace_back(explorer_->attempt(recipe));
      if (!set.probe.is_accepted() || is_too_wild(set)) return std::nullopt;
      VariedRun run{&set, history_.run_afresh(set)};
      if (!candidate_.is_fair(set, run.answer)) return std::nullopt;
      const std::optional<HostValues>& values = run.answer.values;
      if (values.has_value() != answer.values.has_value() && !values) return std::nullopt;
      const bool is_in_doubt =
          !values || !shows || screen_.doubt_about(set, screen_.distances(set, *values)) > 1;
      const bool needs_verdict =
          values && (!shows || !answer.values || affordable >= kMostNarrowingSteps);
      if (!is_in_doubt || (needs_verdict && !candidate_.judge({run}).fails())) return false;
      if (values.has_value() != answer.values.has_value()) return std::nullopt;
      last = std::move(run);
      return true;
    };
    SmallestChange change = smallest_change(*explorer_, failed.set->recipe, fails);
    if (last && last->set->recipe == change.wrong) {
      Retrial smallest = candidate_.judge({*last});
      if (smallest.fails()) {
        verdict = std::move(smallest);
      } else {
        change = {{}, failed.set->recipe};
      }
    } else if (change.wrong != failed.set->recipe) {
      change = {{}, failed.set->recipe};
    }
    take_failure(verdict,
                 {joined(explorer_->settings(change.right, change.wrong), " "),
                  joined(explorer_->settings(change.wrong, change.right), " ")},
                 result_);
  }

  void tell_what_was_tried() {
    tried_.runs = history_.runs();
    for (const Variation* set : compared_) {
      TriedSet own = describe(first_.test, set->data, judged_.contains(set));
      Recipe values = set->recipe;
      values.dims.clear();
      values.first_lookup.reset();
      own.values = explorer_->settings(values);
      TriedSet& last = tried_.sets.back();
      if (last.name == own.name && last.is_traced == own.is_traced && !own.is_traced) {
        ++last.count;
      } else {
        tried_.sets.push_back(std::move(own));
      }
    }
    if (choices_.varies && result_.ran_well()) tried_.reach = explorer_->reach(compared_);
    if (found_ != nullptr) std::ranges::copy(found_->notes, std::back_inserter(tried_.notes));
    if (found_ != nullptr && !found_->mixed_dim.empty())
      tried_.notes.push_back(
          str("the model's rows along ", found_->mixed_dim, " change each other"));
    result_.tried = std::move(tried_);
  }

  Candidate& candidate_;
  const FirstRuns& first_;
  const VariationChoices& choices_;
  Explorer* explorer_ = choices_.explorer;
  Result& result_;
  Tried tried_;
  History history_{candidate_};
  const Exploration* found_ = nullptr;
  std::deque<Variation> own_sets_;
  std::deque<Variation> narrowed_;
  std::vector<const Variation*> compared_;
  std::set<const Variation*> judged_;
  Screen screen_{candidate_, result_.resolution};
  bool has_refusal_ = false;
  bool has_excuse_ = false;
};

}  // namespace

void try_variations(Candidate& candidate, const FirstRuns& first, const VariationChoices& choices,
                    Result& result) {
  if (choices.varies || choices.rounds > 1)
    return VariationJudge(candidate, first, choices, result).run();
  if (choices.explorer != nullptr) result.tried = tried_alone(first);
}

Tried tried_alone(const FirstRuns& first) {
  Tried tried{.runs = std::ssize(first.test.data_sets)};
  for (const DataSet& data : first.test.data_sets)
    tried.sets.push_back(describe(first.test, data, first.are_traced));
  return tried;
}

}  // namespace parity
