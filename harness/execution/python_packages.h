#pragma once

#include "files/files.h"

namespace parity {

// The folder of a package that this Python would import, or else the one in $ONNX_PARITY_PYTHON or
// on PATH. Nothing is imported. Empty where it has no such package.
std::optional<fs::path> find_python_package(const std::string& name,
                                            const std::string& interpreter = "");

// Those in the folder whose names start so, in order.
std::vector<fs::path> files_starting(const fs::path& folder, std::string_view start);

}  // namespace parity
