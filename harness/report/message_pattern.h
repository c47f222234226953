#pragma once

#include "report/report.h"

namespace parity {

// Whether the result's message, and not its outputs, says what went wrong.
bool is_told_by_message(const Result& result);

// Its message with `*` in place of each name, number and type, so that one fault has one pattern.
std::string message_pattern(const Result& result);

// `*` stands for any text, and nothing else is special.
bool matches_pattern(std::string_view message, std::string_view pattern);

}  // namespace parity
