#include "known/expectations.h"

#include <algorithm>
#include <set>

#include "report/message_pattern.h"

namespace parity {
namespace {

// A backend's name defaults to its spec, which may hold a path.
std::string file_name(const std::string& backend) {
  std::string name;
  for (const char c : backend) name += c == '/' ? "%2F" : c == '%' ? "%25" : std::string(1, c);
  return name + ".json";
}

// An entry for the device comes before one for every device, and then the longer id.
template <class Entries>
auto find_entry(Entries& entries, const Result& result, const std::string& device) {
  const auto fit = [](const auto& entry) {
    return std::pair(entry.device.size(), entry.case_id.size());
  };
  auto best = entries.end();
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    if (!names(entry->case_id, result) || !entry->is_for(device)) continue;
    if (best == entries.end() || fit(*entry) > fit(*best)) best = entry;
  }
  return best;
}

// Of a result or of an entry.
std::string outcome_text(const auto& outcome) {
  const std::string_view detail = outcome.cause   ? name_of(*outcome.cause)
                                  : outcome.doubt ? name_of(*outcome.doubt)
                                                  : "";
  return str(name_of(outcome.verdict), detail.empty() ? "" : str(" (", detail, ")"));
}

// A name may be too long for a file.
bool is_there(const fs::path& path) {
  std::error_code problem;
  const bool exists = fs::exists(path, problem);
  require<UsageError>(!problem || problem == std::errc::filename_too_long, path.string(), ": ",
                      problem.message());
  return exists;
}

// For the same failure: its size is noted if that is missing in whole or in part, is from the other
// rule, or has shrunk.
bool needs_new_size(const KnownFailure& entry, const Result& result) {
  const std::optional<ErrorSize> size = error_size_of(result);
  if (!size) return false;
  if (!entry.size || entry.lacks_size_for(result) || entry.is_computed != result.is_computed)
    return true;
  ErrorSize listed = *entry.size;
  listed.elements_far_over = listed.elements_over;
  return (listed.elements_over == 0 && size->elements_over > 0) || listed.dwarfs(*size);
}

std::string first_reason(const Result& result, const std::string& given) {
  return given.empty() && result.verdict == Verdict::Unsupported ? result.message : given;
}

// What the result would share with others. Empty if that is nothing.
std::optional<KnownGroup> group_around(const Result& result, const KnownFailure& entry) {
  KnownGroup group{.failure = entry, .cases = std::vector<std::string>()};
  group.failure.case_id.clear();
  group.failure.size.reset();
  if (is_told_by_message(result)) {
    group.message = message_pattern(result);
    if (entry.reason == result.message) group.failure.reason = group.message;
  } else if (result.node && result.model.has_op(result.node->op)) {
    group.op = result.node->op;
  } else if (!entry.has_reason()) {
    return std::nullopt;
  }
  return is_glob(entry.case_id) ? std::nullopt : std::optional(group);
}

}  // namespace

Expectations::Expectations(const fs::path& folder, const std::string& backend,
                           const std::string& family)
    : path_(folder / file_name(backend)) {
  if (!is_there(path_) && !family.empty()) path_ = folder / file_name(family);
  reload();
}

void Expectations::reload() {
  file_ = is_there(path_) ? read_known_file(path_) : KnownFile();
  text_as_read_ = known_file_text(file_);
}

std::vector<std::string> Expectations::listed(const CaseIndex& index,
                                              Whereabouts whereabouts) const {
  std::set<std::string> ids;
  for (const Entry& entry : file_.failures) ids.insert(entry.case_id);
  for (const KnownGroup& group : file_.groups) {
    if (group.cases)
      std::ranges::remove_copy_if(*group.cases, std::inserter(ids, ids.end()), is_glob);
  }
  std::erase_if(ids, [&](const std::string& id) { return index.find(id) != whereabouts; });
  return {ids.begin(), ids.end()};
}

void Expectations::forget(const std::string& case_id) {
  std::erase_if(file_.failures, [&](const Entry& entry) { return entry.case_id == case_id; });
  for (KnownGroup& group : file_.groups) {
    if (group.cases) std::erase(*group.cases, case_id);
    group.sizes.erase(case_id);
  }
}

std::optional<ToleranceOverride> Expectations::tolerance(const Result& result,
                                                         const std::string& device) const {
  const auto entry = find_entry(file_.overrides, result, device);
  if (entry == file_.overrides.end()) return std::nullopt;
  return ToleranceOverride{entry->tolerance, entry->reason};
}

bool Expectations::is_silent(const KnownFailure& entry, const Result& result) const {
  return entry.is_silent_on(result) ||
         (allows_cures_ && result.is_clean() && entry.is_for_want_of_storage());
}

const KnownGroup* Expectations::group_for(const Result& result, const std::string& device) const {
  const KnownGroup* found = nullptr;
  for (const KnownGroup& group : file_.groups) {
    if (!group.failure.is_for(device) || !group.selects(result)) continue;
    if (group.covers(result)) return &group;
    if (found == nullptr && !is_silent(group.entry_for(result), result)) found = &group;
  }
  return found;
}

