#pragma once

#include <filesystem>
#include <memory>

#include "core/host_tensor.h"

namespace onnx {
class GraphProto;
class SparseTensorProto;
class TensorProto;
}  // namespace onnx

namespace parity {

// Throws Invalid unless the tensor is within the limits, and has all the data that its shape needs.
// It reads none of that data.
void check_tensor(const onnx::TensorProto& proto, const std::filesystem::path& folder);

// The result is stored as its own type. `folder` holds any external data. With an `owner` that
// keeps `proto` alive, the result may share its bytes.
HostTensor decode_tensor(const onnx::TensorProto& proto, const std::filesystem::path& folder,
                         const std::shared_ptr<const void>& owner = nullptr);
HostTensor decode_sparse_tensor(const onnx::SparseTensorProto& proto,
                                const std::filesystem::path& folder);

// A graph's initializers by name, the sparse ones too.
std::vector<std::pair<std::string, HostTensor>> decode_initializers(
    const onnx::GraphProto& graph, const std::filesystem::path& folder,
    const std::shared_ptr<const void>& owner);

// Writes the tensor as its logical type.
void encode_tensor(const HostTensor& tensor, onnx::TensorProto& proto);

}  // namespace parity
