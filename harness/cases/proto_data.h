#pragma once

#include <string>

#include "cases/case.h"

namespace onnx {
class GraphProto;
class TypeProto;
}  // namespace onnx

// ONNX's layout for test data: input_N.pb and output_N.pb in one folder.
namespace parity {

// Files are matched to the graph by the names inside them where those all fit, and else in order.
DataSet read_data_set(const fs::path& folder, const onnx::GraphProto& graph);
// The data set must have expected outputs, and its inputs must be in the graph's order.
void write_data_set(const fs::path& folder, const DataSet& data, const onnx::GraphProto& graph);

// One file: a TensorProto, SequenceProto, MapProto or OptionalProto, as `type` says.
Feed read_value(const fs::path& path, const onnx::TypeProto& type);
std::string serialize_value(const Feed& value, const onnx::TypeProto& type);

}  // namespace parity
