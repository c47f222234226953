#include "report/generation.h"

#include <algorithm>
#include <iomanip>

#include "report/digest.h"

namespace parity {

StepDivergence Generation::mean_divergence() const {
  StepDivergence mean{0, 0, 0};
  for (const auto& [kl, top_token, rows] : divergences) {
    mean.kl += kl * static_cast<double>(rows);
    mean.top_token += std::round(top_token * static_cast<double>(rows));
    mean.rows += rows;
  }
  const auto count = static_cast<double>(mean.rows);
  return mean.rows > 0 ? StepDivergence{mean.kl / count, mean.top_token / count, mean.rows}
                       : StepDivergence();
}

std::vector<std::string> generation_lines(const Generation& generation) {
  std::vector<std::string> lines;
  if (generation.steps > 0) {
    std::vector<std::string> lengths;
    for (const int64_t length : generation.prompt_lengths) lengths.push_back(str(length));
    const std::string prompts = lengths.size() == 1 ? "a prompt of " : "prompts of ";
    lines.push_back(
        str("steps: ", generation.steps, " on its own state",
            lengths.empty() ? "" : ", after " + prompts + joined(lengths, ", ") + " tokens",
            generation.equals_one_pass ? ", which equal one pass" : ""));
  }
  if (!generation.others.empty()) lines.push_back("more steps: " + joined(generation.others, ", "));
  for (const std::string& note : generation.notes) lines.push_back("note: " + note);
  return lines;
}

std::string divergence_text(const Generation& generation) {
  const std::vector<StepDivergence>& steps = generation.divergences;
  if (steps.empty()) return "";
  const StepDivergence mean = generation.mean_divergence();
  const auto worst = std::ranges::max_element(steps, {}, &StepDivergence::kl);
  const auto parting =
      std::ranges::find_if(steps, [](const auto& step) { return step.top_token < 1; });
  return str(
      std::setprecision(3), "mean KL divergence ", mean.kl, ", and at most ", worst->kl,
      " at step ", worst - steps.begin(), "; the same top token in ",
      std::lround(mean.top_token * static_cast<double>(mean.rows)), " of ", mean.rows,
      parting == steps.end() ? "" : str(", and first another at step ", parting - steps.begin()));
}

}  // namespace parity
