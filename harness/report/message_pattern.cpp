#include "report/message_pattern.h"

#include <fnmatch.h>
#include <re2/re2.h>

namespace parity {
namespace {

bool is_particular(std::string_view word, const ModelFacts& model) {
  // With a digit, a path, an identifier in snake case, or a type.
  static const RE2 particular(R"(.*[\d/].*|[a-z_]\w*_\w*|(?i:bool|string|float|double|half))",
                              RE2::Latin1);
  return RE2::FullMatch(word, particular) || model.has_op(std::string(word));
}

}  // namespace

bool is_told_by_message(const Result& result) {
  return !result.ran_well() && result.verdict != Verdict::Mismatch && !result.cause;
}

std::string message_pattern(const Result& result) {
  static const RE2 quoted(R"("[^"]*"|`[^`]*`|\B'[^']*'\B)", RE2::Latin1);
  static const RE2 next_word(R"(([^\w/]*)([\w/]+(?:[.-][\w/]+)*))", RE2::Latin1);
  static const RE2 bracketed(R"([\[({][*\s,?-]*[\])}])", RE2::Latin1);
  static const RE2 neighbours(R"(-?\*(?:[\s,:=-]*\*)*)", RE2::Latin1);
  std::string unquoted = result.message;
  RE2::GlobalReplace(&unquoted, quoted, "*");
  std::string pattern;
  std::string_view rest = unquoted;
  for (std::string_view gap, word; RE2::Consume(&rest, next_word, &gap, &word);)
    pattern.append(gap).append(is_particular(word, result.model) ? "*" : word);
  pattern += rest;
  do {
    RE2::GlobalReplace(&pattern, neighbours, "*");
  } while (RE2::GlobalReplace(&pattern, bracketed, "*") > 0);
  return pattern;
}

bool matches_pattern(std::string_view message, std::string_view pattern) {
  std::string glob;
  for (const char c : pattern)
    glob += c == '\\' || c == '?' || c == '[' ? std::string{'\\', c} : std::string{c};
  return fnmatch(glob.c_str(), std::string(message).c_str(), 0) == 0;
}

}  // namespace parity
