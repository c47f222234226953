#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/backend.h"
#include "judge/verdict.h"
#include "model/model_facts.h"
#include "report/account.h"
#include "report/generation.h"
#include "report/model_comparison.h"
#include "report/model_view.h"
#include "report/tried.h"

// The content of report.json. Every other report is a function of it.
namespace parity {

enum class Parity : uint8_t { Agree, Differ };

// A result beside its backend's known failures.
enum class Standing : uint8_t { Clean, KnownFailure, Unexpected, UnexpectedPass };

std::string_view name_of(Verdict verdict);
std::string_view name_of(Parity parity);
std::string_view name_of(Standing standing);
std::string_view name_of(Placement placement);
std::string_view name_of(Cause cause);
std::string_view name_of(Doubt doubt);
std::string_view name_of(Drift::Kind kind);
// The reverse, for each of those. Throws on any other name, and lists the right ones.
template <class Enum>
Enum enum_named(std::string_view name);

struct ToleranceOverride {
  Tolerance tolerance;
  std::string reason;
  bool is_from_command_line = false;  // It then holds for the whole run.
};

// One input of an op, by its name in the op's schema.
struct OpInput {
  std::string op;
  std::string input;

  auto operator<=>(const OpInput&) const = default;
};

struct GradientResult {
  Verdict verdict = Verdict::Unverified;
  std::string message;
  std::optional<NodeRef> node;
  // Where a gradient that was checked, and was not zero, entered the graph.
  std::vector<OpInput> checked;
};

// One node's error, as a multiple of its allowance.
struct NodeError {
  NodeRef node;
  double own = 0;                   // Run alone on the reference's inputs.
  std::optional<double> inherited;  // Run on the backend's own earlier results.
};

// How a model's nodes were judged.
struct Tracing {
  int64_t nodes = 0;     // That were judged on the backend's own inputs to them.
  int64_t sessions = 0;  // Beside that of the model as it is.
  // Some traced run gave the same bits as the model as it is, so the verdicts are that run's own.
  bool is_tied = false;
};

// Where a model first computes something else than the framework that it came from.
struct Departure {
  std::string tensor;          // The framework's.
  std::string counterpart;     // The model's.
  std::vector<NodeRef> nodes;  // Those that make it from tensors that agree.
  // The framework's tensors just before it that the model does not make, as after a fusion.
  std::vector<std::string> skipped;
  Closeness closeness;
};

// How a hunt came to one of its results.
struct Discovery {
  int64_t graph = 0;                   // The number of the first graph that showed it.
  int64_t graphs = 1;                  // How many did.
  std::vector<std::string> witnesses;  // The two backends that agree against it.
};

struct Result {
  std::string case_id;
  std::string backend;
  Verdict verdict = Verdict::Error;
  std::optional<Parity> parity;
  std::optional<Placement> placement;
  std::optional<Cause> cause;
  std::optional<NodeRef> node;
  std::string optimizer;     // The backend's pass without which the failure goes.
  std::vector<DType> needs;  // The narrowed types whose full width would cure it.
  std::optional<GradientResult> gradient;
  std::string message;  // On one line. "report/telling.h" keeps it in step with the account.
  Account account;
  std::optional<Doubt> doubt;  // Release 0.1 wrote none, and took every `unverified` as expected.
  // It matches the expected outputs, and the reference misses them by a small error.
  bool is_reference_at_fault = false;
  std::string reference;  // The backend that took the place of the run's reference, if one did.

  Standing standing = Standing::Clean;
  std::string reason;  // The known failure's, or why its entry does not cover this result.

