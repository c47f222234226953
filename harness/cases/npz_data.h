#pragma once

#include "cases/case.h"

namespace onnx {
class GraphProto;
}

namespace parity {

// One data set from a .npz file. docs/cases.md says how its arrays are named. Throws Invalid.
DataSet read_npz_data(const fs::path& path, const onnx::GraphProto& graph);

}  // namespace parity
