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
// The same with no expected outputs.
DataSet read_inputs(const fs::path& folder, const onnx::GraphProto& graph);

// The inputs must be in the graph's order.
void write_data_set(const fs::path& folder, const DataSet& data, const onnx::GraphProto& graph,
                    bool marks_expected = false);
// Whether the file is an expected output that was written with its mark, or a copy of one. A
// runtime that writes into a case's own folders leaves these in place wherever it fails.
bool is_marked_as_expected(const fs::path& file);

// One file: a TensorProto, SequenceProto, MapProto or OptionalProto, as `type` says.
Feed read_value(const fs::path& path, const onnx::TypeProto& type);
std::string serialize_value(const Feed& value, const onnx::TypeProto& type,
                            bool marks_expected = false);

}  // namespace parity
