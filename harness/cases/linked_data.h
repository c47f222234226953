#pragma once

#include "files/files.h"

namespace onnx {
class ModelProto;
}

// Models that a cache has stored as links, as Hugging Face's does.
namespace parity {

// The path beside which the model's external data lies: the file that `path` leads to, or else
// `path` itself.
fs::path path_beside_its_data(onnx::ModelProto& model, const fs::path& path);

// Outside runtimes refuse external data that is reached through a link. If any is, this points each
// location at the real file, sets `folder` to one that holds them all, and returns true.
// The model must be valid.
bool bypass_links(onnx::ModelProto& model, fs::path& folder);

}  // namespace parity