void Expectations::judge(Result& result, const std::string& device) const {
  result.standing = result.is_clean() ? Standing::Clean : Standing::Unexpected;
  result.reason.clear();
  const std::string file = path_.filename().string();
  const auto own = find_entry(file_.failures, result, device);
  const KnownGroup* group = own == file_.failures.end() ? group_for(result, device) : nullptr;
  if (own == file_.failures.end() && group == nullptr) {
    const auto attracts = [&](const KnownGroup& other) {
      return other.failure.is_for(device) && other.attracts(result);
    };
    if (std::ranges::any_of(file_.groups, attracts))
      result.reason = file + " has its message, for other cases: --update-expected adds this one";
    return;
  }
  const KnownFailure entry = group != nullptr ? group->entry_for(result) : *own;
  if (is_silent(entry, result)) return;
  const std::string listed = outcome_text(entry);
  if (result.is_clean()) {
    result.standing = Standing::UnexpectedPass;
    result.reason = str(file, " lists it as ", listed,
                        group != nullptr ? ": take it out of its group" : ": remove the entry",
                        ", or use --update-expected");
  } else if (!entry.covers(result)) {
    result.reason = str(file, " lists it as ", listed, ", and it is ", outcome_text(result));
  } else if (group != nullptr && !group->covers(result)) {
    result.reason = str(file, " lists it with another message: ", group->message);
  } else if (entry.is_dwarfed_by(result)) {
    result.reason = str(file, " lists it at ", entry.size->text(),
                        ", and it has grown: ", error_size_of(result)->text());
  } else if (entry.lacks_size_for(result)) {
    result.reason = str(file, " lists it with no size, and it is ", error_size_of(result)->text(),
                        ": if that is the known failure, record it with --update-expected");
  } else if (!entry.has_reason()) {
    result.reason = str("its entry in ", file, " needs a reason");
  } else {
    result.standing = Standing::KnownFailure;
    result.reason = entry.reason;
  }
}

// Returns whether a group now covers the result.
bool Expectations::update_groups(const Result& result, const std::string& device,
                                 const std::string& reason) {
  const auto is_covered = [&] {
    const KnownGroup* group = group_for(result, device);
    return group != nullptr && group->covers(result);
  };
  for (KnownGroup& group : file_.groups) {
    if (!group.failure.is_for(device)) continue;
    if (group.attracts(result) && !is_covered()) {
      if (!group.cases) group.cases.emplace();
      group.cases->push_back(result.case_id);
    }
    const KnownFailure entry = group.entry_for(result);
    if (!group.selects(result) || is_silent(entry, result)) continue;
    if (group.covers(result) && !entry.is_dwarfed_by(result)) {
      if (needs_new_size(entry, result)) group.record_size(result, *error_size_of(result));
      if (!entry.has_reason()) group.failure.reason = reason;
    } else if (result.is_clean() || group.covers(result) || group.cases) {
      group.release(result);
    }
  }
  return is_covered();
}

void Expectations::update(const Result& result, const std::string& device,
                          const std::string& reason) {
  std::vector<KnownFailure>& failures = file_.failures;
  auto entry = find_entry(failures, result, device);
  if (result.is_clean()) {
    // An entry for every device may lie under the one for this device.
    while (entry != failures.end() && !is_silent(*entry, result)) {
      failures.erase(entry);
      entry = find_entry(failures, result, device);
    }
    if (entry == failures.end()) update_groups(result, device, reason);
    return;
  }
  if (entry == failures.end()) {
    if (update_groups(result, device, reason)) return;
    entry = failures.insert(entry, KnownFailure{Entry{result.case_id}});
  } else if (entry->covers(result) && !entry->is_dwarfed_by(result)) {
    if (needs_new_size(*entry, result)) {
      entry->size = error_size_of(result);
      entry->is_computed = result.is_computed;
    }
    entry->cause = listed_cause_of(result);
    if (!entry->has_reason()) entry->reason = first_reason(result, reason);
    return;
  }
  entry->describe(result);
  entry->reason = first_reason(result, reason);
}

void Expectations::group(const std::vector<const Result*>& results, const std::string& device) {
  std::map<std::string, KnownGroup> groups;  // By all that their members share.
  for (const Result* result : results) {
    const auto entry = find_entry(file_.failures, *result, device);
    if (entry == file_.failures.end() || !entry->covers(*result)) continue;
    const std::optional<KnownGroup> own = group_around(*result, *entry);
    if (!own) continue;
    KnownGroup& group = groups.try_emplace(known_file_text({.groups = {*own}}), *own).first->second;
    group.cases->push_back(entry->case_id);
    if (entry->size) group.sizes[entry->case_id] = *entry->size;
  }
  for (auto& [shared, group] : groups) {
    if (group.cases->size() == 1) continue;
    std::erase_if(file_.failures, [&](const Entry& entry) {
      return entry.device == group.failure.device &&
             std::ranges::count(*group.cases, entry.case_id) > 0;
    });
    file_.groups.push_back(std::move(group));
  }
}

void Expectations::save() const {
  KnownFile kept = file_;
  std::erase_if(kept.groups,
                [](const KnownGroup& group) { return group.cases && group.cases->empty(); });
  const std::string text = known_file_text(std::move(kept));
  if (text != text_as_read_) write_file(path_, text);
}

}  // namespace parity
