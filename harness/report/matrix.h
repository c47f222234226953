#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/digest.h"

namespace parity {

// One op on one backend, in cases.
struct MatrixCell {
  int passed = 0;
  int passed_on_host = 0;  // The part of `passed` in which the backend did none of the op's work.
  int fell_back = 0;       // It was right, and the CPU ran it in a provider's place. No pass.
  int failed = 0;
  int unsupported = 0;
  int unverified = 0;
  bool counts_findings = false;  // Of a hunt, which keeps no passes.
  VerdictCounts gradients;
  // The fewest correct bits in a case of this op alone. An op's own cell counts float32 alone.
  std::optional<int> bits;

  // The results behind those counts, and those of them with a tolerance override.
  std::vector<const Result*> results;
  std::vector<const Result*> gradient_results;
  std::vector<const Result*> overridden;

  int judged() const { return passed + fell_back + failed + unsupported; }
  // pass, host, partial, fail, unsupported, unverified or untested.
  std::string_view state() const;
  std::string_view gradient_state() const;
  // Such as "partial 3/4 (1 host)", and "pass 2, unverified 1".
  std::string text() const;
  std::string gradient_text() const;
};
using MatrixCells = std::vector<MatrixCell>;  // In the order of the report's backends.

// One way to use an op. Both parts are empty where a failure does not say how it used the op.
struct Variant {
  std::string type;
  int opset = 0;  // The one in which the op's definition last changed.

  auto operator<=>(const Variant&) const = default;
};

struct MatrixRow {
  MatrixCells cells;
  std::map<Variant, MatrixCells> variants;
};

inline constexpr const char* kUnattributed = "(unattributed)";

// By op, with a row for each that ONNX defines. A pass credits each op that the model holds and
// ran. A failure counts against its node's op, or else under kUnattributed. A finding counts
// against each op of its case. An invalid case counts for nothing.
using Matrix = std::map<std::string, MatrixRow>;
Matrix feature_matrix(const Report& report);

}  // namespace parity
