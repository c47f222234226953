#pragma once

#include "cases/case.h"

namespace parity {

// Writes a case in ONNX's layout, in place of any that is there. `data` must have expected outputs.
// Beside model.onnx goes its text form, where large weights stand as inputs.
void write_case(const fs::path& folder, const onnx::ModelProto& model, const DataSet& data,
                const std::optional<Tolerance>& tolerance = std::nullopt, bool is_computed = false);

// Removes what write_case() writes, and then the folder if that was all.
void remove_case(const fs::path& folder);

}  // namespace parity
