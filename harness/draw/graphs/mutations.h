#pragma once

#include "draw/graphs/editing.h"

// Small changes to a settled draft. Each may turn a pattern into a near miss, which looks the same
// to a careless optimiser and means something else.
namespace parity {

struct Mutation {
  const char* name;
  int weight;
  // It may throw Unfit, or leave a draft that does not settle.
  void (*apply)(Part&, Random&);
};
using Mutations = std::vector<Mutation>;

Mutations source_mutations();
Mutations node_mutations();
// These move some nodes into a function, a branch or a loop.
Mutations nesting_mutations();

void change_attribute(Part& draft, onnx::NodeProto& node, Random& random);

// Applies one of them, unless several tries in a row do not settle.
void mutate(Part& draft, const Mutations& mutations, Random& random);

}  // namespace parity
