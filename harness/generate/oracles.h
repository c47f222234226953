#pragma once

#include <memory>
#include <string>
#include <vector>

#include "external/process.h"
#include "generate/assemble.h"
#include "report/report.h"

namespace parity {

// What generated cases ask of float64 outputs that are stored as f64.
inline constexpr double kFloat64Relative = 1e-9;

struct OracleAnswer {
  enum class Kind : uint8_t { Agreed, Disputed, Dropped };

  Kind kind;
  std::string reason;              // Unless they agreed.
  std::vector<HostValue> outputs;  // The first oracle's, if they did.
  std::optional<Cause> cause;      // Of a dispute.
};

// ONNX's reference evaluator. It starts only where Python has the onnx package.
BackendSpec evaluator_spec();
// In a process of its own. Throws for a backend that cannot start, or that runs this project's ops.
std::unique_ptr<Backend> start_oracle(const BackendSpec& spec, Seconds timeout);

// The outside backends that `generate --reference` names. It asks them what a model's outputs are.
// A single one is never taken at its word: `cpu` must agree with it, or else ONNX's evaluator.
class Oracles {
 public:
  // Throws UsageError for an oracle that cannot start.
  Oracles(const std::vector<BackendSpec>& oracles, Seconds timeout);

  // `is_computed` judges by computed bounds, and not by ONNX's fixed rule.
  OracleAnswer ask(const Drawn& drawn, bool is_computed);

 private:
  struct Named {
    std::string name;
    std::unique_ptr<Backend> backend;
  };

  OracleAnswer cross_check(const Drawn& drawn, std::vector<HostValue> outputs, const Rules& rules);

  std::vector<Named> oracles_;
  std::vector<Named> checkers_;
};

// Gives each tensor output the shape that it turned out to have.
void declare_shapes(onnx::ModelProto& model, const std::vector<HostValue>& outputs);

}  // namespace parity
