#include "known/known_file.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <set>

#include "files/json.h"
#include "model/facts.h"

namespace parity {
namespace {

constexpr int kSchemaWithGroups = 2;

// Calls `read` on each entry of a list, and names the one that it fails on.
template <class Read>
void for_each_entry(const Json& file, const char* key, const Read& read) {
  if (!file.contains(key)) return;
  require(file[key].is_array(), "\"", key, "\" must be a list");
  for (size_t i = 0; i < file[key].size(); ++i) {
    try {
      read(file[key][i]);
    } catch (const Error& error) {
      fail(key, "[", i, "]: ", error.what());
    }
  }
}

template <class Kind>
void add_once(std::vector<Kind>& entries, Kind entry) {
  const auto is_same = [&](const Entry& other) {
    return other.case_id == entry.case_id && other.device == entry.device;
  };
  require(std::ranges::none_of(entries, is_same), entry.case_id, " is listed twice");
  entries.push_back(std::move(entry));
}

Entry read_entry(const Json& json, bool has_case) {
  return {has_case ? json.at("case").get<std::string>() : "", json.value("device", ""),
          json.value("reason", "")};
}

ErrorSize read_size(const Json& json, bool is_computed) {
  check_keys(json, {"ratio", "over", "elements", "outputs", "largest"});
  const auto count = [&](const char* key) {
    return json.contains(key) ? integer_from(json[key], 0, INT64_MAX) : 0;
  };
  const bool has_wrong_values = json.contains("ratio") || json.contains("elements");
  const ErrorSize size{
      json.value("ratio", 0.0), is_computed,
      count("elements"),        json.value("largest", has_wrong_values ? double{INFINITY} : 0),
      count("outputs"),         count("over")};
  require(size.ratio >= 0 && size.largest_error >= 0 && !size.is_empty(),
          R"("error" needs a "ratio", "elements" or "outputs" above zero, and nothing negative)");
  return size;
}

// A group's cases need not share a rule, so a size says which is its own where that differs.
ErrorSize read_size_in_group(Json json, bool is_group_computed) {
  require(json.is_object(), R"(each of "errors" must be an object)");
  const std::string rule = json.value("tolerance", is_group_computed ? "computed" : "fixed");
  require(rule == "computed" || rule == "fixed",
          R"(the "tolerance" of a size can only be "computed" or "fixed")");
  json.erase("tolerance");
  return read_size(json, rule == "computed");
}

KnownFailure read_failure(const Json& json, bool has_case) {
  KnownFailure entry{read_entry(json, has_case)};
  entry.verdict = enum_named<Verdict>(json.at("verdict").get<std::string>());
  if (json.contains("cause") && !json["cause"].is_null()) {
    entry.cause = enum_named<Cause>(json["cause"].get<std::string>());
  }
  if (json.contains("doubt")) entry.doubt = enum_named<Doubt>(json["doubt"].get<std::string>());
  entry.is_about_gradient = json.contains("gradient");
  require(json.value("gradient", "mismatch") == "mismatch", R"("gradient" can only be "mismatch")");
  entry.is_computed = json.contains("tolerance");
  require(json.value("tolerance", "computed") == "computed",
          R"("tolerance" can only be "computed")");
  if (json.contains("error")) entry.size = read_size(json["error"], entry.is_computed);
  return entry;
}

bool is_group(const Json& json) {
  const auto has = [&](const char* key) { return json.contains(key); };
  return !has("case") && std::ranges::any_of(std::array{"cases", "op", "type", "message"}, has);
}

std::vector<std::string> read_ids(const Json& json) {
  if (json.is_string()) return {json.get<std::string>()};
  return json.get<std::vector<std::string>>();
}

KnownGroup read_group(const Json& json) {
  check_keys(json, {"cases", "op", "type", "message", "except", "device", "verdict", "cause",
                    "doubt", "gradient", "tolerance", "errors", "reason"});
  KnownGroup group{.failure = read_failure(json, false),
                   .op = json.value("op", ""),
                   .type = json.value("type", ""),
                   .message = json.value("message", ""),
                   .except = read_ids(json.value("except", Json::array()))};
  if (json.contains("cases")) group.cases = read_ids(json["cases"]);
  if (json.contains("type")) check_type_name(group.type);
  const Json sizes = json.value("errors", Json::object());
  for (const auto& [id, size] : sizes.items())
    group.sizes[id] = read_size_in_group(size, group.failure.is_computed);
  return group;
}

Override read_override(const Json& json) {
  check_keys(json, {"case", "device", "rtol", "atol", "reason"});
  Override entry{read_entry(json, true)};
  Tolerance& tolerance = entry.tolerance;
  tolerance = {json.value("rtol", tolerance.relative), json.value("atol", tolerance.absolute)};
  require(tolerance.relative >= 0 && tolerance.absolute >= 0, "a tolerance cannot be negative");
  require(entry.has_reason(), "a tolerance override needs a reason");
  return entry;
}

// Three digits keep the file still from one machine to the next.
Json size_json(const ErrorSize& size) {
  const auto brief = [](double value) { return std::stod(str(std::setprecision(3), value)); };
  Json json = Json::object();
  if (size.ratio > 0) json["ratio"] = brief(size.ratio);
  if (size.elements_over > 0) json["over"] = size.elements_over;
  if (size.wrong_elements > 0) json["elements"] = size.wrong_elements;
  if (size.wrong_outputs > 0) json["outputs"] = size.wrong_outputs;
  if (std::isnormal(size.largest_error)) json["largest"] = brief(size.largest_error);
  if (size.wrong_elements > 0 && size.largest_error == 0) json["largest"] = 0;
  return json;
}

void add_failure(const KnownFailure& entry, Json& json) {
  if (!entry.device.empty()) json["device"] = entry.device;
  json["verdict"] = name_of(entry.verdict);
  json["cause"] = entry.cause ? Json(name_of(*entry.cause)) : Json();
  if (entry.doubt) json["doubt"] = name_of(*entry.doubt);
  if (entry.is_about_gradient) json["gradient"] = "mismatch";
  if (entry.is_computed) json["tolerance"] = "computed";
  if (entry.size) json["error"] = size_json(*entry.size);
  json["reason"] = entry.reason;
}

Json group_json(KnownGroup group) {
  Json json = Json::object();
  if (!group.op.empty()) json["op"] = group.op;
  if (!group.type.empty()) json["type"] = group.type;
  if (!group.message.empty()) json["message"] = group.message;
  add_failure(group.failure, json);
  std::ranges::sort(group.except);
  if (group.cases) {
    std::ranges::sort(*group.cases);
    json["cases"] = *group.cases;
  }
  if (!group.except.empty()) json["except"] = group.except;
  for (const auto& [id, size] : group.sizes) {
    Json& own = json["errors"][id] = size_json(size);
    if (size.is_computed != group.failure.is_computed)
      own["tolerance"] = size.is_computed ? "computed" : "fixed";
  }
  return json;
}

}  // namespace

KnownFile read_known_file(const fs::path& path) {
  return read_json_file<UsageError>(path, [](const Json& json) {
    check_keys(json, {"schema", "known_failures", "tolerances"});
    check_schema(json, kSchemaWithGroups);
    KnownFile file;
    for_each_entry(json, "known_failures", [&](const Json& entry) {
      if (is_group(entry)) return file.groups.push_back(read_group(entry));
      check_keys(entry, {"case", "device", "verdict", "cause", "doubt", "gradient", "tolerance",
                         "error", "reason"});
      add_once(file.failures, read_failure(entry, true));
    });
    for_each_entry(json, "tolerances",
                   [&](const Json& entry) { add_once(file.overrides, read_override(entry)); });
    return file;
  });
}

std::string known_file_text(KnownFile file) {
  Json::array_t failures;
  Json::array_t tolerances;
  for (const KnownGroup& group : file.groups) failures.push_back(group_json(group));
  std::ranges::stable_sort(file.failures, {}, &KnownFailure::case_id);
  for (const KnownFailure& entry : file.failures)
    add_failure(entry, failures.emplace_back(Json{{"case", entry.case_id}}));
  for (const Override& entry : file.overrides) {
    Json& own = tolerances.emplace_back(Json{{"case", entry.case_id}});
    if (!entry.device.empty()) own["device"] = entry.device;
    own["rtol"] = entry.tolerance.relative;
    own["atol"] = entry.tolerance.absolute;
    own["reason"] = entry.reason;
  }
  const Json json{{"schema", file.groups.empty() ? 1 : kSchemaWithGroups},
                  {"known_failures", std::move(failures)},
                  {"tolerances", std::move(tolerances)}};
  return to_text(json, 2) + "\n";
}

}  // namespace parity
