#pragma once

#include "model/part.h"
#include "report/report.h"

// Failures with one name count as one finding. A name is safe as that of a folder.
namespace parity {

std::string name_from_optimizer(std::string optimizer, Verdict verdict);

// For a failure that comes and goes.
std::string name_from_cause(Cause cause, Verdict verdict);

// From the pass at fault, or from the message of an error. Empty where there is neither, so that
// only the smallest graph that fails can tell.
std::string name_from_symptom(const Result& symptom, const Part& draft);

// That, or else from the ops of the smallest graph that fails.
std::string finding_name(const Result& symptom, const Part& smallest);

}  // namespace parity
