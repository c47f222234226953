#pragma once

#include <string>

#include "report/report.h"

// The judge's findings in words.
namespace parity {

Account account_of(const Difference& difference);
std::string sentence(const Difference& difference);
std::string sentence(const Remark& remark);
// Of its first difference, or else of its doubt. Empty for a pass.
std::string sentence(const Judgement& judgement);

// "node 3 (Add)".
std::string label(const NodeRef& node);
// "0.0012", with two digits, rounded up.
std::string resolution_text(double resolution);
// "0.0012, from 300 nodes on their own inputs". Empty for a result that has none.
std::string resolution_text(const Result& result);
// What a result was tried on: its sets of inputs, and its steps.
std::vector<std::string> tried_lines(const Result& result);
// The results that have a resolution, the coarsest first.
std::vector<const Result*> by_resolution(const Report& report);

}  // namespace parity
