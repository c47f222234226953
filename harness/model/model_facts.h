#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace parity {

// What a model holds, by which cases are chosen and counted. Each list is sorted.
struct ModelFacts {
  // "Add", or "ai.onnx.ml.Scaler". Those in subgraphs and in the model's functions count too.
  std::vector<std::string> ops;
  // Of its inputs, outputs, weights and constants, and those that it casts to.
  std::vector<std::string> types;
  int opset = 0;  // Of the default domain. 0 if the model does not import that.

  bool empty() const { return ops.empty() && types.empty(); }
  // An op of another domain answers to its plain name too.
  bool has_op(const std::string& name) const {
    return std::ranges::any_of(
        ops, [&](const std::string& op) { return op == name || op.ends_with("." + name); });
  }
  bool has_type(const std::string& name) const { return std::ranges::count(types, name) > 0; }
};

}  // namespace parity
