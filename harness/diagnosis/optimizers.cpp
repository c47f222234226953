#include "diagnosis/optimizers.h"
#include "execution/running.h"

namespace parity {

std::vector<std::string> bisect_optimizers(const std::vector<std::string>& optimizers,
                                           const IsCured& is_cured) {
  std::vector<std::string> culprits;
  if (optimizers.empty() || !is_cured(optimizers)) return culprits;
  // With the culprits off, it passes when only the first `sound` passes may run.
  size_t sound = 0;
  do {
    size_t faulty = optimizers.size();
    while (faulty - sound > 1) {
      const size_t middle = (sound + faulty) / 2;
      std::vector<std::string> disabled = culprits;
      disabled.insert(disabled.end(), optimizers.begin() + middle, optimizers.end());
      (is_cured(disabled) ? sound : faulty) = middle;
    }
    culprits.push_back(optimizers[sound++]);
  } while (sound < optimizers.size() && !is_cured(culprits));
  return culprits;
}

IsCured cure_test(Backend& backend, Judge& judge, HostValues want, Terms terms,
                  std::function<void()> on_run) {
  terms.allows_rewrites = false;
  return [&backend, &judge, want = std::move(want), terms = std::move(terms),
          on_run = std::move(on_run)](const std::vector<std::string>& disabled) {
    on_run();
    Part part{judge.subject().model, judge.subject().feeds};
    part.model.disabled_optimizers = disabled;
    const Answer answer = answer_of(backend, part);
    return answer.values &&
           (want.empty() || judge.decide(*answer.values, want, terms).values_match());
  };
}

std::vector<std::string> needed_optimizers(const std::vector<std::string>& optimizers,
                                           const IsCured& is_cured) {
  if (optimizers.empty() || !is_cured(optimizers)) return {};
  if (optimizers.size() == 1) return optimizers;
  const auto middle = optimizers.begin() + std::ssize(optimizers) / 2;
  std::vector<std::string> needed = needed_optimizers({optimizers.begin(), middle}, is_cured);
  for (std::string& name : needed_optimizers({middle, optimizers.end()}, is_cured))
    needed.push_back(std::move(name));
  return needed;
}

std::vector<std::string> optimizers_at_fault(Backend& backend, const IsCured& is_cured) {
  const std::vector<std::string> optimizers = backend.optimizers();
  // A node that is wrong alone may not show in the outputs.
  if (optimizers.empty() || is_cured({})) return {};
  return bisect_optimizers(optimizers, is_cured);
}

}  // namespace parity
