#include "commands/run/history.h"

#include <cfloat>
#include "diagnosis/recurrence.h"
#include "execution/failure.h"
#include "judge/judge.h"
#include "report/telling.h"

namespace parity {
namespace {

// A slow backend gets fewer repeats, and never fewer than these.
constexpr Seconds kLongestRepeating{2};
constexpr int kFewestRepeats = 2;
constexpr size_t kMostNamedRuns = 3;

bool has_ended(const Answer& answer) {
  return !answer.values &&
         (answer.failure.verdict == Verdict::Crash || answer.failure.verdict == Verdict::Timeout);
}

double gap_between(const HostValues& a, const HostValues& b) {
  return largest_gap(HostValue::of_sequence(a), HostValue::of_sequence(b));
}

std::string recurrence_text(const Recurrence& found, const Names& sequence, int64_t number) {
  if (!found.comes_back) return str("failed once, as run ", number, " of the model");
  if (found.before.empty()) {
    return str(found.cause == Cause::LeakedState ? "always fails" : "has failed", " as run ",
               found.runs, " of these inputs in a new session");
  }
  const Names before(sequence.begin(), sequence.end() - 1);
  return "always fails in a new session after " + (before.size() > kMostNamedRuns
                                                       ? str(before.size(), " other runs")
                                                       : joined(before, ", then "));
}

}  // namespace

void History::add_earlier(const Variation& set, HostValues outputs) {
  distinct_.push_back(&set);
  records_[&set].first = {
      {std::move(outputs)}, static_cast<size_t>(earlier_runs_), earlier_runs_ + 1};
  ++earlier_runs_;
}

Answer History::run_on(Session& session, const Variation& set) {
  return candidate_.run(session, set, written_inputs_);
}

// Returns whether the session can go on.
bool History::note(const Variation& set, Answer answer) {
  const bool goes_on = !has_ended(answer);
  order_.push_back(&set);
  Sighted seen{std::move(answer), order_.size() - 1, runs()};
  const auto [entry, is_new] = records_.try_emplace(&set);
  Record& record = entry->second;
  if (is_new) {
    distinct_.push_back(&set);
    record.first = std::move(seen);
    return goes_on;
  }
  const std::optional<HostValues>& first = record.first.answer.values;
  const std::optional<HostValues>& later = seen.answer.values;
  if (first && later ? are_identical(*later, *first) : !first && !later) return goes_on;
  const double gap = first && later ? gap_between(*later, *first) : INFINITY;
  if (!record.stray || gap > record.gap)
    std::tie(record.stray, record.gap) = std::pair(std::move(seen), gap);
  return goes_on;
}

void History::run(const std::vector<const Variation*>& sets, int repeats) {
  candidate_.before_run(sets.front()->data.name);
  const std::unique_ptr<Session> session = candidate_.open({});
  bool goes_on = true;
  for (const Variation* set : sets) goes_on = goes_on && note(*set, run_on(*session, *set));
  const Clock::time_point end = deadline_after(kLongestRepeating);
  for (int i = 0; goes_on && i < repeats && (i < kFewestRepeats || Clock::now() < end); ++i)
    goes_on = note(*sets.front(), run_on(*session, *sets.front()));
  candidate_.before_own_work();
}

Answer History::run_afresh(const Variation& set, const std::vector<const Variation*>& before) {
  Answer answer;
  try {
    candidate_.before_run(set.data.name);
    const std::unique_ptr<Session> session = candidate_.open({});
    for (const Variation* other : before) run_on(*session, *other);
    answer = run_on(*session, set);
  } catch (const std::exception& error) {
    record_failure(error, answer.failure);
  }
  candidate_.before_own_work();
  return answer;
}

const Answer* History::first_answer(const Variation& set) const {
  const auto record = records_.find(&set);
  return record != records_.end() ? &record->second.first.answer : nullptr;
}

double History::distance_from_wanted(const Variation& set, const Answer& answer) {
  if (!answer.values) return INFINITY;
  const HostValues* want = candidate_.has_reference() ? candidate_.wanted(set) : nullptr;
  return want != nullptr
             ? std::min(gap_between(candidate_.comparable(*answer.values), *want), DBL_MAX)
             : 0;
}

bool History::blame_strays(Result& result) {
  for (const Variation* set : distinct_) {
    const auto& [first, stray, gap] = records_.at(set);
    if (!stray) continue;
    const bool is_first_bad =
        distance_from_wanted(*set, first.answer) > distance_from_wanted(*set, stray->answer);
    const Sighted& good = is_first_bad ? *stray : first;
    if (blame(*set, is_first_bad ? first : *stray, *good.answer.values, result)) return true;
  }
  return false;
}

bool History::blame_earlier_runs(const Variation& set, Result& result) {
  const Sighted& seen = records_.at(&set).first;
  if (seen.position == 0 || seen.answer.failure.verdict == Verdict::Timeout) return false;
  const Answer alone = run_afresh(set);
  if (!alone.values || (seen.answer.values && are_identical(*alone.values, *seen.answer.values)) ||
      distance_from_wanted(set, alone) > distance_from_wanted(set, seen.answer))
    return false;
  return blame(set, seen, *alone.values, result);
}

bool History::blame(const Variation& set, const Sighted& bad, const HostValues& good,
                    Result& result) {
  Result found = bad.answer.failure;
  if (bad.answer.values) {
    const Judgement judgement = candidate_.judge_repeat(set, *bad.answer.values, good);
    if (judgement.values_match()) {
      // No trace is tied to a run that strays, so its outputs must stand by themselves.
      if (set.recipe == Recipe() && result.ran_well())
        record(judgement, result, str("run ", bad.number));
      if (set.recipe == Recipe() && result.resolution)
        result.resolution = std::max(result.resolution, judgement.resolution);
      return false;
    }
    found = {.verdict = Verdict::Pass};
    record(judgement, found);
  }
  const auto is_wrong = [&](const Answer& answer) {
    return !answer.values || (!are_identical(*answer.values, good) &&
                              !candidate_.judge_repeat(set, *answer.values, good).values_match());
  };
  const auto sets_at = [&](const std::vector<size_t>& positions) {
    std::vector<const Variation*> sets;
    sets.reserve(positions.size());
    for (const size_t position : positions) sets.push_back(order_[position]);
    return sets;
  };
  const auto first_failing_repeat = [&](int most) -> std::optional<int> {
    const std::unique_ptr<Session> session = candidate_.open({});
    for (int run = 1; run <= most; ++run) {
      const Answer answer = run_on(*session, set);
      candidate_.before_own_work();
      if (is_wrong(answer)) return run;
    }
    return std::nullopt;
  };
  // Each try at a hang would cost the whole timeout.
  Recurrence again{.comes_back = false};
  if (found.verdict != Verdict::Timeout) {
    again = find_recurrence({std::min(bad.position, order_.size()),
                             [&](const std::vector<size_t>& before) {
                               return is_wrong(run_afresh(set, sets_at(before)));
                             },
                             first_failing_repeat});
  }
  std::vector<const Variation*> before = sets_at(again.before);
  before.insert(before.end(), again.runs - 1, &set);
  if (again.comes_back && again.cause == Cause::Unrepeatable &&
      always([&] { return is_wrong(run_afresh(set, before)); }))
    again.cause = Cause::LeakedState;

  result.verdict = found.verdict;
  result.cause = again.cause;
  result.doubt.reset();
  result.resolution.reset();
  result.node = found.node;
  result.differences = found.differences;
  result.error_ratio = found.error_ratio;
  std::tie(result.signal, result.output) = std::tie(found.signal, found.output);
  result.sequence.clear();
  for (const Variation* other : before) result.sequence.push_back(other->data.name);
  result.sequence.push_back(set.data.name);
  retell(found, result);
  add_when(set.data.name, result);
  add_why("it is right in other runs, and " + recurrence_text(again, result.sequence, bad.number),
          result);
  return true;
}

}  // namespace parity
