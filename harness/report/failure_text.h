#pragma once

#include "report/report.h"

// A failure as every form of report shows it.
namespace parity {

// What is wrong, and where: "y has wrong values, from node 0 (Mul)".
std::string what_is_wrong(const Result& result);

struct LabelledLine {
  std::string label;
  std::string text;
};
// What follows that: when, found, how far, why and to do.
std::vector<LabelledLine> account_lines(const Result& result);

// One line that says which result is not as expected, and how.
std::string failure_line(const Result& result);
// That line, and under it what is known and what to do next.
std::vector<std::string> failure_lines(const Report& report, const Result& result);

}  // namespace parity
