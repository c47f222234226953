#include "files/json.h"

#include <algorithm>
#include <set>
#include <vector>

namespace parity {

// Copying and printing a value are recursive.
constexpr int kMaxJsonDepth = 64;

Json parse_json(std::string_view text) {
  std::vector<std::set<std::string>> open_objects;
  return Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& parsed) {
    require(depth <= kMaxJsonDepth, "it nests past the limit of ", kMaxJsonDepth);
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event == Json::parse_event_t::key) {
      require(open_objects.back().insert(parsed.get<std::string>()).second, "key ", parsed,
              " is repeated");
    }
    return true;
  });
}

std::string to_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string explain(const std::exception& error) {
  const std::string text = error.what();
  return text.starts_with("[json.exception") ? text.substr(text.find(' ') + 1) : text;
}

void check_keys(const Json& json, std::initializer_list<std::string_view> known) {
  require(json.is_object(), "expected an object, got ", json.type_name());
  for (const auto& [key, value] : json.items()) {
    if (std::ranges::count(known, key) > 0) continue;
    std::string choices;
    for (const std::string_view name : known) choices += str(choices.empty() ? "" : ", ", name);
    fail("unknown key \"", key, "\": the keys here are ", choices);
  }
}

int64_t integer_from(const Json& json, int64_t lowest, int64_t highest) {
  // For anything but a number this throws, and says where it lies.
  const auto rough = json.get<double>();
  const bool is_whole =
      json.is_number_integer() && (rough < 0 || json.get<uint64_t>() <= INT64_MAX);
  require(is_whole && json.get<int64_t>() >= lowest && json.get<int64_t>() <= highest, json,
          " is not a whole number from ", lowest, " to ", highest);
  return json.get<int64_t>();
}

void check_schema(const Json& json, int newest) {
  const Json& version = json.at("schema");
  require(version.is_number_integer() && version >= 1 && version <= newest, "schema ", version,
          " is not one that this release reads: the newest is ", newest);
}

}  // namespace parity
