#include "commands/hunt/finding_name.h"

#include <re2/re2.h>

#include <absl/strings/ascii.h>
#include "graph/proto_names.h"
#include "model/facts.h"
#include "report/digest.h"
#include "report/message_pattern.h"

namespace parity {
namespace {

std::string folder_name(const std::string& subject, Verdict verdict) {
  constexpr size_t kLongestSubject = 80;
  constexpr size_t kDigitsOfHash = 6;
  static const RE2 unsafe(R"([^\w+-]+)", RE2::Latin1);
  std::string name = subject;
  RE2::GlobalReplace(&name, unsafe, "_");
  name = name.substr(0, kLongestSubject);
  if (name != subject) name += "-" + case_list_of({subject}).fingerprint.substr(0, kDigitsOfHash);
  return str(name_of(verdict), "-", name);
}

// Related ops share their code, so a fault in one attribute of each is one fault.
std::string subject_of(const onnx::NodeProto& node) {
  static const RE2 family("(?:Max|Average|Lp)(Pool)|(Reduce).*|(Arg)M..", RE2::Latin1);
  std::string name = node.op_type();
  if (!RE2::FullMatch(name, family)) return name;
  RE2::Replace(&name, family, R"(\1\2\3)");
  std::set<std::string> attributes;
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    const bool is_switched_off =
        attribute.has_i() && attribute.i() == 0 && attribute.name() != "keepdims";
    if (!is_switched_off) attributes.insert(attribute.name());
  }
  if (attributes.empty()) return node.op_type();
  return name + "-" + *attributes.begin();
}

// The last clause that says something: runtimes put places, codes and wrappers before it, and the
// operands in brackets. Empty if none does.
std::string gist_of(std::string pattern) {
  constexpr size_t kMostWords = 9;
  constexpr size_t kFewestTellingWords = 3;
  static const RE2 wrappers(R"((?s).*Caused by:)", RE2::Latin1);
  static const RE2 aside(R"(\([^()]*\))", RE2::Latin1);
  static const RE2 clause(R"((.*?)(?:[:;.!]\s+|$))", RE2::Latin1);
  static const RE2 word(R"re((?:^|\s)([A-Za-z][A-Za-z-]*)\b)re", RE2::Latin1);
  RE2::Replace(&pattern, wrappers, "");
  while (RE2::GlobalReplace(&pattern, aside, "") > 0) {
  }
  Names gist;
  std::string_view rest = pattern;
  for (std::string_view text; !rest.empty() && RE2::Consume(&rest, clause, &text);) {
    Names words;
    for (std::string found; words.size() < kMostWords && RE2::FindAndConsume(&text, word, &found);)
      words.push_back(absl::AsciiStrToLower(found));
    if (words.size() >= kFewestTellingWords) gist = words;
  }
  return joined(gist, "_");
}

}  // namespace

std::string name_from_cause(Cause cause, Verdict verdict) {
  return folder_name(std::string(name_of(cause)),
                     verdict == Verdict::Unsupported ? Verdict::Error : verdict);
}

std::string name_from_error(const Result& symptom, const Part& graph) {
  if (symptom.verdict != Verdict::Error || !symptom.optimizer.empty()) return "";
  Result with_ops = symptom;
  with_ops.model = facts_of(graph.proto());
  const std::string gist = gist_of(message_pattern(with_ops));
  return gist.empty() ? "" : folder_name(gist, symptom.verdict);
}

std::set<std::string> needs_of(const Part& smallest,
                               const std::vector<onnx::NodeProto>& needed_nodes) {
  std::set<std::string> ops;
  std::set<std::string> nesting;
  for (const onnx::NodeProto& node : needed_nodes) {
    ops.insert(needed_nodes.size() == 1 ? subject_of(node) : node.op_type());
    if (!subgraphs_of(node).empty()) nesting.insert(node.op_type());
    if (find_function(smallest.proto(), node) != nullptr) nesting.insert("function");
  }
  // What could not be flattened is the cause, whatever stands around it.
  return nesting.empty() ? ops : nesting;
}

std::string finding_name(const Ruling& ruling, const std::set<std::string>& needs) {
  const Result& symptom = ruling.symptom;
  if (std::string name = name_from_error(symptom, ruling.part); !name.empty()) return name;
  // One pass that runs at several levels is still one piece of code.
  static const RE2 level(R"((\w)(?:L\d|_\w+ExecutionProvider)$)", RE2::Latin1);
  std::string pass = symptom.optimizer;
  RE2::Replace(&pass, level, R"(\1)");
  // A pass that loses precision does so for every op that it handles.
  const bool is_slight = ruling.margin == Margin::Inexact || ruling.margin == Margin::InFloat32;
  Names parts{pass, is_slight && !pass.empty() ? "" : joined({needs.begin(), needs.end()}, "+")};
  if (ruling.margin == Margin::Inexact) parts.emplace_back("inexact");
  if (ruling.margin == Margin::InFloat32) parts.emplace_back("in-float32");
  std::erase(parts, "");
  // A pass that leaves a broken graph gives an error, a crash or a missing kernel, by chance.
  const bool is_error = symptom.verdict == Verdict::Unsupported ||
                        (symptom.verdict == Verdict::Crash && !pass.empty());
  return folder_name(joined(parts, "-"), is_error ? Verdict::Error : symptom.verdict);
}

Names names_within(const Ruling& ruling, const std::set<std::string>& needs) {
  constexpr size_t kMostCombinedNeeds = 8;
  const Names all(needs.begin(), needs.end());
  const size_t count = std::min(all.size(), kMostCombinedNeeds);
  Names names;
  for (size_t choice = 1; choice < size_t{1} << count; ++choice) {
    std::set<std::string> some;
    for (size_t i = 0; i < count; ++i) {
      if ((choice >> i & 1) != 0) some.insert(all[i]);
    }
    names.push_back(finding_name(ruling, some));
  }
  names.push_back(finding_name(ruling, needs));
  return names;
}

}  // namespace parity
