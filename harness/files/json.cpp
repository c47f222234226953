#include "files/json.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

namespace parity {

namespace {

// Copying and printing a value are recursive.
constexpr int kMaxJsonDepth = 64;

// The library's parser with a callback takes time as the square of a list's length.
class ShapeCheck : public Json::json_sax_t {
 public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }
  bool start_array(size_t /*size*/) override { return open(); }
  bool end_array() override { return close(); }
  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second) fail("key ", Json(name), " is repeated");
    return true;
  }
  // The real parse then says what is wrong.
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  bool open() {
    require(keys_.size() <= kMaxJsonDepth, "it nests past the limit of ", kMaxJsonDepth);
    keys_.emplace_back();
    return true;
  }
  bool close() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;
};

}  // namespace

Json parse_json(std::string_view text) {
  ShapeCheck check;
  Json::sax_parse(text, &check);
  return Json::parse(text);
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

bool is_whole_number(const Json& json) {
  if (!json.is_number_float()) return json.is_number_integer();
  // Some writers give every number a point. From 2^53 on, digits may have been lost.
  const auto value = json.get<double>();
  return std::abs(value) < 0x1p53 && value == std::trunc(value);
}

int64_t integer_from(const Json& json, int64_t lowest, int64_t highest) {
  // For anything but a number this throws, and says where it lies.
  const auto rough = json.get<double>();
  const bool is_whole = is_whole_number(json) && (rough < 0 || json.get<uint64_t>() <= INT64_MAX);
  require(is_whole && json.get<int64_t>() >= lowest && json.get<int64_t>() <= highest, json,
          " is not a whole number from ", lowest, " to ", highest);
  return json.get<int64_t>();
}

void check_schema(const Json& json, int newest) {
  const Json& version = json.at("schema");
  require(is_whole_number(version) && version >= 1 && version <= newest, "schema ", version,
          " is not one that this release reads: the newest is ", newest);
}

}  // namespace parity
