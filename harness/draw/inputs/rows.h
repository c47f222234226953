#pragma once

#include "cases/case.h"
#include "model/part.h"

// Whether a model keeps the rows of a batch apart.
namespace parity {

using RunFeeds = std::function<HostValues(const Feeds&)>;

// Whether the first row of some output changes when the other rows of the inputs become copies of
// the first. The batch must have several rows, and `outputs` are what `run` gives for `feeds`.
bool mixes_rows(const onnx::GraphProto& graph, const std::string& batch, const Feeds& feeds,
                const HostValues& outputs, const RunFeeds& run);

// Whether the first row, run beside copies of itself, gives the first row of `expected`.
bool is_right_without_other_rows(const onnx::GraphProto& graph, const std::string& batch,
                                 const Feeds& feeds, const HostValues& expected,
                                 const RunFeeds& run);

}  // namespace parity
