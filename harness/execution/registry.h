#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/backend.h"
#include "external/remote.h"
#include "graph/interpreter.h"
#include "report/report.h"

// From a backend's spec to the backend.
namespace parity {

using BackendFactory = std::function<std::unique_ptr<Backend>(const BackendSpec&)>;

// Throws, with the cause, for an unknown spec or option and for a backend that cannot start.
std::unique_ptr<Backend> start_backend(const BackendSpec& spec);

// In a process of its own, so that it may crash or hang many times. An adapter has one already, and
// a second would copy each model and tensor again. So `start` is for the other kinds alone.
std::unique_ptr<Backend> start_isolated(const BackendSpec& spec, const BackendFactory& start,
                                        Seconds timeout, Seconds start_timeout = kLongestStart);

// Empty unless the backend is another program: exec:, python:, or an adapter's name.
std::optional<RemoteSetup> adapter_setup(const BackendSpec& given);

// For --require-gpu, before the backend starts. An outside runtime may not say which device it
// took, so no Vulkan program that starts in this process or under it gets a software one to take.
void hide_software_gpus(const BackendSpec& backend);
// And after. Throws UsageError for a GPU in software, and for an outside runtime that is on the CPU
// and is not the reference.
void require_gpu(const BackendSpec& backend, const DeviceInfo& device, bool is_reference = false);

// The backends that diagnosis and gradient checks compute with.
std::unique_ptr<InterpretedBackend> start_cpu();
std::unique_ptr<InterpretedBackend> start_autodiff_cpu();

// Whether the spec is one of this project's own sets of primitives.
bool is_built_in(std::string_view spec);

// What computes for a backend that runs this project's ops: "cpu", "vulkan" or "plugin:PATH",
// whatever wraps it. Empty for any other backend.
std::string kernels_of(std::string_view spec);
// The name of a backend's file of known failures. Each provider of ONNX Runtime has its own.
std::string known_failures_name(const BackendSpec& backend);
// The name under which a backend's known failures are kept if it has no file of its own: "vulkan"
// for "vulkan:0".
std::string family_name(const BackendSpec& backend, bool under_any_name = false);

// The specs that need no path or module, with one for each Vulkan device.
std::vector<std::string> built_in_specs();

// Each whole spec, and the start of each kind that goes on after a colon. It opens no device.
std::vector<std::string> spec_starts();

// "[NAME=]SPEC". Throws UsageError.
BackendSpec parse_backend(const std::string& text);

}  // namespace parity
