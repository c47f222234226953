#include "report/telling.h"

#include <algorithm>

namespace parity {

void set_mismatch(Cause cause, const std::string& message, Result& result) {
  if (!result.ran_well()) return;
  result.verdict = Verdict::Mismatch;
  result.cause = cause;
  result.doubt.reset();
  result.resolution.reset();
  tell(message, result);
}

void set_unverified(Doubt doubt, const std::string& message, Result& result) {
  // A doubt that fails no run must not hide one that does.
  const bool replaces = result.doubt && !result.lacks_comparison() && doubt > Doubt::IsReference;
  if (result.verdict != Verdict::Pass && !replaces) return;
  result.verdict = Verdict::Unverified;
  result.doubt = doubt;
  tell(message, result);
}

void warn_once(const std::string& warning, Result& result) {
  if (std::ranges::count(result.warnings, warning) == 0) result.warnings.push_back(warning);
}

void record(const Judgement& judgement, Result& result, const std::string& when) {
  result.error_ratio = std::max(result.error_ratio.value_or(0), judgement.error_ratio);
  result.bits = fewer(result.bits, judgement.bits);
  result.is_computed |= judgement.is_computed;
  // Some remarks are about the model, and not about one of its runs.
  const auto placed = [&](const Remark& remark) {
    const bool is_of_run = !remark.subject.empty() && remark.kind != Remark::Kind::Training;
    return (is_of_run && !when.empty() ? when + ": " : "") + sentence(remark);
  };
  for (const Remark& remark : judgement.remarks) warn_once(placed(remark), result);
  if (const auto doubt = judgement.doubt())
    set_unverified(*doubt, placed(judgement.reservation->reason), result);
  if (judgement.matches() || !result.ran_well()) return;
  set_mismatch(*judgement.cause(), sentence(judgement), result);
  result.account = account_of(judgement.differences.front());
  add_when(when, result);
  const auto training = std::ranges::find(judgement.remarks, Remark::Kind::Training, &Remark::kind);
  if (training != judgement.remarks.end()) add_why(sentence(*training), result);
  result.differences = judgement.differences;
  std::erase_if(result.differences, [](const Difference& found) {
    return found.aspect == Difference::Aspect::Threshold;
  });
  for (Difference& found : result.differences) found.message = sentence(found);
}

void tell(const std::string& message, Result& result) { tell(message, {}, result); }

void tell(const std::string& message, Account parts, Result& result) {
  result.message = message;
  result.account = std::move(parts);
}

void retell(const Result& source, Result& result) { tell(source.message, source.account, result); }

void add_when(const std::string& when, Result& result) {
  if (when.empty()) return;
  Account& account = result.account = account_of(result);
  account.when = account.when.empty() ? when : str(when, ", ", account.when);
  result.message = str(when, ": ", result.message);
}

void add_why(const std::string& why, Result& result) { add_why(why, {why}, result); }

void add_why(const std::string& why, const std::vector<std::string>& parts, Result& result) {
  if (why.empty()) return;
  result.account = account_of(result);
  std::ranges::copy(parts, std::back_inserter(result.account.why));
  result.message += "; " + why;
}

void add_to_do(const std::string& advice, Result& result, const std::string& lead) {
  if (advice.empty()) return;
  result.account = account_of(result);
  result.account.to_do.push_back(advice);
  result.message += "; " + lead + advice;
}

Account account_of(const Result& result) {
  return result.account.empty() && !result.message.empty() ? Account{.why = {result.message}}
                                                           : result.account;
}

}  // namespace parity
