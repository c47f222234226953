#pragma once

namespace onnx {
class ModelProto;
}

namespace parity {

// Makes one edit that usually keeps the model well formed, and seldom keeps it sensible.
void mutate_model(onnx::ModelProto& model, unsigned seed);

}  // namespace parity
