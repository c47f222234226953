#include "run/expectations.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <iomanip>
#include <set>

#include "files/json.h"

namespace parity {
namespace {

constexpr int kSchema = 1;

// A backend's name defaults to its spec, which may hold a path.
std::string file_name(const std::string& backend) {
  std::string name;
  for (const char c : backend) name += c == '/' ? "%2F" : c == '%' ? "%25" : std::string(1, c);
  return name + ".json";
}

bool is_blank(const std::string& text) {
  return std::ranges::all_of(text, [](unsigned char c) { return std::isspace(c) != 0; });
}

// An id takes more of its path where another case of the run would share it. An entry written in
// such a run must still hold when the case runs alone.
bool names(const std::string& listed, const Result& result) {
  if (listed == result.case_id) return true;
  return listed.size() > result.case_id.size() && result.path.ends_with(listed) &&
         (listed.starts_with('/') ? result.path == listed : result.path.ends_with("/" + listed));
}

// An entry for the device comes before one for every device, and then the longer id.
template <class Entries>
auto find_entry(Entries& entries, const Result& result, const std::string& device) {
  const auto fit = [](const auto& entry) {
    return std::pair(entry.device.size(), entry.case_id.size());
  };
  auto best = entries.end();
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    if (!names(entry->case_id, result) || device.find(entry->device) == std::string::npos) continue;
    if (best == entries.end() || fit(*entry) > fit(*best)) best = entry;
  }
  return best;
}

// Reads a list of entries. `read_rest` adds what its kind has beyond case, device and reason.
template <class Entry, class ReadRest>
std::vector<Entry> read_entries(const Json& file, const char* key, const ReadRest& read_rest) {
  std::vector<Entry> entries;
  std::set<std::pair<std::string, std::string>> seen;
  if (!file.contains(key)) return entries;
  const Json& list = file[key];
  require(list.is_array(), "\"", key, "\" must be a list");
  for (const Json& json : list) {
    try {
      Entry entry;
      read_rest(json, entry);
      entry.case_id = json.at("case").get<std::string>();
      entry.device = json.value("device", "");
      entry.reason = json.value("reason", "");
      require(seen.emplace(entry.case_id, entry.device).second, entry.case_id, " is listed twice");
      entries.push_back(std::move(entry));
    } catch (const Error& error) {
      fail(key, "[", entries.size(), "]: ", error.what());
    }
  }
  return entries;
}

template <class Entry>
Json start_entry(const Entry& entry) {
  Json json{{"case", entry.case_id}};
  if (!entry.device.empty()) json["device"] = entry.device;
  return json;
}

// Of a result or of an entry.
std::string outcome_text(const auto& outcome) {
  const std::string_view detail = outcome.cause   ? name_of(*outcome.cause)
                                  : outcome.doubt ? name_of(*outcome.doubt)
                                                  : "";
  return str(name_of(outcome.verdict), detail.empty() ? "" : str(" (", detail, ")"));
}

ErrorSize read_size(const Json& json, bool is_computed) {
  check_keys(json, {"ratio", "elements", "largest"});
  const ErrorSize size{json.value("ratio", 0.0), is_computed,
                       json.contains("elements") ? integer_from(json["elements"], 0, INT64_MAX) : 0,
                       json.value("largest", double{INFINITY})};
  require(size.ratio >= 0 && size.largest_error >= 0 && (size.ratio > 0 || size.wrong_elements > 0),
          R"("error" needs a "ratio" or "elements" above zero, and nothing negative)");
  return size;
}

// Three digits keep the file still from one machine to the next.
Json size_json(const ErrorSize& size) {
  const auto brief = [](double value) { return std::stod(str(std::setprecision(3), value)); };
  Json json = Json::object();
  if (size.ratio > 0) json["ratio"] = brief(size.ratio);
  if (size.wrong_elements > 0) json["elements"] = size.wrong_elements;
  if (std::isnormal(size.largest_error)) json["largest"] = brief(size.largest_error);
  return json;
}

}  // namespace

Expectations::Expectations(const fs::path& folder, const std::string& backend,
                           const std::string& family)
    : path_(folder / file_name(backend)) {
  if (!fs::exists(path_) && !family.empty()) path_ = folder / file_name(family);
  if (!fs::exists(path_)) return;
  read_json_file<UsageError>(path_, [&](const Json& file) {
    check_keys(file, {"schema", "known_failures", "tolerances"});
    check_schema(file, kSchema);
    failures_ =
        read_entries<KnownFailure>(file, "known_failures", [](const Json& json, auto& entry) {
          check_keys(json, {"case", "device", "verdict", "cause", "doubt", "gradient", "tolerance",
                            "error", "reason"});
          entry.verdict = enum_named<Verdict>(json.at("verdict").get<std::string>());
          if (json.contains("cause") && !json["cause"].is_null()) {
            entry.cause = enum_named<Cause>(json["cause"].get<std::string>());
          }
          if (json.contains("doubt"))
            entry.doubt = enum_named<Doubt>(json["doubt"].get<std::string>());
          entry.is_about_gradient = json.contains("gradient");
          require(json.value("gradient", "mismatch") == "mismatch",
                  R"("gradient" can only be "mismatch")");
          entry.is_computed = json.contains("tolerance");
          require(json.value("tolerance", "computed") == "computed",
                  R"("tolerance" can only be "computed")");
          if (json.contains("error")) entry.size = read_size(json["error"], entry.is_computed);
        });
    overrides_ = read_entries<Override>(file, "tolerances", [](const Json& json, auto& entry) {
      check_keys(json, {"case", "device", "rtol", "atol", "reason"});
      Tolerance& tolerance = entry.tolerance;
      tolerance = {json.value("rtol", tolerance.relative), json.value("atol", tolerance.absolute)};
      require(tolerance.relative >= 0 && tolerance.absolute >= 0, "a tolerance cannot be negative");
      require(!is_blank(json.value("reason", "")), "a tolerance override needs a reason");
    });
  });
}

