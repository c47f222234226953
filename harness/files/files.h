#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/error.h"

namespace parity {

namespace fs = std::filesystem;

// A mistake in how the program was called or set up. Exit status 2.
struct UsageError : Error {
  using Error::Error;
};

std::string read_file(const fs::path& path);

// Replaces the file in one step, so that a full disk or a kill leaves the old one whole.
// Creates the folders above it.
void write_file(const fs::path& path, std::string_view content);

// The folder that holds the bundled onnx/, models/ and expected/.
fs::path bundle_folder();

}  // namespace parity
