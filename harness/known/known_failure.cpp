#include "known/known_failure.h"

#include <algorithm>
#include <cmath>

#include "cases/discover.h"
#include "report/message_pattern.h"

namespace parity {
namespace {

bool is_among(const Result& result, const std::vector<std::string>& ids) {
  return std::ranges::any_of(ids, [&](const std::string& id) {
    return is_glob(id) ? matches_glob(result.case_id, id) : names(id, result);
  });
}

bool fits_but_for_its_id(const KnownGroup& group, const Result& result) {
  return (group.op.empty() || result.model.has_op(group.op)) &&
         (group.type.empty() || result.model.has_type(group.type)) &&
         !is_among(result, group.except);
}

}  // namespace

bool names(const std::string& listed, const Result& result) {
  if (listed == result.case_id) return true;
  return listed.size() > result.case_id.size() && result.path.ends_with(listed) &&
         (listed.starts_with('/') ? result.path == listed : result.path.ends_with("/" + listed));
}

std::optional<Cause> listed_cause_of(const Result& result) {
  const bool lacks_storage = result.verdict == Verdict::Unsupported && !result.needs.empty();
  return lacks_storage ? Cause::Narrowing : result.cause;
}

bool is_glob(const std::string& id) { return id.find_first_of("*?[") != std::string::npos; }

bool Entry::has_reason() const {
  return std::ranges::any_of(reason, [](unsigned char c) { return std::isspace(c) == 0; });
}

void KnownFailure::describe(const Result& result) {
  size = error_size_of(result);
  is_computed = result.is_computed;
  verdict = result.verdict;
  cause = listed_cause_of(result);
  doubt = result.doubt;
  is_about_gradient = result.has_gradient_mismatch();
}

bool KnownFailure::covers(const Result& result) const {
  return !result.is_clean() && verdict == result.verdict &&
         (cause == result.cause || cause == listed_cause_of(result)) &&
         (!doubt || doubt == result.doubt) && is_about_gradient == result.has_gradient_mismatch();
}

bool KnownFailure::is_silent_on(const Result& result) const {
  // An entry with no size may be from before there were two rules. One of wrong values under the
  // fixed rule was never rounding, so a pass under bounds shows it mended.
  const bool is_of_other_rule =
      is_computed != result.is_computed && (is_computed || (size && cause != Cause::Value));
  return result.is_clean() && ((is_about_gradient && !result.gradient) || is_of_other_rule);
}

bool KnownFailure::lacks_size_for(const Result& result) const {
  const std::optional<ErrorSize> now = error_size_of(result);
  if (!now || !now->has_wrong_values()) return false;
  if (!size) return true;
  const bool needs_largest = is_computed != result.is_computed || now->wrong_elements > 0;
  return needs_largest && std::isinf(size->largest_error) && std::isnormal(now->largest_error);
}

bool KnownFailure::is_dwarfed_by(const Result& result) const {
  const std::optional<ErrorSize> now = error_size_of(result);
  return size && now && now->dwarfs(*size);
}

bool KnownGroup::selects(const Result& result) const {
  const bool is_listed = cases ? is_among(result, *cases) : !op.empty() || !type.empty();
  return is_listed && fits_but_for_its_id(*this, result);
}

bool KnownGroup::covers(const Result& result) const {
  return failure.covers(result) && (message.empty() || matches_pattern(result.message, message));
}

bool KnownGroup::attracts(const Result& result) const {
  return !message.empty() && covers(result) && fits_but_for_its_id(*this, result);
}

KnownFailure KnownGroup::entry_for(const Result& result) const {
  KnownFailure entry = failure;
  for (const auto& [id, size] : sizes) {
    if (!names(id, result)) continue;
    entry.size = size;
    entry.is_computed = size.is_computed;
  }
  return entry;
}

void KnownGroup::record_size(const Result& result, const ErrorSize& size) {
  bool is_listed = false;
  for (auto& [id, earlier] : sizes) {
    if (!names(id, result)) continue;
    earlier = size;
    is_listed = true;
  }
  if (!is_listed) sizes[result.case_id] = size;
}

void KnownGroup::release(const Result& result) {
  const auto is_it = [&](const std::string& id) { return names(id, result); };
  if (cases) std::erase_if(*cases, is_it);
  std::erase_if(sizes, [&](const auto& size) { return is_it(size.first); });
  if (selects(result)) except.push_back(result.case_id);
}

}  // namespace parity
