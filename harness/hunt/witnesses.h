#pragma once

#include "external/process.h"
#include "graphs/draft.h"
#include "triage/cut.h"

namespace parity {

// What became of a graph, as a report counts it.
namespace fate {
inline constexpr const char* kPassed = "passed";
inline constexpr const char* kFailed = "failed";
inline constexpr const char* kUnsupported = "unsupported";
inline constexpr const char* kNarrowing = "narrowing";
inline constexpr const char* kImprecise = "imprecise";
inline constexpr const char* kUnverified = "unverified";
inline constexpr const char* kSupported = "disputed, with a witness on its side";
inline constexpr const char* kDisputed = "disputed, with no two witnesses agreeing";
inline constexpr const char* kRefused = "refused by a witness";
inline constexpr const char* kUnrepeatable = "failed only once";
inline constexpr const char* kLost = "lost to a fault of onnx-parity";
}  // namespace fate

struct Judgement {
  std::string fate;
  // The rest is for a graph that failed.
  Result symptom;
  // With an outside witness's outputs, and its bounds in place.
  Cut cut;
  std::optional<std::vector<HostValue>> got;
  Names witnesses;
  // No other order of work, and no other rounding of a quantised value, could explain it.
  bool is_gross = false;
};

struct WitnessChoice {
  BackendSpec spec;
  bool is_optional = false;  // It is left out where it cannot start.
};

// The backends that say what a graph's outputs are: `cpu`, and then outside ones, each in a process
// of its own. Each is asked only if those before it have left the matter open.
class Witnesses {
 public:
  // Throws UsageError for a witness that cannot start, or that runs this project's ops.
  Witnesses(Backend& backend, const BackendReport& report,
            const std::vector<WitnessChoice>& outside, Seconds timeout);

  // The draft must have settled.
  Judgement judge(const Draft& draft);
  // Names and versions.
  std::string describe(const std::string& witness) const;

 private:
  struct Witness {
    std::string name;
    std::unique_ptr<Backend> backend;  // Null for `cpu`, which has run every draft already.
    // It shares code with the backend under test, so its agreement proves nothing.
    bool is_kin;
  };
  class Hearing;

  Backend& backend_;
  BackendReport report_;
  std::vector<Witness> witnesses_;
};

}  // namespace parity
