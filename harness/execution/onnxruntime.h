#pragma once

#include "core/backend.h"
#include "report/report.h"

// ONNX Runtime and its execution providers, as the user has installed them.
namespace parity {

// Whether the spec is "onnxruntime", or names one of its providers as "onnxruntime-cuda" does.
bool is_onnxruntime(std::string_view spec);
bool has_onnxruntime_plugin();

// The specs of the providers, and of those among them whose packages are there.
std::vector<std::string> provider_specs();
std::vector<std::string> installed_providers();

// "onnxruntime" for the CPU provider, and otherwise "onnxruntime-cuda" and the like, whichever way
// the provider was chosen.
std::string provider_spec_of(const BackendSpec& backend);

std::unique_ptr<Backend> start_onnxruntime(const BackendSpec& backend);

}  // namespace parity
