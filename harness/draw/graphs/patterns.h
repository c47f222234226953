#pragma once

#include "draw/graphs/editing.h"
#include "files/files.h"

namespace parity {

// A subgraph that an optimiser rewrites, as a model. Its graph's name is the pattern's. Its
// metadata may list the inputs that are "constants", and give any input a range, as "LOW..HIGH".
using Pattern = onnx::ModelProto;
using Patterns = std::vector<Pattern>;

inline constexpr const char* kConstantsKey = "constants";

// From a file of ONNX text, which may hold several, or from each such file in a folder.
// Throws UsageError, which names the file and the pattern.
Patterns read_patterns(const fs::path& path);

// The pattern with sizes and values. It has not settled.
Part instance_of(const Pattern& pattern, Random& random);
// Those of its inputs that may hold any floats.
Names free_inputs_of(const Pattern& pattern);
// Empty if some instance settles.
std::string fault_of(const Pattern& pattern);

// Floats use their whole mantissa, as a rule.
HostTensor draw_values(Random& random, DType type, const Shape& shape, const ValueRule& rule = {});

}  // namespace parity
