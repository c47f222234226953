#pragma once

#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "files/files.h"

namespace parity {

// Keeps keys in the order in which they were written. Adding to a Json visits all that it holds, so
// build a long list or object as a Json::array_t or a Json::object_t.
using Json = nlohmann::ordered_json;

// A repeated key is an error, since one of its values would be lost. So is deep nesting.
Json parse_json(std::string_view text);

// Bytes that are not UTF-8, which a model's names may hold, become U+FFFD.
std::string to_text(const Json& json, int indent = -1);

// Throws unless `json` is an object with no keys but these.
void check_keys(const Json& json, std::initializer_list<std::string_view> known);

// Throws unless the object's "schema" is a version from 1 to `newest`.
void check_schema(const Json& json, int newest);

// 4 or 4.0.
bool is_whole_number(const Json& json);
// Unlike the library's conversion, this never cuts a fraction short or wraps a large number.
int64_t integer_from(const Json& json, int64_t lowest, int64_t highest);

// The error's message, without the JSON library's code.
std::string explain(const std::exception& error);

// Returns read(the file's JSON). Any failure is thrown as Kind, and names the file.
template <class Kind, class Read>
auto read_json_file(const fs::path& path, const Read& read) {
  try {
    return read(parse_json(read_text(path)));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    fail<Kind>(path.string(), ": ", explain(error));
  }
}

}  // namespace parity
