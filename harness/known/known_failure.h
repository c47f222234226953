#pragma once

#include <map>

#include "report/error_size.h"

// The entries of a file of known failures.
namespace parity {

struct Entry {
  std::string case_id;
  std::string device;  // Part of the device's name. Empty for every device.
  std::string reason;

  bool is_for(const std::string& name) const { return name.find(device) != std::string::npos; }
  bool has_reason() const;
};

struct Override : Entry {
  Tolerance tolerance;
};

struct KnownFailure : Entry {
  Verdict verdict = Verdict::Mismatch;
  std::optional<Cause> cause;
  std::optional<Doubt> doubt;  // Empty for any.
  // It stands for a gradient mismatch, and so says nothing about a run without --grad.
  bool is_about_gradient = false;
  // Empty where a person wrote the entry, until --update-expected has seen the failure.
  std::optional<ErrorSize> size;
  // Computed bounds found it. A mismatch under one rule says nothing about a pass under the other.
  bool is_computed = false;

  // Takes on all of the result's failure but a reason.
  void describe(const Result& result);
  bool covers(const Result& result) const;
  // Whether the result has wrong values, and the entry nothing to hold them against.
  bool lacks_size_for(const Result& result) const;
  bool is_dwarfed_by(const Result& result) const;
  bool is_silent_on(const Result& result) const;
  bool is_for_want_of_storage() const { return cause == Cause::Narrowing; }
};

// One entry for many cases. It selects those that fit all of `cases`, `op` and `type`, and each of
// them must fail as it says, so that it hides no pass and no other failure.
struct KnownGroup {
  KnownFailure failure;                           // With no case and no size.
  std::optional<std::vector<std::string>> cases;  // Ids and globs.
  std::string op;
  std::string type;
  std::string message;  // A pattern. By itself it selects no case.
  std::vector<std::string> except;
  std::map<std::string, ErrorSize> sizes;  // Each under the rule that judged its case.

  bool selects(const Result& result) const;
  bool covers(const Result& result) const;
  // Whether it would cover the result if `cases` listed it.
  bool attracts(const Result& result) const;
  // What it says of one case.
  KnownFailure entry_for(const Result& result) const;
  void record_size(const Result& result, const ErrorSize& size);
  // Makes it select the case no more.
  void release(const Result& result);
};

// An id takes more of its path where another case of the run would share it. An entry written in
// such a run must still hold when the case runs alone.
bool names(const std::string& listed, const Result& result);

// The cause that an entry gives. An op that is refused for want of storage has `narrowing`.
std::optional<Cause> listed_cause_of(const Result& result);

bool is_glob(const std::string& id);

}  // namespace parity
