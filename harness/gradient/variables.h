#pragma once

#include <string>
#include <vector>

#include "cases/case.h"
#include "report/report.h"

namespace parity {

// A float input or weight to differentiate with respect to.
struct Variable {
  std::string name;
  HostValue value;
  std::vector<OpInput> uses;  // Where it enters the graph.
};

// Leaves out those that only feed inputs which ONNX's schemas mark as non-differentiable.
std::vector<Variable> find_variables(const Model& model, const Feeds& feeds);

}  // namespace parity
