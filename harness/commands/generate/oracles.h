#pragma once

#include "execution/panel.h"

namespace parity {

struct OracleAnswer {
  enum class Kind : uint8_t { Agreed, Disputed, Dropped };

  Kind kind;
  std::string reason;          // Unless they agreed.
  HostValues outputs;          // The first oracle's, if they did.
  std::optional<Cause> cause;  // Of a dispute.
};

// The outside backends that `generate --reference` names. The first gives the outputs, and all the
// others must agree. A single one is never taken at its word: `cpu` must agree with it, or else
// ONNX's evaluator, so that a bug of ours does not keep out the very cases that show it.
class Oracles {
 public:
  // Throws UsageError for an oracle that cannot start.
  Oracles(const std::vector<BackendSpec>& oracles, Seconds timeout);

  OracleAnswer ask(const Part& drawn);

 private:
  Panel first_;
  Panel others_;
  Quorum quorum_;
};

}  // namespace parity
