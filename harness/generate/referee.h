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

struct Ruling {
  enum class Kind : uint8_t { Agreed, Disputed, Dropped };

  Kind kind;
  std::string reason;              // Unless they agreed.
  std::vector<HostValue> outputs;  // The first reference's, if they did.
};

// Asks the references what a model's outputs are. Each runs in a process of its own.
class Referee {
 public:
  // Throws UsageError for a reference that cannot start, or that this project's ops run on.
  Referee(const std::vector<BackendSpec>& references, Seconds timeout);

  Ruling rule_on(const Drawn& drawn);

 private:
  std::vector<BackendSpec> specs_;
  std::vector<std::unique_ptr<Backend>> backends_;
};

// Gives each tensor output the shape that it turned out to have.
void declare_shapes(onnx::ModelProto& model, const std::vector<HostValue>& outputs);

}  // namespace parity
