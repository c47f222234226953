#include "commands/hunt/instability.h"
#include "diagnosis/recurrence.h"

namespace parity {
std::string Sequence::text() const {
  std::string own = runs > 1 ? str("run ", runs, " of this model") : "this model";
  if (before.empty()) return own;
  return str(own, " after ", before.size() == 1 ? "another one" : str(before.size(), " others"));
}

Rerunner::Rerunner(const Ruling& failure, Terms terms,
                   std::function<std::unique_ptr<Backend>()> start)
    : judge_(failure.part), terms_(std::move(terms)), start_(std::move(start)) {
  terms_.allows_rewrites = false;
}

bool Rerunner::fails_on(Backend& backend) {
  const Answer answer = answer_of(backend, judge_.subject());
  return !answer.values ||
         !judge_.decide(*answer.values, judge_.subject().wanted(), terms_).matches();
}

bool Rerunner::fails_after(const std::vector<Part>& before) {
  const std::unique_ptr<Backend> backend = start_();
  for (const Part& other : before) answer_of(*backend, other);
  return fails_on(*backend);
}

bool Rerunner::is_steady() { return fails_after({}); }

Sequence Rerunner::find_sequence(const std::deque<Part>& history) {
  const auto models_at = [&](const std::vector<size_t>& positions) {
    std::vector<Part> models;
    models.reserve(positions.size());
    for (const size_t position : positions) models.push_back(history[position]);
    return models;
  };
  const Recurrence found = find_recurrence(
      {history.size(),
       [&](const std::vector<size_t>& before) { return fails_after(models_at(before)); },
       [&](int most) -> std::optional<int> {
         const std::unique_ptr<Backend> backend = start_();
         for (int run = 1; run <= most; ++run) {
           if (fails_on(*backend)) return run;
         }
         return std::nullopt;
       }});
  return {found.cause, models_at(found.before), found.runs, found.comes_back};
}

}  // namespace parity