  std::string path;  // Empty for a bundled case.
  int64_t node_count = 0;
  ModelFacts model;  // Release 0.1 wrote none.
  double seconds = 0;
  std::optional<ToleranceOverride> tolerance;
  std::optional<double> error_ratio;  // The largest error divided by its allowance.
  bool is_computed = false;           // Computed bounds gave that allowance.
  std::optional<CorrectBits> bits;    // Of the least accurate float output.
  // The smallest relative fault in any node that would have been caught. Only under computed
  // bounds, and only where none was.
  std::optional<double> resolution;
  std::optional<Tracing> tracing;
  std::optional<Tried> tried;            // Only where inputs were varied or drawn.
  std::optional<Generation> generation;  // Only for a model with state.
  std::optional<Departure> departure;
  std::optional<Trigger> trigger;
  // The sets of inputs to run in one new session, for a fault that depends on earlier runs. The
  // last is the one that fails.
  std::vector<std::string> sequence;
  std::vector<NodeRef> piece;  // The nodes that fail together, where none fails alone.
  std::vector<Difference> differences;
  std::vector<std::string> warnings;
  std::vector<OpUse> ops;
  std::vector<std::string> host_ops;
  std::optional<NodePlaces> node_places;  // Only from a runtime that can fall back to the CPU.
  std::optional<int> signal;
  std::string output;  // What a backend printed before it crashed or hung.

  // From triage.
  std::vector<NodeError> node_errors;
  std::string repro;
  std::optional<Discovery> discovery;
  std::optional<ModelView> view;
  std::optional<ModelComparison> comparison;

  bool ran_well() const { return verdict == Verdict::Pass || verdict == Verdict::Unverified; }
  bool has_gradient_mismatch() const { return gradient && gradient->verdict == Verdict::Mismatch; }
  // It ran well, and the backend's own device did not do all of it.
  bool has_fallen_back() const {
    return ran_well() && node_places && placement != Placement::Device;
  }
  bool has_override() const { return tolerance && !tolerance->is_from_command_line; }
  bool differs() const { return parity == Parity::Differ && !is_reference_at_fault; }
  bool lacks_comparison() const { return doubt > Doubt::IsReference; }
  // Whether it needs no entry among the known failures.
  bool is_clean() const {
    return ran_well() && !differs() && !lacks_comparison() && !has_gradient_mismatch();
  }
  bool is_as_expected() const {
    return standing == Standing::Clean || standing == Standing::KnownFailure;
  }
};

// A backend as the command line gives it.
struct BackendSpec {
  std::string name;
  std::string spec;
  std::vector<std::pair<std::string, std::string>> options;

  bool operator==(const BackendSpec&) const = default;
};

// How a backend of a merged report was called in its own run.
struct Origin {
  std::string name;
  std::vector<std::string> flags;
};

struct BackendReport {
  BackendSpec spec;
  BackendInfo info;
  std::optional<Origin> origin;  // Only where it differs from what the report says.
  Claim precision;
};

struct Shard {
  int index = 1;  // From 1.
  int count = 1;
};

// The cases of a whole run. All its shards hold the same one.
struct CaseList {
  int64_t count = 0;
  std::string fingerprint;

  bool operator==(const CaseList&) const = default;
};
CaseList case_list_of(const std::set<std::string>& ids);

// A known failure whose case no longer exists.
struct StaleEntry {
  std::string file;
  std::string case_id;

  auto operator<=>(const StaleEntry&) const = default;
};

// How far a hunt has got. Its results are its findings.
struct HuntState {
  uint64_t seed = 0;
  std::string settings;  // A fingerprint of the patterns, the witnesses and the strictness.
  // The graphs of this shard that are done, by what became of them.
  std::map<std::string, int64_t> outcomes;
  std::vector<std::string> losses;  // The graphs that onnx-parity itself failed on, and why.

  int64_t graphs() const;
};

struct Report {
  std::string version;  // Of the program that ran the cases.
  std::vector<BackendReport> backends;
  BackendSpec reference;
  // The options that change what a result is, as command-line words.
  std::vector<std::string> flags;
  Shard shard;
  CaseList case_list;
  // Every op that ONNX defines, so that the matrix can show the untested ones.
  std::vector<std::string> onnx_ops;
  bool is_complete = true;                 // False during a run, and after one that was stopped.
  std::vector<Result> results;             // By case id, then in the order of `backends`.
  std::optional<int64_t> written_results;  // How many a file says that it holds.
  std::vector<StaleEntry> stale_entries;
  std::optional<HuntState> hunt;

  bool is_as_expected() const;
};

}  // namespace parity