bool Expectations::KnownFailure::covers(const Result& result) const {
  return !result.is_clean() && verdict == result.verdict && cause == result.cause &&
         (!doubt || doubt == result.doubt) && is_about_gradient == result.has_gradient_mismatch();
}

bool Expectations::KnownFailure::is_silent_on(const Result& result) const {
  // An entry with no size may be from before there were two rules.
  const bool is_of_other_rule = is_computed != result.is_computed && (is_computed || size);
  return result.is_clean() && ((is_about_gradient && !result.gradient) || is_of_other_rule);
}

bool Expectations::KnownFailure::is_dwarfed_by(const Result& result) const {
  const std::optional<ErrorSize> now = error_size_of(result);
  return size && now && now->dwarfs(*size);
}

std::vector<std::string> Expectations::listed(const CaseIndex& index,
                                              Whereabouts whereabouts) const {
  std::set<std::string> ids;
  for (const Entry& entry : failures_) ids.insert(entry.case_id);
  std::erase_if(ids, [&](const std::string& id) { return index.find(id) != whereabouts; });
  return {ids.begin(), ids.end()};
}

void Expectations::forget(const std::string& case_id) {
  has_changed_ |=
      std::erase_if(failures_, [&](const Entry& entry) { return entry.case_id == case_id; }) > 0;
}

std::optional<ToleranceOverride> Expectations::tolerance(const Result& result,
                                                         const std::string& device) const {
  const auto entry = find_entry(overrides_, result, device);
  if (entry == overrides_.end()) return std::nullopt;
  return ToleranceOverride{entry->tolerance, entry->reason};
}

void Expectations::judge(Result& result, const std::string& device) const {
  const auto entry = find_entry(failures_, result, device);
  result.standing = result.is_clean() ? Standing::Clean : Standing::Unexpected;
  result.reason.clear();
  if (entry == failures_.end() || entry->is_silent_on(result)) return;

  const std::string file = path_.filename().string();
  const std::string listed = outcome_text(*entry);
  if (result.is_clean()) {
    result.standing = Standing::UnexpectedPass;
    result.reason =
        str(file, " lists it as ", listed, ": remove the entry, or use --update-expected");
  } else if (!entry->covers(result)) {
    result.reason = str(file, " lists it as ", listed, ", and it is ", outcome_text(result));
  } else if (entry->is_dwarfed_by(result)) {
    result.reason = str(file, " lists it at ", entry->size->text(),
                        ", and it is far worse: ", error_size_of(result)->text());
  } else if (is_blank(entry->reason)) {
    result.reason = str("its entry in ", file, " needs a reason");
  } else {
    result.standing = Standing::KnownFailure;
    result.reason = entry->reason;
  }
}

void Expectations::update(const Result& result, const std::string& device) {
  auto entry = find_entry(failures_, result, device);
  if (result.is_clean()) {
    // An entry for every device may lie under the one for this device.
    while (entry != failures_.end() && !entry->is_silent_on(result)) {
      failures_.erase(entry);
      has_changed_ = true;
      entry = find_entry(failures_, result, device);
    }
    return;
  }
  const std::optional<ErrorSize> size = error_size_of(result);
  const bool explains_itself = result.verdict == Verdict::Unsupported;
  if (entry == failures_.end()) {
    entry = failures_.insert(entry, KnownFailure{Entry{result.case_id}});
  } else if (entry->covers(result) && !entry->is_dwarfed_by(result) &&
             !(explains_itself && is_blank(entry->reason))) {
    // The failure is the same one. Its size is noted if it is missing, or has shrunk by much.
    const bool has_same_rule = entry->is_computed == result.is_computed;
    if (!size || (entry->size && !(has_same_rule && entry->size->dwarfs(*size)))) return;
    entry->size = size;
    entry->is_computed = result.is_computed;
    has_changed_ = true;
    return;
  }
  entry->size = size;
  entry->is_computed = result.is_computed;
  entry->verdict = result.verdict;
  entry->cause = result.cause;
  entry->doubt = result.doubt;
  entry->is_about_gradient = result.has_gradient_mismatch();
  entry->reason = explains_itself ? result.message : "";
  has_changed_ = true;
}

void Expectations::save() const {
  if (!has_changed_) return;
  Json file{{"schema", kSchema}, {"known_failures", Json::array()}, {"tolerances", Json::array()}};
  std::vector<KnownFailure> sorted = failures_;
  std::ranges::stable_sort(sorted, {}, &KnownFailure::case_id);
  for (const KnownFailure& entry : sorted) {
    Json json = start_entry(entry);
    json["verdict"] = name_of(entry.verdict);
    json["cause"] = entry.cause ? Json(name_of(*entry.cause)) : Json();
    if (entry.doubt) json["doubt"] = name_of(*entry.doubt);
    if (entry.is_about_gradient) json["gradient"] = "mismatch";
    if (entry.is_computed) json["tolerance"] = "computed";
    if (entry.size) json["error"] = size_json(*entry.size);
    json["reason"] = entry.reason;
    file["known_failures"].push_back(std::move(json));
  }
  for (const Override& entry : overrides_) {
    Json json = start_entry(entry);
    json["rtol"] = entry.tolerance.relative;
    json["atol"] = entry.tolerance.absolute;
    json["reason"] = entry.reason;
    file["tolerances"].push_back(std::move(json));
  }
  write_file(path_, to_text(file, 2) + "\n");
}

}  // namespace parity
