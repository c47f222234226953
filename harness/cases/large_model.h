#pragma once

#include "files/files.h"

namespace onnx {
class ModelProto;
}

namespace parity {

// Parses a binary model as protobuf would, but copies each weight just once and never holds the
// file beside them. False, and `model` is empty, if the file is small or anything is wrong with it.
bool parse_large_model(const fs::path& path, onnx::ModelProto& model);

}  // namespace parity
