#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace onnx {
class ModelProto;
class TensorProto;
}  // namespace onnx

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

// Each file that the model names for its tensors, with the fields that name it.
std::map<std::string, std::vector<std::string*>> external_locations(onnx::ModelProto& model);

}  // namespace parity
