#include "run/expectations.h"

#include <algorithm>
#include <cctype>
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

std::string outcome_text(Verdict verdict, const std::optional<Cause>& cause) {
  return str(name_of(verdict), cause ? str(" (", name_of(*cause), ")") : "");
}

}  // namespace

Expectations::Expectations(const fs::path& folder, const std::string& backend)
    : path_(folder / file_name(backend)) {
  if (!fs::exists(path_)) return;
  read_json_file<UsageError>(path_, [&](const Json& file) {
    check_keys(file, {"schema", "known_failures", "tolerances"});
    check_schema(file, kSchema);
    failures_ =
        read_entries<KnownFailure>(file, "known_failures", [](const Json& json, auto& entry) {
          check_keys(json, {"case", "device", "verdict", "cause", "gradient", "reason"});
          entry.verdict = enum_named<Verdict>(json.at("verdict").get<std::string>());
          if (json.contains("cause") && !json["cause"].is_null()) {
            entry.cause = enum_named<Cause>(json["cause"].get<std::string>());
          }
          entry.is_about_gradient = json.contains("gradient");
          require(json.value("gradient", "mismatch") == "mismatch",
                  R"("gradient" can only be "mismatch")");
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
         is_about_gradient == result.has_gradient_mismatch();
}

bool Expectations::KnownFailure::is_silent_on(const Result& result) const {
  return is_about_gradient && !result.gradient && result.is_clean();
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
  const std::string listed = outcome_text(entry->verdict, entry->cause);
  if (result.is_clean()) {
    result.standing = Standing::UnexpectedPass;
    result.reason =
        str(file, " lists it as ", listed, ": remove the entry, or use --update-expected");
  } else if (!entry->covers(result)) {
    result.reason = str(file, " lists it as ", listed, ", and it is ",
                        outcome_text(result.verdict, result.cause));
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
  const bool explains_itself = result.verdict == Verdict::Unsupported;
  if (entry == failures_.end()) {
    entry = failures_.insert(entry, KnownFailure{Entry{result.case_id}});
  } else if (entry->covers(result) && !(explains_itself && is_blank(entry->reason))) {
    return;
  }
  entry->verdict = result.verdict;
  entry->cause = result.cause;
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
    if (entry.is_about_gradient) json["gradient"] = "mismatch";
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
