#pragma once

#include <cstdint>
#include <filesystem>

namespace onnx {
class TensorProto;
}

namespace parity {

// Where a tensor's bytes lie, when they are not in the model's own file.
struct ExternalData {
  std::filesystem::path file;
  int64_t offset = 0;
  int64_t length = 0;
};

// Throws Invalid unless the file lies in `folder`, and holds all that the tensor says it does.
// `usual_length` is for a tensor that gives none.
ExternalData locate_external_data(const onnx::TensorProto& tensor,
                                  const std::filesystem::path& folder, int64_t usual_length);

}  // namespace parity
