#pragma once

#include <string>

#include "model/model_facts.h"

namespace onnx {
class ModelProto;
}

namespace parity {

ModelFacts facts_of(const onnx::ModelProto& model);

std::vector<std::string> element_type_names();

// Throws UsageError, and lists the right names, unless this is one of ONNX's element types.
void check_type_name(const std::string& name);

}  // namespace parity
