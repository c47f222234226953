#pragma once

#include "commands/hunt/ruling.h"

// Failures with one name count as one finding. A name is safe as that of a folder.
namespace parity {

// For a failure that comes and goes.
std::string name_from_cause(Cause cause, Verdict verdict);

// From the words of an error for which no pass is at fault. Empty for any other failure, so that
// only the smallest graph that fails can tell.
std::string name_from_error(const Result& symptom, const Part& graph);

// What a failure needs of its smallest graph: some ops, or the control flow that holds them.
std::set<std::string> needs_of(const Part& smallest,
                               const std::vector<onnx::NodeProto>& needed_nodes);

// "mismatch-DivMulFusion-Div+Mul": the verdict, any pass at fault, and the needs.
std::string finding_name(const Ruling& ruling, const std::set<std::string>& needs);

// The names that the same failure would have with only some of its needs, or with all.
Names names_within(const Ruling& ruling, const std::set<std::string>& needs);

}  // namespace parity
