#pragma once

#include <vector>

#include "core/backend.h"

// Outputs for which ONNX allows several answers.
namespace parity {

// `want`, changed into the right answer that `got` comes nearest to. It covers the graph outputs
// that an unsorted TopK or a training Dropout makes.
std::vector<HostValue> nearest_right_answer(const Model& model, const Feeds& feeds,
                                            const std::vector<HostValue>& got,
                                            std::vector<HostValue> want);

// Whether nearest_right_answer() can judge this graph output, though a random op makes it.
bool is_judged_by_its_definition(const Model& model, const Feeds& feeds, const std::string& output);

}  // namespace parity
