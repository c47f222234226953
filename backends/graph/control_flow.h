#pragma once

#include <string_view>

#include "graph/executor.h"

namespace parity {

inline constexpr std::string_view kGradientOp = "ai.onnx.preview.training.Gradient";

// What an op needs, beyond its Call, to run a subgraph.
struct Surroundings {
  Executor& executor;
  const Site& site;

  Values run(const Graph& body, const Values& inputs) const;
};

using ControlFlow = Op::ControlFlow;

Values gradient_op(Call& call, const Surroundings& around);

}  // namespace parity
