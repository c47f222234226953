#pragma once

#include "report/sentences.h"

// Writing what was found into a result: its message, and the same in parts as its account.
namespace parity {

// Adds a judgement to a result that has run. A mismatch replaces a doubt, and the first of each
// stands. `when` names the inputs.
void record(const Judgement& judgement, Result& result, const std::string& when = "");
void set_mismatch(Cause cause, const std::string& message, Result& result);
void set_unverified(Doubt doubt, const std::string& message, Result& result);
void warn_once(const std::string& warning, Result& result);

// In place of all that was told before.
void tell(const std::string& message, Result& result);
void tell(const std::string& message, Account parts, Result& result);
void retell(const Result& source, Result& result);
// These add to it.
void add_when(const std::string& when, Result& result);
void add_why(const std::string& why, Result& result);
void add_why(const std::string& why, const std::vector<std::string>& parts, Result& result);
// The message has `lead` before it.
void add_to_do(const std::string& advice, Result& result, const std::string& lead = "");

// A result that another program wrote has a message alone.
Account account_of(const Result& result);

}  // namespace parity
