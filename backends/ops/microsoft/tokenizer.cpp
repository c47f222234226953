#include <re2/re2.h>

#include <algorithm>
#include <list>

#include "ops/microsoft/common.h"

namespace parity::microsoft {
namespace {

using Pieces = std::vector<std::string_view>;

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

int64_t character_count(std::string_view text) {
  return std::ranges::count_if(text, starts_character);
}

// Where the character after the one at `position` starts.
size_t next_character(std::string_view text, size_t position) {
  for (++position; position < text.size() && !starts_character(text[position]);) ++position;
  return position;
}

// The matches of at least `shortest` characters that do not overlap, from left to right.
Pieces matches_in(std::string_view text, const RE2& pattern, int64_t shortest) {
  Pieces matches;
  absl::string_view match;
  for (size_t from = 0;
       from < text.size() && pattern.Match(text, from, text.size(), RE2::UNANCHORED, &match, 1);) {
    const size_t start = match.data() - text.data();
    const bool counts = character_count(match) >= shortest;
    if (counts) matches.emplace_back(match);
    from = counts ? start + match.size() : next_character(text, start);
  }
  return matches;
}

// Each separator in turn splits the pieces that those before it left.
Pieces between(std::string_view text, const std::list<RE2>& separators, int64_t shortest) {
  Pieces pieces{text};
  for (const RE2& separator : separators) {
    Pieces parts;
    for (const std::string_view piece : pieces) {
      const char* start = piece.data();
      for (const std::string_view match : matches_in(piece, separator, 1)) {
        parts.emplace_back(start, match.data());
        start = match.data() + match.size();
      }
      parts.emplace_back(start, piece.data() + piece.size());
    }
    std::erase_if(parts, [&](std::string_view part) { return character_count(part) < shortest; });
    pieces = parts;
  }
  return pieces;
}

Tensor tokenizer_op(Call& call) {
  require<Invalid>(call.has("tokenexp") != call.has("separators"),
                   "exactly one of tokenexp and separators must be set");
  bool matches_tokens = call.has("tokenexp");
  auto expressions = matches_tokens ? std::vector{call.get<std::string>("tokenexp")}
                                    : call.get<std::vector<std::string>>("separators");
  if (expressions == std::vector<std::string>{matches_tokens ? "." : ""}) {
    expressions = {"(?s)."};
    matches_tokens = true;
  }
  RE2::Options options(RE2::Quiet);
  options.set_longest_match(true);
  std::list<RE2> patterns;
  for (const std::string& expression : expressions) {
    const RE2& pattern = patterns.emplace_back(expression, options);
    require(pattern.ok(), "pattern \"", expression, "\" is not valid: ", pattern.error());
  }
  const int64_t shortest = positive_attribute(call, "mincharnum");
  const bool marks = call.flag("mark");
  const auto& padding = call.get<std::string>("pad_value");

  const HostTensor texts = to_host(input_of_min_rank(call, 0, 1));
  require(texts.type() == DType::String, "the input must hold strings, not ", texts.type());
  if (texts.size() == 0) return call.input(0);
  std::vector<Pieces> rows;
  size_t width = 0;
  for (const std::string& text : texts.strings()) {
    rows.push_back(matches_tokens ? matches_in(text, patterns.front(), shortest)
                                  : between(text, patterns, shortest));
    width = std::max(width, rows.back().size());
  }
  if (marks && width > 0) width += 2;
  std::vector<std::string> tokens;
  for (Pieces& row : rows) {
    if (marks) row.insert(row.begin(), "\x02");
    if (marks) row.emplace_back("\x03");
    row.resize(width, padding);
    tokens.insert(tokens.end(), row.begin(), row.end());
  }
  const Shape shape = join({texts.shape(), {static_cast<int64_t>(width)}});
  return from_host(call.workspace(), HostTensor::of_strings(shape, std::move(tokens)));
}

OpSignature tokenizer_signature() {
  return signature(
      "X", "Y",
      {Rule::required<int64_t>("mark"), Rule::required<int64_t>("mincharnum"),
       Rule::required<std::string>("pad_value"), Rule::optional<std::string>("tokenexp"),
       Rule::optional<std::vector<std::string>>("separators")});
}

const OpFamily kTokenizer{
    {"com.microsoft.Tokenizer", tokenizer_op, {.signature = tokenizer_signature}},
};

}  // namespace
}  // namespace parity::microsoft
