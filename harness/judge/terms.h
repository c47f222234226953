#pragma once

#include <set>

#include <memory>
#include "core/storage_types.h"
#include "core/working_precision.h"
#include "judge/elements/padding.h"
#include "judge/elements/tolerance.h"
#include "judge/thresholds.h"

namespace parity {

class Judge;

// How one side of a comparison holds and computes its values.
struct Side {
  StorageTypes storage;
  Claim precision;
};

// Another model, B, gives the values, and stands for the judge's own, A. Their outputs are paired
// by position, and may differ in type.
struct Conversion {
  // B, whose rounding counts as far as its types explain it. Null where only A's does.
  Judge* converted = nullptr;
  std::vector<std::string> names;  // Of B's outputs.
  // For each output. One that has any is held to those, and not to bounds.
  std::vector<std::vector<Threshold>> thresholds;
  int top_k = 0;
  bool flushes_subnormals = false;
};

// All that a command can choose about a verdict.
struct Terms {
  Accuracy accuracy;
  Side backend;
  Side reference;  // Where the wanted values come from a backend, whose rounding counts too.
  bool strict_dtypes = false;
  // The inputs were made up, so what they make infinite or NaN is nobody's fault.
  bool has_drawn_inputs = false;
  // The user gave some of the wanted values, and the reference gives the rest.
  bool has_given_outputs = false;
  // Values that equal the wanted ones pass, however wide their bounds.
  bool trusts_equality = false;
  // The backend may regroup arithmetic and quantisation, so find out whether a mismatch is gross.
  bool allows_rewrites = false;
  // The inputs were not quite the same, so even what only moves data is not exact.
  bool has_inherited_error = false;
  // The backend runs `cpu`'s kernels, which then cannot speak for it.
  bool is_cpu = false;
  // The inputs that the backend itself made, in the middle of a traced run.
  std::set<std::string> traced_inputs;
  // A fused kernel may have worked those out again, and rounded them otherwise.
  bool recomputes_inputs = false;
  std::optional<Conversion> conversion;
  std::shared_ptr<const Padding> padding;  // Null where the inputs have none.

  // For some of the model's nodes, against what `cpu` makes of their inputs.
  Terms for_piece() const {
    Terms piece{.accuracy = accuracy,
                .backend = backend,
                .has_drawn_inputs = has_drawn_inputs,
                .trusts_equality = true,
                .allows_rewrites = allows_rewrites,
                .is_cpu = is_cpu,
                .padding = padding};
    piece.accuracy.is_stored = false;
    piece.accuracy.share_of_size = kShareOfTypicalSize;
    return piece;
  }

  Terms computed() const {
    Terms own = *this;
    own.accuracy = {.is_computed = true, .is_stored = accuracy.is_stored};
    return own;
  }
};

inline const char* source_of_wanted(const Terms& terms) {
  return terms.conversion ? "A" : "the reference";
}

}  // namespace parity
