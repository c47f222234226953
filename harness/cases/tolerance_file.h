#pragma once

#include <optional>

#include "files/files.h"
#include "judge/elements/tolerance.h"

// A tolerance that a case's folder brings with it.
namespace parity {

// From ONNX's data.json, or ONNX Runtime's config.txt. `usual` has the terms that they leave out.
// Throws Invalid.
std::optional<Tolerance> read_tolerance(const fs::path& folder, const Tolerance& usual = {});
// From data.json's "tolerance". Empty where it does not say.
std::optional<bool> asks_for_computed_tolerance(const fs::path& folder);
void write_tolerance(const fs::path& folder, const std::optional<Tolerance>& tolerance,
                     bool is_computed, std::optional<double> float64_relative = std::nullopt);

// Accuracy::float64_relative, which is "float64_rtol" in data.json. Reading throws Invalid.
std::optional<double> read_float64_tolerance(const fs::path& folder);

// Whether the folder sets a relative or an absolute term, even to ONNX's own.
bool sets_fixed_tolerance(const fs::path& folder);

}  // namespace parity
