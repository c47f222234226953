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
  std::vector<HostValue> outputs;  // the first oracle's, if they did.
};

// The outside backends that `generate --reference` names. It asks them what a model's outputs are.
// Each runs in a process of its own.
class Oracles {
 public:
  // Throws UsageError for an oracle that cannot start, or that this project's ops run on.
  Oracles(const std::vector<BackendSpec>& oracles, Seconds timeout);

  OracleAnswer ask(const Drawn& drawn);

 private:
  std::vector<BackendSpec> specs_;
  std::vector<std::unique_ptr<Backend>> backends_;
};

// Gives each tensor output the shape that it turned out to have.
void declare_shapes(onnx::ModelProto& model, const std::vector<HostValue>& outputs);

}  // namespace parity
