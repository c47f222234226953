#include "commands/hunt/finding_name.h"

#include <re2/re2.h>

#include "graph/proto_names.h"
#include "model/facts.h"
#include "report/digest.h"
#include "report/message_pattern.h"

namespace parity {
namespace {

std::string folder_name(const std::string& subject, Verdict verdict) {
  constexpr size_t kLongestSubject = 60;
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

}  // namespace

std::string name_from_optimizer(std::string optimizer, Verdict verdict) {
  // One pass that runs at several levels is still one piece of code.
  static const RE2 level(R"((\w)(?:L\d|_\w+ExecutionProvider)$)", RE2::Latin1);
  RE2::Replace(&optimizer, level, R"(\1)");
  // A pass that leaves a broken graph gives an error, a crash or a missing kernel, by chance.
  const bool breaks_graph = verdict == Verdict::Crash || verdict == Verdict::Unsupported;
  return folder_name(optimizer, breaks_graph ? Verdict::Error : verdict);
}

std::string name_from_cause(Cause cause, Verdict verdict) {
  return folder_name(std::string(name_of(cause)),
                     verdict == Verdict::Unsupported ? Verdict::Error : verdict);
}

std::string name_from_symptom(const Result& symptom, const Part& draft) {
  if (!symptom.optimizer.empty()) return name_from_optimizer(symptom.optimizer, symptom.verdict);
  if (symptom.verdict != Verdict::Error) return "";
  Result with_ops = symptom;
  with_ops.model = facts_of(draft.proto());
  return folder_name(message_pattern(with_ops), symptom.verdict);
}

std::string finding_name(const Result& symptom, const Part& smallest) {
  std::string name = name_from_symptom(symptom, smallest);
  if (!name.empty()) return name;
  std::set<std::string> ops;
  std::set<std::string> nesting;
  for (const onnx::NodeProto& node : smallest.graph().node()) {
    ops.insert(smallest.size() == 1 ? subject_of(node) : node.op_type());
    if (!subgraphs_of(node).empty()) nesting.insert(node.op_type());
    if (find_function(smallest.proto(), node) != nullptr) nesting.insert("function");
  }
  // What could not be flattened is the cause, whatever stands around it.
  if (!nesting.empty()) ops = nesting;
  return folder_name(joined({ops.begin(), ops.end()}, "+"),
                     symptom.verdict == Verdict::Unsupported ? Verdict::Error : symptom.verdict);
}

}  // namespace parity
