#include "commands/run/one_pass.h"

#include <ranges>

#include "judge/elements/closeness.h"

namespace parity {
namespace {

constexpr int64_t kMostKeptBytes = int64_t{128} << 20;

}  // namespace

void OnePassCheck::add(const Conversation& conversation, const Names& names,
                       const HostValues& outputs) {
  const Ints rows = conversation.rows();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].is_tensor() || !is_float(outputs[i].tensor().type()) ||
        std::ranges::count(ports_.inputs, names[i], &StepInput::output) > 0)
      continue;
    for (size_t row = 0; row < rows.size(); ++row) {
      const auto values =
          conversation.at_token(outputs[i].tensor(), conversation.fresh_tokens(), row);
      if (!values) continue;
      bytes_ += std::ssize(values->bytes());
      tokens_.push_back({conversation.step(), rows[row], i, *values});
    }
  }
}

bool OnePassCheck::is_full() const { return bytes_ > kMostKeptBytes; }

HostValues OnePassCheck::with_steps(const Conversation& conversation, const HostValues& whole,
                                    int64_t last) const {
  HostValues mixed = whole;
  std::set<size_t> copied;
  const Ints rows = conversation.rows();
  const int64_t length = conversation.all_tokens();
  for (const auto& [step, origin, output, values] : tokens_) {
    const size_t row = std::ranges::find(rows, origin) - rows.begin();
    if (step > last || row == rows.size()) continue;
    const HostTensor& all = whole[output].tensor();
    const int64_t from_last = conversation.step() - step;
    const auto theirs = conversation.at_token(all, length, row, from_last);
    if (!theirs || theirs->size() != values.size() || all.shape().size() < 3 ||
        all.shape()[1] != length)
      continue;
    if (copied.insert(output).second) {
      mixed[output] = HostTensor(all.type(), all.storage(), all.shape());
      std::ranges::copy(all.bytes(), mixed[output].tensor().bytes().begin());
    }
    const HostTensor own = values.stored_as(all.storage());
    const int64_t offset =
        conversation.offset_of(all, length, row, from_last) * byte_width(all.storage());
    std::ranges::copy(own.bytes(), mixed[output].tensor().bytes().begin() + offset);
  }
  return mixed;
}

OnePassCheck::Finding OnePassCheck::judge(const Conversation& conversation, Candidate& candidate,
                                          const VariedRun& whole, double usual) const {
  const HostValues& outputs = whole.answer.values.value();
  const Ints rows = conversation.rows();
  const int64_t length = conversation.all_tokens();
  std::map<int64_t, double> errors;
  for (const auto& [step, origin, output, values] : tokens_) {
    const size_t row = std::ranges::find(rows, origin) - rows.begin();
    if (row == rows.size()) continue;
    const auto theirs =
        conversation.at_token(outputs[output].tensor(), length, row, conversation.step() - step);
    if (theirs && theirs->size() == values.size())
      errors[step] = std::max(errors[step], closeness(values, *theirs).relative_error());
  }
  if (!errors.contains(0)) return {.excuse = "it has no output for each token"};
  if (std::ranges::max(errors | std::views::values) <= usual) return {};
  const auto up_to = [&](int64_t step) {
    return candidate.judge_repeat(*whole.set, with_steps(conversation, outputs, step), outputs);
  };
  const Judgement all = up_to(conversation.step());
  if (all.values_match())
    return {.excuse = all.reservation ? "rounding could hide a difference" : ""};
  const auto steps = std::views::iota(int64_t{0}, conversation.step());
  const int64_t wrong = *std::ranges::partition_point(
      steps, [&](int64_t step) { return up_to(step).values_match(); });
  // The prompt is a pass too, so no state is at fault.
  if (wrong == 0) return {.excuse = "later tokens change the outputs of earlier ones"};
  return {wrong, up_to(wrong)};
}

}  // namespace parity
