#include <re2/re2.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "core/transfer.h"
#include "core/views.h"
#include "ops/registry.h"

namespace parity {
namespace {

using Strings = std::vector<std::string>;

Tensor string_concat_op(Call& call) {
  const Shape shape = broadcast_shapes(call.input(0).shape(), call.input(1).shape());
  Strings texts = to_host(broadcast_to(call.input(0), shape)).strings();
  const HostTensor tails = to_host(broadcast_to(call.input(1), shape));
  for (size_t i = 0; i < texts.size(); ++i) texts[i] += tails.strings()[i];
  return from_host(call.workspace(), HostTensor::of_strings(shape, std::move(texts)));
}

Tensor regex_full_match_op(Call& call) {
  const RE2 pattern(call.get<std::string>("pattern"), RE2::Quiet);
  require(pattern.ok(), "pattern \"", pattern.pattern(), "\" is not valid: ", pattern.error());
  const HostTensor texts = to_host(call.input(0));
  std::vector<uint8_t> matches;
  for (const std::string& text : texts.strings()) matches.push_back(RE2::FullMatch(text, pattern));
  return from_host(call.workspace(), HostTensor::of(DType::Bool, texts.shape(), matches));
}

Strings split_at_delimiter(std::string_view text, std::string_view delimiter, int64_t max_splits) {
  Strings parts;
  for (size_t end = 0;
       std::ssize(parts) != max_splits && (end = text.find(delimiter)) != text.npos;) {
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end + delimiter.size());
  }
  parts.emplace_back(text);
  return parts;
}

Strings split_at_whitespace(std::string_view text, int64_t max_splits) {
  constexpr std::string_view kWhitespace = " \t\n\v\f\r";
  text = text.substr(0, text.find_last_not_of(kWhitespace) + 1);
  Strings parts;
  while (!text.empty()) {
    text.remove_prefix(text.find_first_not_of(kWhitespace));
    const bool is_last = std::ssize(parts) == max_splits;
    parts.emplace_back(is_last ? text : text.substr(0, text.find_first_of(kWhitespace)));
    text.remove_prefix(parts.back().size());
  }
  return parts;
}

Values string_split_op(Call& call) {
  const HostTensor texts = to_host(call.input(0));
  const auto delimiter = call.get<std::string>("delimiter", "");
  const auto max_splits = call.get<int64_t>("maxsplit", -1);
  std::vector<Strings> rows;
  Ints counts;
  for (const std::string& text : texts.strings()) {
    rows.push_back(delimiter.empty() ? split_at_whitespace(text, max_splits)
                                     : split_at_delimiter(text, delimiter, max_splits));
    counts.push_back(std::ssize(rows.back()));
  }
  const int64_t width = counts.empty() ? 0 : std::ranges::max(counts);
  Strings parts;
  for (Strings& row : rows) {
    row.resize(width);
    parts.insert(parts.end(), row.begin(), row.end());
  }
  return {from_host(call.workspace(),
                    HostTensor::of_strings(join({texts.shape(), {width}}), std::move(parts))),
          from_host(call.workspace(), HostTensor::of(DType::Int64, texts.shape(), counts))};
}

using CaseMap = utf8proc_int32_t (*)(utf8proc_int32_t);

// Unicode gives sharp s no upper case of one letter, and utf8proc adds one.
utf8proc_int32_t simple_upper_case(utf8proc_int32_t code_point) {
  constexpr utf8proc_int32_t kSharpS = 0xDF;
  return code_point == kSharpS ? code_point : utf8proc_toupper(code_point);
}

// Maps each code point by itself. Null leaves the text as it is.
std::string with_case(const std::string& text, CaseMap map) {
  if (map == nullptr) return text;
  std::string result;
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  for (utf8proc_ssize_t position = 0; position < std::ssize(text);) {
    utf8proc_int32_t code_point = 0;
    const utf8proc_ssize_t length =
        utf8proc_iterate(bytes + position, std::ssize(text) - position, &code_point);
    require(length > 0, "a string is not UTF-8 at byte ", position);
    std::array<utf8proc_uint8_t, 4> encoded{};
    result.append(encoded.begin(),
                  encoded.begin() + utf8proc_encode_char(map(code_point), encoded.data()));
    position += length;
  }
  return result;
}

// Unicode's case mappings hold for every language but Turkish, Azerbaijani and Lithuanian.
void check_locale(const std::string& locale) {
  const std::string language = locale.substr(0, locale.find_first_of("_-."));
  require<Unsupported>(language != "tr" && language != "az" && language != "lt", "locale \"",
                       locale, "\" is not supported");
}

Tensor string_normalizer_op(Call& call) {
  const HostTensor words = to_host(call.input(0));
  const Shape& shape = words.shape();
  require(shape.size() == 1 || (shape.size() == 2 && shape[0] == 1), "shape ", shape,
          " is neither [C] nor [1, C]");
  check_locale(call.get<std::string>("locale", ""));
  const auto change = call.choice<CaseMap>(
      "case_change_action",
      {{"NONE", nullptr}, {"LOWER", utf8proc_tolower}, {"UPPER", simple_upper_case}});
  const CaseMap for_comparing = call.flag("is_case_sensitive") ? nullptr : utf8proc_tolower;
  std::unordered_set<std::string> stopwords;
  for (const std::string& word : call.get("stopwords", Strings{}))
    stopwords.insert(with_case(word, for_comparing));

  Strings kept;
  for (const std::string& word : words.strings()) {
    if (!stopwords.contains(with_case(word, for_comparing)))
      kept.push_back(with_case(word, change));
  }
  if (kept.empty()) kept.emplace_back();
  return from_host(call.workspace(),
                   HostTensor::of_strings(with_dim(shape, -1, std::ssize(kept)), kept));
}

const OpFamily kStrings{
    {"StringConcat", string_concat_op},
    {"RegexFullMatch", regex_full_match_op},
    {"StringSplit", string_split_op},
    {"StringNormalizer", string_normalizer_op},
};

}  // namespace
}  // namespace parity
