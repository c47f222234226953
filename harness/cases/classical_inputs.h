#pragma once

#include <vector>

#include "cases/case.h"
#include "cases/input_dims.h"

// Seeded inputs for classical models. Plain random values would take one path through each tree,
// and hit no category of any encoder.
namespace parity {

// Gives a classical model many rows, or as many as a given input has, where `dims` leaves that
// open.
void settle_classical_batch(const onnx::GraphProto& graph, const Feeds& given, Dims& dims);

// Replaces the values of the inputs that the user has not chosen, where the graph shows better
// ones.
void aim_at_classical_ops(const Model& model, const InputChoices& choices,
                          std::vector<DataSet>& data_sets);

}  // namespace parity
